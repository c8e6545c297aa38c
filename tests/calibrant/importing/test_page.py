"""What the upload page takes a file for, and what it asks first."""

import pytest

from annotations.datasets import dataset_settings
from annotations.models import Label, User
from calibrant.importing import preview
from judging.models import Judge, Verdict
from tests import factories, forms
from tests.calibrant.importing import making

WIDE = "item_id,gpt-4o correct,claude correct\ni0,yes,no"
WITH_ITEMS = "id,output,gpt-4o correct,claude correct\nnew,A cat,yes,no"
QUESTION = "Are these names people or judges? gpt-4o claude"


def made():
    return set(User.objects.filter(imported=True).values_list("username", flat=True)), set(
        map(str, Judge.objects.all())
    )


def update(client, page, **changes):
    return forms.submit(client, page, "Update the preview", **changes)


@pytest.mark.parametrize("sheet", [WIDE, "item_id,gpt-4o,claude\ni0,yes,no"])
@pytest.mark.parametrize("answer", ["people", "judges"])
def test_new_names_in_headings_are_asked_about(eve, upload, sheet, answer):
    factories.dataset(1)
    page = forms.submit(eve, upload({"verdicts.csv": sheet}), "Import")
    assert made() == (set(), set())
    assert QUESTION in forms.text(page)
    assert "Nothing was imported" in page.content.decode()
    forms.submit(eve, update(eve, page, raters=answer), "Import")
    names = {"gpt-4o", "claude"}
    assert made() == ((names, set()) if answer == "people" else (set(), names))


@pytest.mark.parametrize("answer", ["people", "judges"])
def test_names_beside_items_are_asked_about_and_the_answer_outlasts_a_check(eve, upload, photos, answer):
    page = forms.submit(eve, update(eve, upload({"a.csv": WITH_ITEMS}), kind="all"), "Import")
    assert (QUESTION in forms.text(page), made()) == (True, (set(), set()))
    forms.submit(eve, forms.submit(eve, page, "Check every row", raters=answer), "Import")
    assert (Label.objects.count(), Verdict.objects.count()) == ((2, 0) if answer == "people" else (0, 2))


@pytest.mark.parametrize("sheet", [WIDE, WITH_ITEMS])
def test_names_that_are_judges_already_need_no_question(eve, upload, photos, sheet):
    for name in ("gpt-4o", "claude"):
        factories.add_verdicts(photos, name, {})
    forms.submit(eve, upload({"a.csv": sheet}), "Import")
    assert (Label.objects.count(), Verdict.objects.count()) == (0, 2)


@pytest.mark.parametrize("value", ["4", "blurred"])
def test_a_heading_that_holds_a_criterions_key_is_metadata(eve, upload, photos, value):
    page = upload({"a.csv": f"id,output,image_quality\nnew,A cat,{value}"})
    forms.submit(eve, page, "Import")
    assert (making.items("metadata")[-1], made()) == ({"image_quality": value}, (set(), set()))
    assert "Kept as metadata, though headed like a rater's values: image_quality" in forms.text(page)


def test_two_columns_for_one_field_are_marked_in_the_table(eve, upload):
    factories.dataset()
    page = update(eve, upload({"a.csv": "ref,output,answer\nr1,x,y"}), field=["id", "output", "output"])
    marked = [one.get("id") for one in forms.parse(page).iter("select") if one.get("aria-invalid")]
    assert marked == ["field-2", "field-3"]
    page = forms.submit(eve, page, "Import")
    assert "both 'output' and 'answer' would be the output" in forms.text(page)
    assert forms.find(eve, page, "Import").fields["field"] == ["id", "output", "output"]
    forms.submit(eve, page, "Import", field=["id", "ignore", "output"])
    assert making.items("key", "output") == [("r1", "y")]


def test_a_column_that_names_the_uploaded_photos_is_read_as_images(eve, upload):
    factories.dataset()
    page = upload({"a.csv": "id,photo,output\na,a.png,A cat", "a.png": factories.png()})
    assert "1 image file is unused" in forms.text(update(eve, page, field=["id", "metadata", "output"]))
    forms.submit(eve, page, "Import")
    assert [(len(names), metadata) for names, metadata in making.items("images", "metadata")] == [(1, {})]


def test_each_judges_reason_is_matched_to_them_on_the_page(eve, upload, photos):
    sheet = "item_id,gpt correct,claude correct,gpt reason,reason\ni0,yes,no,Sharp,Blurred"
    page = update(eve, upload({"a.csv": sheet}), kind="verdicts")
    assert "'reason' does not say whose it is" in forms.text(page)
    forms.submit(eve, page, "Import", who=["", "gpt", "claude", "gpt", "claude"])
    assert dict(Verdict.objects.values_list("version__judge__key", "explanation")) == {
        "gpt": "Sharp",
        "claude": "Blurred",
    }


def test_a_second_press_of_import_adds_nothing(eve, upload):
    factories.dataset()
    form = forms.find(eve, upload({"a.csv": "output\nx"}), "Import")
    form.submit()
    assert "This file is already imported" in form.submit().content.decode()
    assert making.items("output") == ["x"]


def test_a_preview_made_under_another_rubric_version_imports_nothing(eve, upload, photos, team, api):
    form = forms.find(eve, upload({"a.csv": "item_id,annotator,correct\ni0,ana,yes"}), "Import")
    address = f"uploads/{photos.uploads.get().pk}"
    state = api(team.eve).post(f"{address}/preview", {"kind": "labels"}).json()["state"]
    dataset_settings.pin(team.lee, photos, factories.rubric(factories.CORRECT | {"definition": 2}))
    assert api(team.eve).post(f"{address}/import?shown={state}", {"kind": "labels"}).json()["code"] == "changed"
    page = form.submit()
    assert ("now has the rubric captions@2" in page.content.decode(), Label.objects.count()) == (True, 0)
    assert "Added 1 label." in forms.text(forms.submit(eve, page, "Import"))


def test_words_are_given_their_levels_on_the_page_and_keep_them_through_a_check(eve, upload):
    factories.dataset(4)
    page = upload({"a.csv": "item_id,rater,correct\ni0,Ana,accept\ni1,Ana,skip\ni2,Ana,Incorrect\ni3,Ana,ACCEPT"})
    assert "Or say what it means (under “Values”)" in forms.text(page)
    page = update(eve, page, level=["correct:yes", "correct:", ""])
    forms.submit(eve, forms.submit(eve, page, "Check every row"), "Import")
    assert {key[0]: value for key, value in making.labels().items()} == {"i0": "yes", "i2": "no", "i3": "yes"}


def test_a_word_far_down_gets_its_control_once_the_import_has_met_it(eve, upload, monkeypatch):
    monkeypatch.setattr(preview, "STUDIED", 1)
    factories.dataset(2)
    page = upload({"a.csv": "item_id,rater,correct\ni0,Ana,yes\ni1,Ana,meh"})
    forms.submit(eve, forms.submit(eve, page, "Import"), "Import", level=["correct:no", ""])
    assert sorted(making.labels().values()) == ["no", "yes"]


def test_a_suggested_path_can_be_chosen_and_an_empty_column_is_no_fault(eve, upload):
    factories.dataset()
    page = upload({"a.jsonl": '{"output": "Blue", "context": "", "input": [{"content": "Which?"}]}'})
    assert "'input.0.content' looks like an instruction" in forms.text(page)
    done = forms.submit(eve, update(eve, page, field=["output", "context", "metadata", "instruction"]), "Import")
    assert making.items("instruction") == ["Which?"]
    assert "input.0.content as instruction" in forms.text(done)


def test_a_worked_out_column_is_not_asked_about(eve, upload):
    factories.dataset(2)
    page = upload({"a.csv": "item_id,Kim,Noor,Agree\ni0,no,no,TRUE\ni1,yes,no,FALSE"})
    assert "people or judges? Kim Noor People" in forms.text(page)
    forms.submit(eve, update(eve, page, raters="people"), "Import")
    assert made() == ({"Kim", "Noor"}, set())


@pytest.mark.parametrize(("output", "left_out"), [("", True), ("12.50", False)])
def test_the_preview_tells_a_total_from_an_item_of_that_name(eve, upload, output, left_out):
    factories.dataset()
    page = upload({"a.csv": f"id,output,Ana correct\ndate,May,1\ntotal,{output},1"})
    assert ("3 (totals at the foot)." in forms.text(page)) == left_out


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ('{"output_a": "Apples", "output_b": "Beans"}', ["Side a Apples", "Side b Beans"]),
        (
            '{"messages": [{"role": "user", "content": "Rain?"}, {"role": "assistant", "content": "No."}]}',
            ["Rain? No.", "Conversation 2 turns"],
        ),
    ],
)
def test_the_preview_shows_a_pair_or_a_conversation(upload, photos, row, words):
    text = forms.text(upload({"items.jsonl": row}))
    assert [one for one in words if one not in text] == []
