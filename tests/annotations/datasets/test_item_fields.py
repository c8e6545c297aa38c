"""An item's fields are declared once."""

import dataclasses
import os
import shutil
import subprocess
import sys

import pytest

from calibrant import client
from calibration.scoring.elsewhere import brought
from tests.servers import ROOT, Site

DECLARED = """
    audience = declare(models.TextField(blank=True), Kind.TEXT, Use.INPUT, "reader")

    objects:"""


def test_the_client_has_the_fields_that_scoring_takes_but_for_attachments():
    assert {field.name for field in dataclasses.fields(client.Item)} == set(brought.ItemSpec.model_fields) - {
        "attachments"
    }


@pytest.mark.process
def test_a_new_field_is_one_declaration_and_its_migration(tmp_path):
    copy = tmp_path / "checkout"
    for folder in ("annotations", "judging", "calibration", "calibrant", "templates", "static", "tests"):
        shutil.copytree(ROOT / folder, copy / folder)
    for file in ("manage.py", "pyproject.toml"):
        shutil.copy(ROOT / file, copy)
    declarations = copy / "annotations/models/items.py"
    declarations.write_text(declarations.read_text().replace("\n\n    objects:", DECLARED))
    made = Site(tmp_path / "home", copy, migrated=False).run("makemigrations", "annotations", "--noinput")
    assert "Add field audience to item" in made.stdout, made.stderr

    command = [sys.executable, "-m", "pytest", "-q", "tests/annotations/datasets/added_field.py"]
    environment = os.environ | {"PYTHONPATH": str(copy)}
    done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
