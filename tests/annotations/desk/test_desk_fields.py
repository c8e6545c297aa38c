"""Correcting the fields of a JSON output, and how the desk lays out names and images."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.core import json_fields
from annotations.core.errors import BadInput
from annotations.labelling import corrections
from tests import factories
from tests.annotations.desk.driving import open_desk, press, saved, shown
from tests.factories import CORRECT, QUALITY

INVOICE = '{"total": 100.50, "line_items": [{"description": "Tea", "price": 1}], "tags": []}'
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}


def after(typed, text=INVOICE):
    return json.loads(json_fields.corrected(text, json_fields.changes(text, typed)))


def test_a_new_line_is_like_the_first_and_an_emptied_one_goes():
    added = {"/line_items/1/description": "12", "/line_items/2/price": "3"}
    tea, new = (
        {"description": "Tea", "price": 1},
        [{"description": "12", "price": None}, {"description": None, "price": 3}],
    )
    assert after(added)["line_items"] == [tea, *new]
    assert after(added | {"/line_items/0/description": "", "/line_items/0/price": " "})["line_items"] == new
    assert after({"/tags/0": "red"})["tags"] == ["red"]
    assert after({"/tags/0/name": "red"})["tags"] == [{"name": "red"}]


def test_a_number_with_thousands_separators_stays_a_number():
    assert after({"/total": "1,001.00"})["total"] == 1001


@pytest.mark.parametrize(
    "typed", [{"/tags": "none", "/tags/0": "red"}, {"/line_items/1": "x"}, {"/line_items/2/price": "1"}]
)
def test_corrections_that_fit_no_document_are_refused(typed):
    with pytest.raises(BadInput):
        json_fields.changes(INVOICE, typed)


POINTERS = st.lists(st.sampled_from(["a", "b", "c", "0", "1", "2"]), min_size=1, max_size=4).map(
    lambda keys: "/" + "/".join(keys)
)
PLACES = ["/a/0/b", "/a/1/b", "/a/2/b", "/a/0/c/0", "/a/1/c/0", "/a/1/c/1", "/b", "/b/0", "/b/0/a", "/b/1/a", "/c/a"]


@given(st.dictionaries(st.sampled_from(PLACES), st.sampled_from(["", "7"]), max_size=5), st.none() | POINTERS)
def test_corrections_that_are_taken_can_be_sent_again_and_lose_no_value(typed, stray):
    text = '{"a": [{"b": 1, "c": [2]}], "b": [], "c": {}}'
    try:
        changes = json_fields.changes(text, typed | ({stray: "7"} if stray else {}))
    except BadInput:
        return
    assert json_fields.changes(text, changes) == changes
    assert json_fields.corrected(text, changes).count("7") == list(changes.values()).count("7")


def test_lines_are_added_and_removed_and_a_number_stays_one(open_page, team):
    dataset = factories.dataset(overlap=1)
    (item,) = factories.add_items(dataset, 1, output=INVOICE)
    page = open_page(team.ana)
    open_desk(page)
    press(page, "y", "e", "Control+a")
    page.keyboard.type("1.001,00")
    press(page, "Control+Enter")
    assert page.inner_text("#problem").startswith("total is a number.")
    page.get_by_label("total").fill("1001.00")

    name = page.get_by_label("A missing field's name")
    name.fill("buyer[3].name")
    name.press("Enter")
    assert name.evaluate("box => box.validationMessage").startswith("The output has no such place.")
    name.fill("line_items[1].description")
    name.press("Enter")
    page.keyboard.type("Milk\n2")
    page.get_by_role("button", name="Add a line to line_items").click()
    page.keyboard.type("Jam\nfree")
    page.get_by_role("button", name="Remove line_items[0]").click()
    press(page, "Enter")
    page.get_by_role("button", name="Submit it as text").click()
    saved(page)
    lines = [{"description": "Milk", "price": 2}, {"description": "Jam", "price": "free"}]
    settled = json.loads(corrections.agreed_outputs(dataset, [item.pk])[item.pk])
    assert settled == {"total": 1001, "line_items": lines, "tags": []}

    page.reload()
    page.get_by_text("Nothing to label now").wait_for()
    press(page, "ArrowLeft")
    shown(page)
    assert page.get_by_label("line_items[2].description").input_value() == "Jam"


def test_an_adjudicator_settles_an_added_line_under_its_name(open_page, api, team):
    dataset = factories.dataset()
    (item,) = factories.add_items(dataset, 1, output=INVOICE)
    for person, price in [(team.ana, "2"), (team.ben, "3")]:
        pk = api(person).post("datasets/photos/next").json()["assignment"]
        typed = {"/line_items/1/description": "Milk", "/line_items/1/price": price}
        api(person).post(f"assignments/{pk}/labels", {"values": {"correct": "no"}, "corrections": typed})
    page = open_page(team.lee)
    open_desk(page, desk="adjudicate")
    page.get_by_label("Another value of line_items[1].price").fill("2,5")
    press(page, "Control+Enter")
    assert page.inner_text("#problem").startswith("line_items[1].price is a number.")
    page.get_by_label("Another value of line_items[1].price").fill("2.5")
    press(page, "Control+Enter")
    saved(page)
    settled = json.loads(corrections.agreed_outputs(dataset, [item.pk])[item.pk])
    assert settled["line_items"][1] == {"description": "Milk", "price": 2.5}


def test_a_fields_name_is_not_split_inside_a_word(open_page, team):
    factories.add_items(factories.dataset(), 1, pictures=True, output=INVOICE)
    page = open_page(team.ana)
    open_desk(page)
    lines_of_the_word = """() => {
      const texts = document.createTreeWalker(document.querySelector("#text-output tbody"), NodeFilter.SHOW_TEXT);
      while (!texts.nextNode().data.includes("description"));
      const word = new Range();
      word.selectNodeContents(texts.currentNode);
      word.setStart(texts.currentNode, texts.currentNode.data.indexOf("description"));
      return word.getClientRects().length;
    }"""
    for width in (1440, 1280, 390):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(lines_of_the_word) == 1


def test_on_a_phone_the_image_stays_in_view_above_the_marked_question(open_page, team):
    criteria = [CORRECT, *(QUALITY | {"key": f"quality_{number}"} for number in range(4))]
    dataset = factories.dataset(version=factories.rubric(*criteria))
    factories.add_items(dataset, 1, pictures=True, output="A long answer. " * 80)
    page = open_page(team.ana, **PHONE)
    open_desk(page)
    for key in ["y", "3", "3", "3", "ArrowUp", "ArrowUp", "ArrowUp", "ArrowUp"]:
        press(page, key)
        image, question = page.locator(".pane").bounding_box(), page.locator(".question.marked").bounding_box()
        assert 0 <= image["y"] < image["y"] + image["height"] <= question["y"] <= 844 - question["height"]
