"""An import says what became of each column, and first of all what it may have misread."""

import io
import json

import pyarrow
import pytest
from pyarrow import parquet

from annotations.models import Item
from tests import factories
from tests.calibrant.importing import making

PNG = factories.png()


def fates(summary):
    return {one["name"]: one["field"] if one["use"] == "used" else one["use"] for one in summary["columns"]}


def advice(door, field, column):
    return f"{field}={column}" if door.name == "command" else f'"map": {{"{field}": "{column}"}}'


def as_parquet(*rows):
    parquet.write_table(pyarrow.Table.from_pylist(list(rows)), file := io.BytesIO())
    return {"train.parquet": file.getvalue()}


def test_each_column_is_accounted_for(door, photos):
    sheet = "id,Answer,batch,secret,Ana correct,Ana note\nn1,A cat,7,x,yes,Clear"
    summary = door.imports("all", {"a.csv": sheet}, map={"output": "Answer", "ignore": "secret"})
    assert fates(summary) == {
        "id": "id",
        "Answer": "output",
        "batch": "metadata",
        "secret": "left_out",
        "Ana correct": "criterion.correct",
        "Ana note": "note",
    }
    assert [one["who"] for one in summary["columns"]] == ["", "", "", "", "Ana", "Ana"]
    assert summary["warnings"] == []


def test_the_command_warns_first_and_then_gives_the_account(cli, write, db):
    path = write("a.csv", "id,Frage,reply,x\nn1,Was ist das,A cat,1")
    done = cli("import", "items", path, "--dataset", "d", "--map", "output=reply", "--map", "ignore=x")
    assert done.out.splitlines()[:5] == [
        "Warning: 'Frage' looks like an instruction, but it is kept as metadata, which labellers and judges never see. "
        "To use it, map it (--map instruction=Frage).",
        "Added 1 item.",
        "Columns read: id, reply as output.",
        "Columns left out: x.",
        "Columns kept as metadata: Frage. Labellers and judges never see them.",
    ]


@pytest.mark.parametrize(
    ("column", "cell", "field", "path"),
    [
        ("img_path", "a.png", "images", "img_path"),
        ("附件一", making.data_url(), "images", "附件一"),
        ("media", {"files": ["a.png"]}, "images", "media.files"),
        ("input", "Name the colour", "instruction", "input"),
        ("userQuery", "Name the colour", "instruction", "userQuery"),
        ("kysymys", "Mikä väri?", "instruction", "kysymys"),
        ("input", [{"content": "Describe"}], "instruction", "input.0.content"),
        ("ground_truth", "Blue", "reference", "ground_truth"),
        ("标准答案", 4, "reference", "标准答案"),
    ],
)
def test_an_unused_column_that_looks_like_a_field_comes_with_advice_that_works(door, column, cell, field, path):
    files = {"a.jsonl": json.dumps({"id": "n1", "output": "Blue", column: cell}), "a.png": PNG}
    warning = door.imports("items", files, dry_run=True)["warnings"][-1]
    assert ("never see" in warning, advice(door, field, path) in warning) == (True, True)
    assert door.imports("items", files, map={field: path}, dry_run=False)["added"] == 1
    assert getattr(Item.objects.get(), field)


def test_columns_about_a_field_and_those_kept_on_purpose_bring_no_warning(door):
    sheet = "id,output,question_id,input_tokens,answer_type,question\nn1,Blue,q1,12,colour,Which?"
    assert door.imports("items", {"a.csv": sheet}, map={"metadata": "question"})["warnings"] == []


def test_image_files_that_no_row_names_are_listed(door):
    files = {"a.csv": "id,output,image\nn1,Blue,a.png\nn2,Red,NaN", "a.png": PNG, "b.png": factories.png(1)}
    summary = door.imports("items", files, start=".")
    pictures = [(part["name"], part["used"], part["detail"]) for part in summary["parts"] if part["kind"] == "pictures"]
    assert pictures == [("in 1 file", True, ""), ("in 1 file", False, "no row names b.png")]
    assert summary["without_images"] == 1


@pytest.mark.parametrize(
    "cells", [{"decoded_image": {"bytes": PNG, "path": None}}, {"画像": PNG}, {"image": "gone/1.jpg", "pixels": [PNG]}]
)
def test_the_one_column_of_image_bytes_is_the_images(door, cells):
    door.imports("items", as_parquet({"output": "Blue"} | cells))
    assert len(Item.objects.get().images) == 1


def test_a_second_column_of_image_bytes_is_left_out_with_a_warning(door):
    summary = door.imports("items", as_parquet({"output": "Blue", "image": PNG, "decoded": {"bytes": PNG}}))
    assert "'decoded' looks like images, but it is left out" in summary["warnings"][0]
    assert making.items("metadata") == [{}]


def test_other_bytes_are_refused_with_advice(door):
    file = as_parquet({"output": "Blue", "photo": PNG, "mask": PNG, "sound": b"\xff\x00\xfe"})
    refusal = door.refuses("items", file)
    assert ("'photo' holds images" in refusal, advice(door, "images", "photo") in refusal) == (True, True)
    refusal = door.refuses("items", file, map={"images": "photo", "ignore": "mask"})
    assert ("'sound' holds binary data" in refusal, advice(door, "ignore", "sound") in refusal) == (True, True)
    assert door.imports("items", file, map={"images": "photo", "ignore": ["mask", "sound"]})["added"] == 1


@pytest.mark.parametrize(
    "file",
    [
        {"a.jsonl": '{"output": "x", "input": [{"content": "Describe"}], "ideal": {"answers": ["No", "A card"]}}'},
        {"a.tsv": 'output\tinput\tideal\nx\t[{"content": "Describe"}]\t{"answers": ["No", "A card"]}'},
    ],
)
def test_a_path_leads_through_lists_and_json_text(door, file):
    door.imports("items", file, map={"instruction": "input.0.content", "reference": "ideal.answers.-1"})
    assert list(Item.objects.values_list("instruction", "reference")) == [("Describe", "A card")]


@pytest.mark.parametrize("path", ["input.0.text", "input.1.content", "input.content", "blank"])
def test_a_mapping_that_finds_nothing_is_refused(door, path):
    file = {"a.jsonl": '{"output": "x", "input": [{"content": "Describe"}], "blank": " "}'}
    refusal = door.refuses("items", file, map={"instruction": path})
    assert f"'{path}' is mapped to instruction, but finds nothing in any row." in refusal
    assert ("There is 'input.0.content'" in refusal, Item.objects.count()) == (path != "blank", 0)


def test_a_mapping_may_find_its_only_value_in_the_last_row(door):
    sheet = "output,late,context\n" + "".join(f"{at},,\n" for at in range(300)) + "last,Here,"
    assert door.imports("items", {"a.csv": sheet}, map={"reference": "late", "context": "context"})["added"] == 301


def test_a_mapping_of_values_that_finds_nothing_is_refused(door, photos):
    file = {"a.jsonl": '{"id": "i0", "scores": {"ok": true}}'}
    assert "finds nothing" in door.refuses("labels", file, annotator="Ana", map={"criterion.correct": "scores.correct"})


def test_a_worked_out_column_and_a_total_are_accounted_for(door, photos):
    sheet = "id,output,Ana correct,Ben correct,Majority correct\nn1,A,1,1,1\nn2,B,0,0,0\nTotal,,1,1,1"
    summary = door.imports("all", {"a.csv": sheet})
    assert (summary["added"], fates(summary)["Majority correct"]) == (6, "left_out")
    assert "'Majority correct' is left out, since it is worked out" in summary["warnings"][0]
    assert [(part["kind"], part["name"], part["used"]) for part in summary["parts"]] == [("rows", "4", False)]
    assert Item.objects.get(key="n1").metadata == {}


def test_a_rater_who_may_be_worked_out_is_kept_with_a_warning(door):
    factories.dataset(4)
    sheet = "item_id,Ana,Ben,Cy\ni0,yes,no,yes\ni1,no,yes,yes\ni2,yes,no,yes\ni3,no,no,no"
    summary = door.imports("labels", {"a.csv": sheet})
    assert (summary["added"], "it is the highest of Ana and Ben" in summary["warnings"][0]) == (12, True)


@pytest.mark.parametrize("gap", [{}, {"photo": ""}])
def test_a_column_that_starts_empty_is_still_looked_at(bring, gap):
    rows = [{"output": f"Text {n}"} | (gap if n < 150 else {"photo": "a.png"}) for n in range(152)]
    (warning,) = bring("items", "a.jsonl", making.jsonl(rows), "--dry-run")["warnings"]
    assert "--map images=photo" in warning
