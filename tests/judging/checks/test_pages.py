"""The checks on a dataset, through its pages and the API."""

import json

import pytest
from django.urls import reverse

from annotations.datasets import creation
from annotations.models import SYSTEM, Exposure
from annotations.models.corrections import CorrectedOutput
from judging.api import check_replies
from judging.checks import dataset_checks
from tests import factories, forms

TRUTH = {"buyer": "Globex", "total": "100.00"}
FORM = {"tolerance": "0.01", "decimal_mark": ".", "max_edits": "0"}


def add(dataset, count=1, *, model="a", kind=None, reference=TRUTH, **changes):
    texts = {"output": json.dumps(TRUTH | changes), "reference": json.dumps(reference) if reference else ""}
    more = {"source_text": "Globex owes 100.00", "metadata": {"model": model}}
    return factories.add_items(dataset, count, pictures=True, kind=kind, **texts, **more)


@pytest.fixture
def dataset(db):
    made = factories.dataset()
    add(made, 2)
    add(made, model="b", buyer="<b>Initech</b>")
    add(made, model="b", total="100.50")
    add(made, kind="sealed", buyer="Sealed Ltd")
    return made


def test_totals_leave_out_the_sealed_split(dataset, team, api, signed_in):
    client = api(team.eve)
    report = client.get("datasets/photos/checks?by=metadata.model").json()
    assert (report["items"], report["f1"], report["hallucination_rate"]) == (4, 0.875, 0.25)
    assert [(part["group"], part["f1"]) for part in report["groups"]] == [("a", 1), ("b", 0.75)]
    assert [case["value"] for case in client.get("datasets/photos/check-cases").json()["cases"]] == [
        "<b>Initech</b>",
        "100.50",
    ]
    sealed = dataset.items.get(split__kind="sealed")
    assert client.get(f"items/{sealed.pk}/checks").status_code == 404
    assert signed_in(team.lee).get(f"/items/{sealed.pk}/checks").status_code == 404
    assert api(team.ana).get("datasets/photos/checks").status_code == 403


def test_a_count_leads_to_its_cases_and_each_opens_beside_its_image(dataset, team, signed_in):
    client, invented = signed_in(team.eve), dataset.items.get(key="i2")
    link = "/datasets/photos/check-cases?by=metadata.model&amp;kind=hallucination&amp;field=buyer&amp;group=b"
    assert link in client.get("/datasets/photos/checks?by=metadata.model").text
    listed = client.get(link.replace("&amp;", "&"))
    assert [case["id"] for case in listed.context["cases"]] == ["i2"]
    opened = client.get(f"/items/{invented.pk}/checks").text
    assert f"/items/{invented.pk}/images/1" in opened
    assert all("&lt;b&gt;Initech" in text and "<b>Initech" not in text for text in (listed.text, opened))
    following = client.get(f"/datasets/photos/check-cases?kind=hallucination&after={invented.pk}&open=1")
    assert following.url == f"/items/{dataset.items.get(key='i3').pk}/checks?kind=hallucination"


def test_one_item_s_values(dataset, team, api):
    found = api(team.eve).get(f"items/{dataset.items.get(key='i3').pk}/checks").json()
    assert [(row["field"], row["outcome"], row["by_tolerance"], row["grounded"]) for row in found["fields"]] == [
        ("buyer", "correct", False, True),
        ("total", "correct", True, False),
    ]


def test_paging_finds_each_case_once_however_far_apart(dataset, team, api, monkeypatch):
    monkeypatch.setattr(dataset_checks, "SAMPLE", 2)
    add(dataset, 5)
    add(dataset, buyer="Last")
    client, found, after = api(team.eve), [], 0
    while after is not None:
        answer = client.get(f"datasets/photos/check-cases?after={after}").json()
        found, after = found + [case["id"] for case in answer["cases"]], answer["next"]
    assert found == ["i2", "i3", "i10"]


def test_a_sample_says_that_it_is_one(dataset, team, signed_in):
    assert "a random 3 of the 4 development items" in signed_in(team.eve).get("/datasets/photos/checks?sample=3").text


def test_people_s_correction_is_the_reference_where_there_is_none(db, team, api):
    dataset = factories.dataset()
    (bare,), (given,), (disputed,) = add(dataset, reference=None), add(dataset), add(dataset, reference=None)
    for item, state in ((bare, "agreed"), (given, "agreed"), (disputed, "disputed")):
        CorrectedOutput.objects.create(item=item, state=state, changes={"/buyer": "Initech"})
    graded = dataset_checks.summary(team.eve, dataset, dataset_checks.Scope())
    assert (graded["f1"], graded["items_checked"]["f1"], graded["corrected_references"]) == (0.75, 2, 1)
    assert not Exposure.objects.exists()
    (case,) = api(team.eve).get("datasets/photos/check-cases?kind=wrong").json()["cases"]
    assert (case["id"], case["expected"]) == (bare.key, "Initech")
    assert Exposure.objects.get(person=team.eve).item == bare


def test_settings_and_field_rules_are_saved_by_page_and_api(dataset, team, api, signed_in):
    page, client = signed_in(team.eve), api(team.eve)
    page.post("/datasets/photos/check-settings", FORM | {"tolerance": "0", "rules": "buyer: {max_length: 6}"})
    report = client.get("datasets/photos/checks").json()
    assert [(row["field"], row["wrong"], row["breaches"]) for row in report["fields"]] == [
        ("buyer", 1, 1),
        ("total", 1, 0),
    ]
    assert "max_length: 6" in page.get("/datasets/photos/check-settings").text
    stored = client.get("datasets/photos/check-settings").json()
    assert client.put("datasets/photos/check-settings", stored | {"fields": {}}, "application/json").status_code == 200
    assert dataset_checks.settings_of(dataset).stated() == {"tolerance": 0}


@pytest.mark.parametrize(("rules", "words"), [("buyer: {patern: x}", "no such field"), ("a: [", "not valid YAML")])
def test_a_bad_rule_is_named_and_what_was_typed_stays(dataset, team, signed_in, rules, words):
    answer = signed_in(team.eve).post("/datasets/photos/check-settings", FORM | {"rules": rules})
    assert words in answer.text
    assert rules in answer.text
    assert dataset_checks.settings_of(dataset).stated() == {}


def test_a_page_with_nothing_to_check_says_what_to_do(team, signed_in):
    dataset, client = creation.create(SYSTEM, name="a/b", rubric_version=factories.rubric()), signed_in(team.eve)
    assert "No development items" in client.get("/datasets/a/b/checks").text
    factories.add_items(dataset, 1, kind="development")
    assert "Nothing to check the outputs against" in client.get("/datasets/a/b/checks").text


SETTINGS = "/datasets/photos/check-settings"


def test_a_rule_for_a_field_that_no_item_has_is_named(dataset, team, signed_in, api):
    add(dataset, lines=[{"price": None}], debug={"step": 1})
    rules = "totl: {type: quantity}\ntotal: {tolerance: 0}\nlines[].price: {type: quantity}\ndebug: {ignore: true}"
    saved = forms.submit(signed_in(team.eve), SETTINGS, "Save", rules=rules)
    assert "No item has the field totl, which" in forms.text(saved)
    assert api(team.eve).get("datasets/photos/checks").json()["unknown_fields"] == ["totl"]


@pytest.mark.parametrize(
    ("typed", "stated"),
    [
        (
            "day_order: dmy\nfields:\n  code: {required: true}",
            {"day_order": "dmy", "fields": {"code": {"required": True}}},
        ),
        ("day_order: dmy", {"day_order": "dmy"}),
        ("fields: {ignore: true}", {"fields": {"fields": {"ignore": True}}}),
        ("tolerance: {type: quantity}", {"fields": {"tolerance": {"type": "quantity"}}}),
    ],
)
def test_fields_takes_a_whole_file_or_only_rules(dataset, team, signed_in, typed, stated):
    forms.submit(signed_in(team.eve), SETTINGS, "Save", rules=typed)
    assert dataset_checks.settings_of(dataset).stated() == stated


def test_a_field_that_no_reference_has_is_not_checked(dataset, team, signed_in, api):
    add(dataset, remark="Paid")
    row = api(team.eve).get("datasets/photos/checks").json()["fields"][-1]
    assert (row["field"], row["extra"], row["precision"], row["f1"]) == ("remark", 1, None, None)
    assert "Not checked" in forms.text(signed_in(team.eve).get("/datasets/photos/checks"))


def test_the_api_answers_as_its_schema_says(dataset, team, api):
    shapes = {
        "datasets/photos/checks?by=metadata.model": check_replies.CheckSummary,
        "datasets/photos/check-cases?kind=wrong": check_replies.CheckCases,
        f"items/{dataset.items.get(key='i2').pk}/checks": check_replies.CheckedItem,
        "datasets/photos/ocr": check_replies.OcrStatus,
    }
    for path, shape in shapes.items():
        answer = api(team.eve).get(path).json()
        assert shape.model_validate(answer).model_dump(exclude_unset=True) == answer


def test_an_ambiguous_amount_and_an_unreadable_reference_are_shown(team, api, signed_in):
    dataset, eve = factories.dataset(), signed_in(team.eve)
    (vague,) = add(dataset, total=60000, reference=TRUTH | {"total": "60.000"})
    (broken,) = factories.add_items(dataset, 1, output=json.dumps(TRUTH), reference='{"buyer": "Globex",}')
    shown = forms.text(eve.get("/datasets/photos/checks"))
    assert "1 amount would come out otherwise" in shown
    assert "1 reference could not be read" in shown
    for kind, item, words in [
        ("ambiguous_amount", vague, "Ambiguous amount"),
        ("unreadable_reference", broken, "zero"),
    ]:
        assert [
            case["id"] for case in api(team.eve).get(f"datasets/photos/check-cases?kind={kind}").json()["cases"]
        ] == [item.key]
        assert item.key in forms.text(eve.get(reverse("check-cases", args=["photos"]), {"kind": kind}))
        assert words in forms.text(eve.get(reverse("item-checks", args=[item.pk])))
