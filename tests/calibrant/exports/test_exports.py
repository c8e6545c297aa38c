import csv
import io
import json
import zipfile

import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.datasets import dataset_settings
from annotations.files.formats import spreadsheets
from annotations.labelling import adjudication
from annotations.models import AuditEvent, Item
from tests import factories

TABLES = ["items", "labels", "gold", "verdicts", "history"]
AWKWARD = ["=1+1", "-5", "'=quoted", "@here", "007", 'two\nlines, "quoted"', "发票\u2028<b>", "\tx", " +1"]


@pytest.fixture
def photos(team):
    """Three labelled and judged development items, and two sealed ones that say `secret` all over."""
    dataset = factories.dataset(3, version=factories.rubric(factories.CORRECT, factories.QUALITY), pictures=True)
    first, second, third = dataset.items.order_by("pk")
    sealed = factories.add_items(dataset, 2, pictures=True, kind="sealed", output="secret")
    factories.add_labels(dataset, "ana", {first: "yes", second: "no"})
    factories.add_labels(dataset, "ben", {first: "yes", second: "yes"})
    factories.add_labels(dataset, "ana", {first: 4}, "quality")
    factories.add_labels(dataset, "secret", dict.fromkeys(sealed, "yes"))
    adjudication.rule(team.lee, second, dataset.rubric_version.criteria[0].definition, value="no", reason="Blurred")
    factories.add_verdicts(dataset, "vendor/model", {first: "yes", third: None})
    factories.add_verdicts(dataset, "secret", dict.fromkeys(sealed, "no"))
    return dataset


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_rows_carry_the_imports_field_names(photos, cli):
    def rows(table):
        return lines(cli("export", table, "--dataset", "photos").out)

    assert [(row["id"], row["output"]) for row in rows("items")] == [(f"i{n}", f"Output {n}") for n in range(3)]
    assert [(row["item_id"], row["annotator"], row["criterion"], row["value"]) for row in rows("labels")] == [
        ("i0", "ana", "correct", "yes"),
        ("i1", "ana", "correct", "no"),
        ("i0", "ben", "correct", "yes"),
        ("i1", "ben", "correct", "yes"),
        ("i0", "ana", "quality", 4),
    ]
    assert [(row["value"], row["state"], row["adjudicator"], row["reason"]) for row in rows("gold")] == [
        ("yes", "agreed", "", ""),
        (4, "provisional", "", ""),
        ("no", "adjudicated", "lee", "Blurred"),
    ]
    assert [(row["judge"], row["value"], row["error"]) for row in rows("verdicts")] == [
        ("vendor/model", "yes", None),
        ("vendor/model", None, "unreadable"),
    ]
    assert cli("export", "labels", "--dataset", "photos", "--json").data == rows("labels")


@pytest.mark.parametrize("table", TABLES)
def test_every_format_and_door_gives_the_same_rows_and_nothing_sealed(photos, team, api, cli, table):
    def download(format):
        return api(team.eve).get("datasets/photos/export", {"table": table, "format": format}).getvalue()

    printed = cli("export", table, "--dataset", "photos").out
    rows = lines(printed)
    assert rows and download("jsonl").decode() == printed
    assert "secret" not in printed
    key = "id" if table == "items" else "item_id"
    expected = [(row[key], str(row.get("value") or "")) for row in rows]
    sheet = csv.DictReader(io.StringIO(download("csv").decode()))
    assert [(row[key], row.get("value", "")) for row in sheet] == expected
    columns = pyarrow.parquet.read_table(io.BytesIO(download("parquet")))
    assert columns.column_names == list(rows[0])
    assert [(row[key], row.get("value") or "") for row in columns.to_pylist()] == expected


def test_the_zip_holds_the_development_images_only(photos, cli, tmp_path):
    cli("export", "all", "--dataset", "photos", "--output", tmp_path / "all.zip")
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        paths = [row["images"][0] for row in lines(archive.read("items.jsonl").decode())]
        assert [archive.read(path) for path in paths] == [factories.png(n) for n in range(3)]
        assert len(archive.namelist()) == 6 + 3
        assert not any(b"secret" in archive.read(name) for name in archive.namelist())


def test_the_sealed_split_cannot_be_asked_for(photos, team, api):
    assert api(team.lee).get("datasets/photos/export", {"table": "items", "split": "sealed"}).status_code == 400
    assert api(team.ana).get("datasets/photos/export", {"table": "items"}).status_code == 403


def test_an_export_is_audited_and_fixes_the_split(team, api):
    dataset = factories.dataset(20)
    api(team.eve).get("datasets/photos/export", {"table": "items"}).getvalue()
    assert AuditEvent.objects.filter(action="dataset.exported", actor=team.eve).exists()
    assert dataset_settings.set_sealed_share(team.lee, dataset, 1.0) == 0


def test_text_stays_text_in_a_spreadsheet(db, cli):
    dataset = factories.dataset()
    for text in AWKWARD:
        factories.add_items(dataset, 1, output=text)
    printed = cli("export", "items", "--dataset", "photos", "--format", "csv", "--excel").out
    assert printed.startswith("\ufeffid,")
    cells = [row["output"] for row in csv.DictReader(io.StringIO(printed, newline=""))]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in cells)
    assert [spreadsheets.unguard(cell) for cell in cells] == AWKWARD
    assert [row["output"] for row in lines(cli("export", "items", "--dataset", "photos").out)] == AWKWARD


@given(st.text(alphabet="'=+-@ \t\r\na＝"))
def test_the_guard_comes_off_exactly(text):
    assert spreadsheets.unguard(spreadsheets.guard(text)) == text


def test_history_keeps_revised_answers(team, cli):
    dataset = factories.dataset(1)
    assignment = factories.label_next(dataset, team.ana, correct="yes")
    factories.labels.submit(team.ana, assignment, {"correct": "no"})
    history = cli("export", "history", "--dataset", "photos", "--json").data
    assert [(row["value"], row["status"]) for row in history] == [("yes", "revised"), ("no", "vote")]
    assert [row["value"] for row in cli("export", "labels", "--dataset", "photos", "--json").data] == ["no"]


def test_a_failed_export_spares_the_earlier_file(photos, cli, tmp_path):
    target = tmp_path / "items.jsonl"
    target.write_text("earlier")
    Item.objects.filter(key="i2").update(images=["0" * 64 + ".png"])
    with pytest.raises(FileNotFoundError):
        cli("export", "items", "--dataset", "photos", "--embed-images", "--output", target)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("items.jsonl", "earlier")]
