"""The first page of each question answers it, and Improve gives one step."""

import pytest

from calibration.lab.mistakes import failure_modes
from calibration.lab.variants import examples
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.factories import CORRECT
from tests.judging import making


def step(client, page="improve"):
    """The title of the step that the page puts first, and where its button leads."""
    shown = forms.parse(client.get(f"/datasets/photos/{page}"))
    first, button = shown.find(".//li[@class='first']"), shown.find(".//main//a[@class='button primary']")
    title = shown.find(".//section[@aria-label='Next step']//h2") if first is None else first.find(".//strong")
    return forms.text_of(title).rstrip("."), button.get("href").removeprefix("/datasets/photos/")


@pytest.mark.parametrize(
    ("page", "question"),
    [("lab", "Which judge is best"), ("slices", "Where and why does it"), ("improve", "What shall I try next?")],
)
def test_an_empty_question_says_what_it_lacks_first(team, signed_in, page, question):
    photos, eve = factories.dataset(), signed_in(team.eve)
    assert question in forms.text(eve.get(f"/datasets/photos/{page}"))
    assert step(eve, page) == ("Import your items", "files")
    items = factories.add_items(photos, 2)
    assert step(eve, page) == ("Label development items", "label")
    helpers.label(photos, items)
    assert step(eve, page) == ("Make your first judge", "/new-judge?dataset=photos")
    making.version()
    assert step(eve, page) == ("Run a judge", "runs")


@pytest.mark.parametrize(
    ("items", "wrong", "failed", "title"),
    [
        (40, 0, 3, "Mend its failures first"),
        (29, 0, 0, "Label development items"),
        (40, 6, 0, "Take it to the gate"),
        (40, 7, 0, "Try a judge that asks a model"),
    ],
)
def test_the_step_follows_the_figures(team, signed_in, items, wrong, failed, title):
    photos, eve = factories.dataset(), signed_in(team.eve)
    gold = helpers.label(photos, factories.add_items(photos, items))
    factories.add_verdicts(photos, "old", helpers.flipped(gold, wrong) | dict.fromkeys(list(gold)[:failed]))
    assert step(eve)[0] == step(eve, "lab")[0] == title


def test_a_judge_is_not_sent_to_the_gate_while_another_gated_criterion_falls_short(team, signed_in):
    photos = factories.dataset(version=factories.rubric(CORRECT, CORRECT | {"key": "kind"}))
    items = factories.add_items(photos, 40)
    for key, wrong in (("correct", 0), ("kind", 12)):
        factories.add_verdicts(photos, "old", helpers.flipped(helpers.label(photos, items, key), wrong), key)
    assert step(signed_in(team.eve)) == ("Work on kind", "improve?judge=old%401&criterion=kind")


def test_where_people_disagree_the_rubric_comes_before_the_judge(team, signed_in):
    photos = factories.dataset()
    gold = helpers.label(photos, factories.add_items(photos, 40))
    factories.add_labels(photos, "three", helpers.flipped(gold, 20))
    factories.add_verdicts(photos, "old", helpers.flipped(gold, 12))
    assert step(signed_in(team.eve)) == ("Mend the rubric", "pilot")


def test_a_weak_model_judge_is_offered_a_search_or_the_examples_that_were_picked(lab, team, signed_in):
    eve = signed_in(team.eve)
    assert step(eve) == ("Improve its prompt", "guidance?judge=sonnet%401")
    examples.pick(team.eve, lab.items[0])
    assert step(eve)[0] == "Give it your examples"


def test_mistakes_count_only_the_tags_on_this_judges_disagreements(lab, team, signed_in):
    eve = signed_in(team.eve)
    assert "No one has named a cause yet" in forms.text(eve.get("/datasets/photos/slices"))
    for item in (*lab.items[:2], lab.items[-1]):
        failure_modes.tag(team.eve, item, "small print")
    text = forms.text(eve.get("/datasets/photos/slices"))
    assert "small print: 2 of 12" in text.replace(" :", ":")
    assert "It fails 6 of the 30 outputs that people pass" in text
