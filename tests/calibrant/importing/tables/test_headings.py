"""Headers of several rows, and tables in a code fence."""

import pytest

from annotations.core.errors import BadInput
from tests.calibrant.importing import making

BOTH = ["item_id", "Ana correct", "Ana quality", "Ben correct", "Ben quality"]
VALUES = "a,yes,5,no,4\n"


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("item_id,Ana,,Ben,\n,correct,quality,correct,quality", BOTH),
        ("Round 2\n,Ana,,Ben,\nitem_id,correct,quality,correct,quality", BOTH),
        (",Ana,Ana,Ben,Ben\n,correct,quality,correct,quality\nitem_id,,,,", BOTH),
        (",People,,,\nitem_id,Ana,,Ben,\n,correct,quality,correct,quality", BOTH),
        ("id,correct,,quality,\n,李,王,李,王", ["id", "correct 李", "correct 王", "quality 李", "quality 王"]),
        ("id,Ana,,Ben,\n,Q1,Q2,Q1,Q2", ["id", "Ana Q1", "Ana Q2", "Ben Q1", "Ben Q2"]),
        ("id,Ana,Ben,,\n,correct,correct,quality,note", ["id", "Ana correct", "Ben correct", "quality", "note"]),
        (",Scores,,Other,\nid,correct,quality,rater,note", ["id", "correct", "quality", "rater", "note"]),
    ],
)
def test_a_group_s_heading_joins_those_that_need_it(rows, header, names):
    assert rows("a.csv", f"{header}\n{VALUES}", "labels") == [dict(zip(names, VALUES.strip().split(","), strict=True))]


@pytest.mark.parametrize("above", ["Batch 3,,,,", ",,Ana,,Ben"])
def test_columns_that_no_group_tells_apart_are_refused(rows, above):
    with pytest.raises(BadInput, match="row 2: two columns are headed 'correct'"):
        rows("a.csv", f"{above}\nitem_id,correct,quality,correct,quality\n{VALUES}", "labels")


def test_raters_may_stand_over_one_criterion_each(rows):
    found = rows("a.csv", "item_id,Ana,Ben\n,correct,correct\na,yes,no", "labels")
    assert found == [{"item_id": "a", "Ana correct": "yes", "Ben correct": "no"}]


def test_values_that_are_spelt_like_a_heading_stay_values(rows):
    found = rows("a.csv", "remark,item_id,Ana,Ben,\n,a,correct,correct,see me", "labels")
    assert found == [{"remark": "", "item_id": "a", "Ana": "correct", "Ben": "correct"}]


def test_a_first_row_with_gaps_is_no_heading_and_a_column_without_one_is_reported(table):
    found = table("a.csv", "id,output,,reference\n,x,y,x\nb,z,,z\n")
    assert [row["output"] for _, row in found.rows()] == ["x", "z"]
    assert [part[:3] for part in found.parts] == [("column", "C", False)]


@pytest.mark.parametrize("saved", ["csv", "german", "workbook"])
def test_the_further_heading_rows_of_qualtrics_are_skipped(door, photos, saved):
    key = making.items("key")[0]
    codes = ["ResponseId", "PID", "item_id", "Q1"]
    questions = ["Antwort-ID" if saved == "german" else "Response ID", "PID", "item_id", "Is it right?"]
    grid = [codes, questions, [f'{{"ImportId":"{code}"}}' for code in codes], ["R_1", "p1", key, "Yes"]]
    files = {"a.xlsx": making.workbook(One=grid[:2] + grid[3:])} if saved == "workbook" else {}
    column = "Is it right?" if saved == "german" else "Q1"
    door.imports(
        "labels", files or {"a.csv": making.delimited(grid)}, map={"annotator": "PID", "criterion.correct": column}
    )
    assert making.labels() == {(key, "p1", "correct"): "yes"}


@pytest.mark.parametrize(
    ("before", "after"), [("```csv\n", "```\n"), ("Sure, here it is:\n\n~~~\n", "~~~\nAnything else?")]
)
def test_a_table_in_a_code_fence_is_read_without_it(door, before, after):
    door.imports("items", {"a.csv": f'{before}id;output\na;"```\nx\n```"\nb;y\n{after}'})
    assert making.items("key", "output") == [("a", "```\nx\n```"), ("b", "y")]


def test_a_second_code_block_is_refused(door):
    assert "row 5: a second code block" in door.refuses("items", {"a.csv": "```\nid,output\na,x\n```\n" * 2})
