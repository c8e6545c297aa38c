"""Values, ids and raters as people's sheets and tools write them."""

import json

import pytest

from annotations.models import Label
from judging.models import Verdict
from tests import factories

WORDED = {
    "key": "quality",
    "question": "How good is it?",
    "scale": "ordinal",
    "levels": {1: "Wrong", 2: "Poor: several errors", 3: "Fair", 4: "Good", 5: "Excellent"},
}


def labels():
    found = Label.objects.select_related("item", "person", "definition")
    return sorted((one.item.key, one.person.username.title(), one.definition.levels[one.level]) for one in found)


def long(*words):
    return {"a.csv": "item_id;annotator;value\n" + "\n".join(f"i{at};Ana;{word}" for at, word in enumerate(words))}


def beside_two(heading, cells):
    return "item_id,Ana,Ben,{}\ni0,yes,yes,{}\ni1,no,no,{}\ni2,yes,no,{}".format(heading, *cells.split())


def values():
    return [value for _, _, value in labels()]


def dataset(size, criterion=factories.CORRECT):
    return factories.dataset(size, version=factories.rubric(criterion))


def test_words_that_answer_the_question_need_no_mapping(door):
    dataset(6)
    door.imports("labels", long("Correct", "Incorrect", "Sí", "否", "✔️", "No - the total is wrong"))
    assert values() == ["yes", "no", "yes", "no", "yes", "no"]


def test_other_words_are_refused_until_they_are_mapped(door):
    dataset(4)
    file = long("accept", "Reject", "ACCEPT", "skip")
    refusal = door.refuses("labels", file)
    assert "row 2: 'accept' is not a value of correct" in refusal
    assert ("--value accept=LEVEL" if door.name == "command" else '"value": {"accept": "LEVEL"}') in refusal
    assert "no value of the rubric" in door.refuses("labels", file, value={"accept": "maybe"})
    door.imports("labels", file, value={"accept": "yes", "reject": "no", "skip": ""})
    assert values() == ["yes", "no", "yes"]


def test_a_chosen_value_outranks_the_usual_reading_and_can_be_one_criterions(door, photos):
    sheet = {"a.csv": "item_id,correct,quality\ni0,1,1\ni1,2,2\ni2,a = b,a = b"}
    chosen = {"1": "correct:no", "2": "yes", "a = b": ["yes", "5"]}
    door.imports("labels", sheet, annotator="Ana", value=chosen)
    assert values() == ["1", "no", "2", "yes", "5", "yes"]


def test_levels_are_read_with_their_descriptions(door):
    dataset(6, WORDED)
    door.imports("labels", long("5 - Excellent", "2 – poor", "Good (4)", "Fair", "1: Wrong", "3. Fair"))
    assert values() == ["5", "2", "4", "3", "1", "3"]


@pytest.mark.parametrize("word", ["1 - Excellent", "3-4", "4 (of 10)", "3.5", "4 - Bad"])
def test_a_level_that_its_words_contradict_is_refused(bring, db, word):
    dataset(1, WORDED)
    assert "is not a value of quality" in bring("labels", "a.csv", long(word)["a.csv"], code=2)


@pytest.mark.parametrize("word", ["N/A (0)", "0 - Not applicable", "1 = Can't tell", "unsure - yes", "yes (incorrect)"])
def test_a_number_for_no_answer_is_not_taken_for_a_level(bring, db, word):
    dataset(1)
    assert "is not a value of correct" in bring("labels", "a.csv", long(word)["a.csv"], code=2)


def test_the_summary_says_how_wordings_were_read(bring, db):
    dataset(3, WORDED)
    notes = bring("labels", "a.csv", long("Good (4)", "Fair", "5")["a.csv"])["notes"]
    assert "Values read by their wording: 'Good (4)' as 4, 'Fair' as 3." in notes


def test_an_annotator_whose_number_became_a_float_votes_once(bring, db):
    dataset(2)
    bring("labels", "a.csv", "item_id,annotator,value\ni0,7.0,yes\ni0,7,yes\ni0,8,no")
    bring("labels", "b.csv", "item_id,annotator,value\ni0,7,yes\ni0,8.0,no\ni1,7,no")
    assert labels() == [("i0", "7.0", "yes"), ("i0", "8", "no"), ("i1", "7.0", "no")]


@pytest.mark.parametrize("heading", ["#", "No.", "Row", "序号"])
def test_row_numbers_are_no_rater(bring, db, heading):
    dataset(2, WORDED)
    bring("labels", "a.csv", f"{heading},item_id,Ana\n1,i0,4\n2,i1,5")
    assert labels() == [("i0", "Ana", "4"), ("i1", "Ana", "5")]


def test_a_column_of_remarks_is_refused_with_how_to_leave_it_out(bring, db):
    dataset(2)
    lines = bring("labels", "a.csv", "item_id,Ana,Kommentar\ni0,ja,\ni1,jein,schwer", code=2).splitlines()
    assert [("ignore=" in line, "Kommentar" in line) for line in lines[1:]] == [(False, False), (True, True)]


def test_a_mean_is_not_called_a_majority(bring, db):
    dataset(3, WORDED)
    (warning,) = bring("labels", "a.csv", "item_id,Mean,Ana,Ben\ni0,4.5,4,5\ni1,3,3,3\ni2,2,2,2")["warnings"]
    assert "the mean of" in warning


def test_a_list_of_one_is_its_value(door):
    dataset(5)
    rows = [["yes"], [False], [], "['no']"]
    lines = "\n".join(json.dumps({"id": f"i{at}", "text": "x", "label": one}) for at, one in enumerate(rows))
    door.imports("labels", {"a.jsonl": lines}, annotator="Ana")
    assert labels() == [("i0", "Ana", "yes"), ("i1", "Ana", "no"), ("i3", "Ana", "no")]
    assert "is not a value" in door.refuses(
        "labels", {"b.jsonl": '{"id": "i4", "label": ["yes", "no"]}'}, annotator="A"
    )


def test_marks_of_a_missing_value_are_gaps(door):
    dataset(4)
    sheet = "Unnamed: 0,item_id,Ana,Ben\n0,i0,yes,NA\n1,i1,#N/A,no\n2,i2,nan,-\n3,i3,<NA>,NULL"
    summary = door.imports("labels", {"a.csv": sheet})
    assert labels() == [("i0", "Ana", "yes"), ("i1", "Ben", "no")]
    assert "Cells marked as having no value, which are gaps: 6." in summary["notes"]


def test_a_mark_that_is_a_level_stays_one(door):
    dataset(2, {"key": "harm", "question": "Which?", "scale": "nominal", "levels": ["none", "N/A", "some"]})
    door.imports("labels", long("None", "n/a"))
    assert values() == ["none", "N/A"]


def test_a_judges_missing_value_is_its_failure_and_a_missing_error_is_none(door):
    dataset(2)
    door.imports("verdicts", {"a.csv": "item_id,judge,value,error\ni0,gpt,yes,NA\ni1,gpt,NaN,NA"})
    assert list(Verdict.objects.order_by("item__key").values_list("level", "failure")) == [(1, ""), (None, "no_value")]


def test_ids_that_became_numbers_find_their_items(door):
    keys = ["101", "007", "5.0", "100000", "1200", "8", "8.0", "09", "009", "123457000000"]
    door.imports("items", {"a.csv": "id,output\n" + "\n".join(f"{key},Answer {key}" for key in keys)})

    def given(*ids):
        return {"b.csv": "item_id;annotator;correct\n" + "\n".join(f"{one};Ana;1.0" for one in ids)}

    door.imports("labels", given("101.0", "7", "5", "1e+05", "1,200", "8.0"))
    assert [key for key, _, _ in labels()] == ["007", "100000", "101", "1200", "5.0", "8.0"]
    refusal = door.refuses("labels", given("9", "1.23457E+11", "101.5", "102"))
    assert "could be '009' or '09'" in refusal
    assert "rounded this id" in refusal
    assert refusal.count("Import the items first") == 2


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Agree", "TRUE TRUE FALSE"),
        ("Übereinstimmung", "ja ja nein"),
        ("一致", "1 1 0"),
        ("Check", "TRUE TRUE FALSE"),
        ("D", "OK OK REVIEW"),
        ("Final", "yes no yes"),
        ("x", "1 0 0.5"),
    ],
)
def test_a_column_worked_out_from_the_raters_is_no_rater(door, heading, cells):
    dataset(3)
    assert door.imports("labels", {"a.csv": beside_two(heading, cells)})["added"] == 6


@pytest.mark.parametrize("cells", ["yes no yes", "yes no no", "1 0 1", "yes yes no", "no no no"])
def test_a_third_rater_is_kept(bring, db, cells):
    dataset(3)
    assert bring("labels", "a.csv", beside_two("Max", cells))["added"] == 9


def test_a_mean_is_no_rater_where_rows_name_their_criterion(door, photos):
    sheet = "item_id,criterion,Ana,Ben,Mittel\ni0,quality,4,5,4.5\ni0,correct,1,1,1\ni1,quality,2,2,2"
    assert door.imports("labels", {"a.csv": sheet})["added"] == 6


def test_a_worked_out_column_is_a_rater_when_it_is_mapped_as_one(door):
    dataset(2)
    sheet = {"a.csv": "item_id,a,b,majority\ni0,yes,yes,yes\ni1,no,no,no"}
    assert door.imports("verdicts", sheet)["added"] == 4
    assert door.imports("verdicts", sheet, map={f"judge.{name}": name for name in ("a", "b", "majority")})["added"] == 2


@pytest.mark.parametrize("foot", ["Total,1,2", "Gesamt:,1,1\nMittelwert,0.5,0.5", ",合计,1"])
def test_totals_at_the_foot_are_left_out(door, foot):
    dataset(2)
    assert door.imports("labels", {"a.csv": f"item_id,Ana,Ben\ni0,1,1\ni1,0,1\n\n{foot}"})["added"] == 4


def test_an_item_called_total_keeps_its_labels(door):
    assert door.imports("all", {"a.csv": "id,output,Ana correct\ndate,May,yes\ntotal,12.50,no"})["added"] == 4
    assert door.imports("labels", {"a.csv": "item_id,Ben\ndate,yes\ntotal,no"})["added"] == 2
