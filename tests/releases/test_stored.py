"""Data that a release stored opens, whole. Each numbered folder holds simulated data, and is never changed.

`home.zip` is a data folder, `backup.zip` is its backup, and `answers.json` is what that release's commands gave on it.
"""

import json
import zipfile
from pathlib import Path

import pytest

from tests import servers

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/answers.json"))


def as_before(now, before):
    """`now` without the fields that later releases added."""
    if isinstance(before, dict):
        return {name: as_before(now[name], part) for name, part in before.items()}
    if isinstance(before, list):
        return [as_before(*pair) for pair in zip(now, before, strict=True)]
    return pytest.approx(now, abs=0.02) if isinstance(before, float) else now  # intervals are drawn at random


def row_counts(backup):
    with zipfile.ZipFile(backup) as archive:
        tables = json.loads(archive.read("manifest.json"))["tables"]
        images = [name for name in archive.namelist() if name.startswith("images/")]
    return {name: table["rows"] for name, table in tables.items()} | dict.fromkeys(images, 1)


@pytest.mark.parametrize("way", ["data folder", "backup", "backup into PostgreSQL"])
@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_it_opens_whole(release, way, tmp_path, request):
    url = servers.new_database(request.getfixturevalue("postgres_port")) if "PostgreSQL" in way else ""
    site = servers.Site(tmp_path / "home", DATABASE_URL=url)
    if way == "data folder":
        with zipfile.ZipFile(release / "home.zip") as home:
            home.extractall(tmp_path / "home")
    else:
        site.json("restore", release / "backup.zip")

    site.json("backup", tmp_path / "now.zip")
    now = row_counts(tmp_path / "now.zip")
    assert [name for name, rows in row_counts(release / "backup.zip").items() if now.get(name, 0) < rows] == []
    for command, answer in json.loads((release / "answers.json").read_text()).items():
        assert as_before(site.json(*command.split()), answer) == answer, command
