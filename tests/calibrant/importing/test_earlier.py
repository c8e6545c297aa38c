"""Files that the first release imported are unchanged in their datasets. `releases/readings.py` recorded its rows."""

import json
import zipfile
from pathlib import Path

import pytest
from django.utils import timezone

from annotations.models import Item, Split
from tests import factories, forms, releases
from tests.calibrant.importing.test_pictures import bill, pdf

with zipfile.ZipFile(Path(releases.__file__).parent / "3f1b21b/readings.zip") as archive:
    STORED = {name: archive.read(name) for name in archive.namelist()}
CASES = [name.removesuffix(".json") for name in STORED if "/" not in name]


def as_it_was(case):
    """Makes `photos` hold that release's rows. Gives the files and their mapping."""
    stored, dataset = json.loads(STORED[f"{case}.json"]), factories.dataset()
    now = timezone.now()
    batch = dataset.imports.create(
        summary=json.loads(stored["import"][0]["summary"]), published_at=now, finished_at=now
    )
    split = dataset.splits.get(kind=Split.Kind.DEVELOPMENT)
    for row in stored["item"]:
        fields = {name: value for name, value in row.items() if name != "id" and not name.endswith("_id")}
        fields |= {name: json.loads(row[name]) for name in ("images", "metadata")}
        Item.objects.create(dataset=dataset, split=split, batch=batch, **fields)
    return {name: STORED[f"{case}/{name}"] for name in stored["files"]}, stored["map"]


@pytest.mark.parametrize("case", CASES)
def test_the_same_file_is_unchanged(door, case):
    files, mapping = as_it_was(case)
    summary = door.imports("items", files, map=mapping)
    assert (summary["added"], summary["supplemented"], summary["unchanged"]) == (0, 0, Item.objects.count())


@pytest.mark.parametrize("case", ["later-fields", "image-folder", "merged-cells", "pandas", "total"])
def test_it_is_unchanged_on_the_page_too(eve, upload, case):
    files, _ = as_it_was(case)
    count = Item.objects.count()
    assert f"Added 0 items; {count} already there." in forms.text(forms.submit(eve, upload(files), "Import"))


def test_a_column_that_was_metadata_stays_so_for_new_rows_until_it_is_mapped(door):
    files, _ = as_it_was("image-folder")
    summary = door.imports("items", files | {"metadata.csv": "file_name,output\na.png,Navy"})
    assert Item.objects.get(output="Navy").metadata == {"file_name": "a.png"}
    assert "'file_name' looks like images" in summary["warnings"][-1]
    door.imports("items", files | {"metadata.csv": "file_name,output\na.png,Azure"}, map={"images": "file_name"})
    assert Item.objects.get(output="Azure").images
    assert door.imports("items", files | {"metadata.csv": "file_name,output\na.png,Azure"})["unchanged"] == 1


def test_another_file_is_read_in_todays_way(door):
    files, _ = as_it_was("pandas")
    other = {"b.json": files["a.json"].replace(b"Blue", b"Navy")}
    assert door.imports("items", other)["added"] == 2
    assert "as an earlier release read them" in door.imports("items", files)["warnings"][0]
    assert door.imports("items", other)["unchanged"] == 2


def test_text_that_a_pdf_now_gives_otherwise_is_no_change(door):
    files = {"a.csv": "id,output,pdf\na,Paid,a.pdf", "a.pdf": pdf(bill())}
    door.imports("items", files)
    Item.objects.update(source_text="Total")
    assert door.imports("items", files)["unchanged"] == 1
