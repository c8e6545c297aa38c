"""JSON gives the same rows however it is arranged."""

import json

import pytest

from annotations.core.errors import BadInput
from tests.calibrant.importing import making

ROWS = [{"id": "a", "output": "A van"}, {"id": "b", "output": "两只猫"}]
SCORES = [{"scorer": "match", "value": 1}]
SHAPES = {
    "pandas.json": {"id": {"3": "a", "7": "b"}, "output": {"3": "A van", "7": "两只猫"}},
    "pandas.jsonl": {"id": {"0": "a", "1": "b"}, "output": {"1": "两只猫", "0": "A van"}},
    "indexed.json": {"output": {"a": "A van", "b": "两只猫"}, "model": {"a": None, "b": None}},
    "sparse.json": {"v": 2, "id": {"0": "a", "1": "b"}, "output": {"0": "A van", "1": "两只猫"}, "note": {"1": "x"}},
    "lists.json": {"id": ["a", "b"], "output": ["A van", "两只猫"]},
    "split.json": {"columns": ["output"], "index": ["a", "b"], "data": [["A van"], ["两只猫"]]},
    "index.json": {"0": ROWS[0], "1": ROWS[1]},
    "keyed.json": {"a": {"output": "A van", "steps": [{"n": 1}]}, "b": {"output": "两只猫"}},
    "table.json": {"schema": {"fields": [{"name": "id"}]}, "data": ROWS},
    "second.json": {"eval": {"task": "x"}, "reductions": SCORES, "samples": ROWS},
    "deeper.json": {"id": "run-1", "results": {"prompts": SCORES, "v1.rows": ROWS}},
    "list.jsonl": ROWS,
}
BOTH_DOORS = ("pandas.json", "lists.json", "second.json", "deeper.json", "list.jsonl")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_gives_the_rows(rows, name, indent):
    found = rows(name, json.dumps(SHAPES[name], indent=indent))
    assert [{field: row[field] for field in ("id", "output")} for row in found] == ROWS


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_code_fence_around_it_is_dropped(rows, name):
    assert rows(name, f"```json\n{json.dumps(ROWS, indent=1)}\n```\n") == ROWS
    assert rows(name, b"```\r\n" + making.jsonl(ROWS) + b"```") == ROWS


@pytest.mark.parametrize("name", BOTH_DOORS)
def test_they_become_items(door, name):
    door.imports("items", {name: json.dumps(SHAPES[name], indent=1)})
    assert making.items("key", "output") == [("a", "A van"), ("b", "两只猫")]


@pytest.mark.parametrize(
    "row",
    [
        {"id": "a", "output": "x", "steps": ROWS},
        {"id": "a", "output": {"total": 1, "tax": 2}, "reference": {"total": 1, "tax": 3}},
        {"output": {"total": 1, "tax": "2"}, "reference": {"total": 1, "tax": "3"}},
        {"images": [{"url": "a.png"}], "output": {"total": 1}},
        {"output": ["x"]},
        {"_id": {"$oid": "5f"}, "output": {"total": 1}},
        {"output": {"total": 1}, "reference": {"total": 1}},
        {"output": [{"name": "tea"}], "reference": [{"name": "tea"}]},
    ],
)
def test_one_row_stays_one(rows, row):
    assert rows("a.jsonl", json.dumps(row)) == rows("a.json", json.dumps(row)) == [row]
    assert rows("a.json", json.dumps(row) * 2) == [row, row]


@pytest.mark.parametrize(
    "row",
    [
        {"output": {"shop": "Alder", "total": "5"}, "expected": {"shop": "Alder", "total": "6"}},
        {"output": ["A van", "A cat"], "images": ["a.png", "b.png"]},
    ],
)
def test_a_single_line_is_a_row_like_any_other(rows, row):
    assert rows("a.jsonl", json.dumps(row)) == [row]


@pytest.mark.parametrize("output", [{"a": "x", "b": "y"}, ["x", "y"]])
def test_what_may_be_one_row_or_a_table_is_one_row_with_a_warning(door, output):
    summary = door.imports("items", {"a.json": json.dumps({"actual_output": output})})
    assert making.items("output") == [json.dumps(output)]
    assert ["stored by columns" in warning for warning in summary["warnings"]] == [True]


def test_a_row_whose_id_was_dropped_leaves_it_a_table(rows):
    found = rows("a.json", json.dumps({"id": {"x": "a"}, "output": {"x": "A van", "y": "A cat"}}))
    assert [row["output"] for row in found] == ["A van", "A cat"]


def test_a_list_is_not_called_a_sheet(door):
    summary = door.imports("items", {"a.json": json.dumps(SHAPES["second.json"])})
    assert not any("sheet" in note for note in summary["notes"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"id": ["a", "b"], "output": ["x"]}', "differ in length: 'id' has 2, 'output' has 1"),
        ('[{"output": "x"}] {"output": "y"}', "both lists and objects"),
    ],
)
def test_what_could_be_misread_is_refused(rows, text, cause):
    with pytest.raises(BadInput, match=cause):
        rows("a.json", text)


def test_the_list_follows_the_kind_and_the_mapping_and_can_be_chosen(table):
    lists = {"scores": SCORES, "a": ROWS, "b": [{"Antwort": "x"}], "votes": [{"id": "a", "correct": "yes"}]}
    text = json.dumps(lists)
    assert [part[1:3] for part in table("a.json", text).parts] == [
        (name, name == "a") for name in ["a", "scores", "b", "votes"]
    ]
    assert table("a.json", text, "labels").sheets[0] == "votes"
    assert table("a.json", text, map={"output": "antwort"}).sheets[0] == "b"
    assert (
        table("a.json", text, sheet="scores").columns == table("a.json", text, released=True).columns == list(SCORES[0])
    )
