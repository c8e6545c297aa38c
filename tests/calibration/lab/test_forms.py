"""The lab's forms pay for what they showed, and once."""

import pytest

from annotations.labelling import adjudication
from annotations.models import SYSTEM
from calibration.lab.scope import Scope
from judging import harness
from judging.models import JudgeVersion, Run
from judging.runs import run_actions
from judging.versions import judges
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making
from tests.judging.runs.helpers import judged

HAIKU = "claude-haiku-4-5"
CHANGED = "Nothing was done"
DRAFT = {"explanation": "Too loose.", "question": "Is it all right?", "descriptions": {"no": "", "yes": ""}}
RUN_FORMS = {
    "grid": (f"/datasets/photos/grid?judges=sonnet@1&models={HAIKU}", "Run the grid"),
    "compare": ("/datasets/photos/compare?a=sonnet@1&b=haiku@1", "Run what is missing"),
    "probes": ("/datasets/photos/probes?judge=sonnet@1&items=60", "Run the repeat probe"),
}


@pytest.fixture
def eve(lab, signed_in, team):
    return signed_in(team.eve)


@pytest.fixture
def haiku(lab):
    return making.version(key="haiku", model=HAIKU)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RUN_FORMS)
def test_a_form_sent_twice_starts_one_run_and_keeps_its_pause(lab, eve, haiku, team, name):
    form = forms.find(eve, *RUN_FORMS[name])
    form.submit()
    run = Run.objects.get(state="running")
    run_actions.pause(team.lee, run)
    text = forms.text(form.submit())
    assert (Run.objects.count(), Run.objects.get(pk=run.pk).state) == (2, "paused")
    assert CHANGED in text and "started by eve" in text


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RUN_FORMS)
def test_a_form_does_not_pay_for_items_that_came_after_it_was_shown(lab, eve, haiku, name):
    form = forms.find(eve, *RUN_FORMS[name])
    factories.add_items(lab.dataset, 5)
    assert CHANGED in forms.text(form.submit())
    assert Run.objects.count() == 1


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RUN_FORMS)
def test_a_form_names_the_paused_run_that_it_replaces_and_drops_its_cap(lab, eve, haiku, provider, name):
    version, trial = (lab.version, "repeat") if name == "probes" else (haiku, "main")
    paused = judged(lab.dataset, version, trial=trial, cap=0.02)
    page, button = RUN_FORMS[name]
    shown = eve.get(page)
    forms.submit(eve, shown, button)
    lab.finish_runs()
    assert (provider.count, Run.objects.get(pk=paused.pk).state) == (120, "cancelled")
    assert f"/runs/{paused.pk}" in shown.text and "replace" in forms.text(shown)


def test_a_grid_does_not_run_a_version_that_was_not_costed(lab, eve):
    form = forms.find(eve, f"/datasets/photos/grid?judges=sonnet&models={HAIKU}", "Run the grid")
    making.version(max_tokens=9_000)
    assert CHANGED in forms.text(form.submit())
    assert (Run.objects.count(), JudgeVersion.objects.count()) == (1, 2)


@pytest.mark.parametrize(
    ("route", "body"),
    [("grid", {"judges": ["sonnet"], "models": [HAIKU]}), ("probes", {"judge": "sonnet", "probe": "blind"})],
)
def test_the_api_takes_the_state_of_an_estimate_once(lab, route, body):
    ask = lab.eve.post if route == "grid" else lab.eve.get
    state = ask(f"datasets/photos/{route.removesuffix('s')}-estimate", body).json()["state"]
    replies = [lab.eve.post(f"datasets/photos/{route}", body | {"shown": state}) for _ in range(2)]
    assert ([reply.status_code for reply in replies], replies[1].json()["code"]) == ([202, 409], "changed")


def test_examples_are_those_that_were_shown(lab, eve):
    lab.eve.post(f"items/{lab.items[0].pk}/example")
    form = forms.find(eve, "/datasets/photos/examples", "Make its next")
    lab.eve.post(f"items/{lab.items[1].pk}/example")
    refused = form.submit(**{f"why:{lab.items[0].pk}": "It is blank."})
    assert (CHANGED in forms.text(refused), JudgeVersion.objects.count()) == (True, 1)
    form = forms.find(eve, refused, "Make its next")
    form.submit()
    assert [one["explanation"] for one in judges.get_version("sonnet@2").settings["examples"]] == ["It is blank.", ""]
    assert "sonnet@2" in forms.text(form.submit())
    assert JudgeVersion.objects.count() == 2


def test_a_draft_asked_for_twice_is_paid_for_once(lab, eve, provider):
    provider.reply = lambda request: DRAFT
    form = forms.find(eve, "/datasets/photos/suggestions", "Suggest a revision")
    form.submit()
    text = forms.text(form.submit())
    assert (provider.count, lab.dataset.suggestions.count()) == (61, 1)
    assert "eve asked for a draft" in text


def test_a_draft_is_claimed_before_it_is_paid_for(lab, eve, provider, monkeypatch):
    provider.reply = lambda request: DRAFT
    form, ask = forms.find(eve, "/datasets/photos/suggestions", "Suggest a revision"), harness.ask

    def sent_again_meanwhile(*arguments):
        monkeypatch.setattr(harness, "ask", ask)
        form.submit()
        return ask(*arguments)

    monkeypatch.setattr(harness, "ask", sent_again_meanwhile)
    form.submit()
    assert provider.count == 61


def test_a_draft_that_failed_can_be_asked_for_again(lab, eve, provider):
    provider.script("unreadable", "unreadable", DRAFT)
    failed = forms.submit(eve, "/datasets/photos/suggestions", "Suggest a revision")
    assert "could not be used" in forms.text(failed)
    assert "Not saved" in forms.text(forms.submit(eve, failed, "Suggest a revision"))


def test_saving_a_draft_does_not_pass_over_a_newer_version_unseen(lab, eve, provider):
    provider.script(DRAFT)
    page = forms.submit(eve, "/datasets/photos/suggestions", "Suggest a revision")
    making.version(model=HAIKU)
    refused = forms.submit(eve, page, "Save this wording")
    assert (CHANGED in forms.text(refused), JudgeVersion.objects.count()) == (True, 2)
    assert "lack what sonnet@2 changed" in forms.text(refused)
    form = forms.find(eve, refused, "Save this wording")
    assert "used by sonnet@3" in forms.text(form.submit())
    assert "has been saved already" in forms.text(form.submit(question="Another wording?"))


def test_gold_is_not_sent_back_over_a_ruling_that_was_not_shown(lab, eve, team):
    form = forms.find(eve, "/datasets/photos/disagreements", "Send back")
    adjudication.refer(team.lee, lab.items[0], lab.dataset.rubric_version.criteria[0].definition, "Odd.")
    assert "sent back by lee" in forms.text(form.submit())


def test_a_page_that_waits_for_a_run_asks_once_more_and_reloads_once(lab, eve, haiku):
    run_actions.start(SYSTEM, lab.dataset, haiku)
    (part,) = [one for one in forms.parse(eve.get("/datasets/photos/lab")).iter() if "hx-get" in one.attrib]
    assert "every" not in part.get("hx-trigger")
    assert part.get("hx-get") in eve.get(part.get("hx-get")).text
    lab.finish_runs()
    assert eve.get(part.get("hx-get")).headers["HX-Refresh"] == "true"


def test_a_run_that_ends_while_the_page_is_built_still_reloads_it(lab, eve, haiku, monkeypatch):
    run_actions.start(SYSTEM, lab.dataset, haiku)
    ranking = Scope.ranking
    monkeypatch.setattr(Scope, "ranking", lambda *arguments: (ranking(*arguments), lab.finish_runs())[0])
    assert "lab-progress" in eve.get("/datasets/photos/lab").text


@pytest.mark.parametrize("page", ["grid", "examples", "suggestions"])
def test_make_a_judge_opens_the_editor_with_the_datasets_rubric(team, signed_in, api, page):
    dataset = factories.dataset(2)
    factories.add_verdicts(dataset, "imported", gold := helpers.label(dataset, list(dataset.items.all())))
    api(team.eve).post(f"items/{next(iter(gold)).pk}/example")
    eve = signed_in(team.eve)
    links = forms.parse(eve.get(f"/datasets/photos/{page}")).iter("a")
    (link,) = [one.get("href") for one in links if one.text == "Make a judge"]
    assert forms.find(eve, link, "Save").fields["rubric"] == ["captions@1"]
