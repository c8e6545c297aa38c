"""The versions that the lab makes: their names, their order and their examples."""

import pytest

from annotations.labelling import adjudication
from annotations.models import Dataset
from judging.models import JudgeVersion
from judging.versions import judges
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making
from tests.judging.runs.helpers import judged

HAIKU = "claude-haiku-4-5"


@pytest.fixture
def doubted(lab, team):
    """`sonnet@2` has an example whose gold has since been sent back. Gives that version."""
    version = making.version(examples=[{"dataset": "photos", "item": "i0"}])
    adjudication.refer(team.eve, lab.items[0], lab.dataset.rubric_version.criteria[0].definition, "Look again.")
    return version


def test_a_new_version_keeps_the_gold_of_an_example_that_was_sent_back(lab, doubted, signed_in, team):
    forms.submit(signed_in(team.eve), f"/new-judge?from={doubted.pk}", "Save", model=HAIKU)
    assert lab.eve.post("datasets/photos/grid", {"judges": ["sonnet@2"], "models": [HAIKU + "-x"]}).status_code == 202
    lab.eve.post(f"items/{lab.items[1].pk}/example")
    assert lab.eve.post("datasets/photos/examples", {"judge": "sonnet@2"}).status_code == 201
    made = [judges.get_version(name) for name in ("sonnet@3", f"sonnet-{HAIKU}-x", "sonnet@4")]
    assert [version.example_gold[0] for version in made] == doubted.example_gold * 3


def test_an_examples_gold_is_not_kept_under_a_redefined_criterion(lab, doubted):
    factories.rubric(factories.QUALITY | {"key": "correct"})
    refusal = lab.eve.post("datasets/photos/grid-estimate", {"judges": ["sonnet"], "rubrics": ["captions@2"]})
    assert (refusal.status_code, "has no gold for correct" in refusal.json()["error"]) == (400, True)


def reword(*questions):
    for question in questions:
        factories.rubric(factories.CORRECT | {"question": question})


def test_a_grid_makes_versions_in_the_order_of_their_wordings(lab, signed_in, team):
    reword("Is it true?", "Is it all true?")
    eve = signed_in(team.eve)
    costed = forms.submit(eve, "/datasets/photos/grid", "Show the cost", rubrics=["captions@3", "captions@2"])
    forms.submit(eve, costed, "Run the grid")
    assert [str(judges.get_version(f"sonnet@{n}").rubric_version) for n in (2, 3)] == ["captions@2", "captions@3"]
    assert all(f"sonnet@{n} New version" in forms.text(costed) for n in (2, 3))


@pytest.mark.parametrize("recorded", [False, True])
def test_a_grid_leaves_the_name_of_another_judge_alone(lab, recorded):
    name, grid = f"sonnet-{HAIKU}", {"judges": ["sonnet"], "models": [HAIKU]}
    own = factories.add_verdicts(lab.dataset, name, lab.gold) if recorded else making.version(key=name)
    reword("Is it true?")
    started = [
        lab.eve.post("datasets/photos/grid", grid | {"rubrics": [rubric]}).json()["runs"][0]["judge"]
        for rubric in ("captions@1", "captions@2")
    ]
    assert (started, judges.get_version(name, lab.dataset)) == ([f"{name}-2@1", f"{name}-2@2"], own)


@pytest.fixture
def escalation(lab, provider):
    """The address of a rule that sends the mistakes of `sonnet` on to `strong`."""
    lab.said.update({item.output: value for item, value in lab.gold.items()})
    judged(lab.dataset, making.version(key="strong", model=HAIKU))
    return "/datasets/photos/escalation?first=sonnet&then=strong&rule=1"


def test_escalation_refuses_a_name_that_is_taken(lab, escalation, signed_in, team):
    factories.add_verdicts(lab.dataset, "imported", lab.gold)
    for name in ("strong", "imported"):
        page = forms.submit(signed_in(team.eve), escalation, "Make this routed judge", key=name)
        assert f"There is a judge {name} already" in forms.text(page)
    wanted = {"first": "sonnet", "then": "strong", "rule": 1, "key": "strong"}
    assert lab.eve.post("datasets/photos/escalation", wanted).status_code == 409
    assert not JudgeVersion.objects.filter(provider="routed").exists()
    assert lab.eve.post("datasets/photos/escalation", wanted | {"next_version": True}).json() == {"judge": "strong@2"}


def test_escalation_offers_a_free_name_and_makes_one_judge_however_often_it_is_sent(escalation, signed_in, team):
    eve = signed_in(team.eve)
    form = forms.find(eve, escalation, "Make this routed judge")
    first, second = forms.text(form.submit()), forms.text(form.submit())
    assert ("Made cheap-first@1" in first, "cheap-first@1 is this rule already" in second) == (True, True)
    assert forms.find(eve, escalation, "Make this routed judge").fields["key"] == ["cheap-first-2"]


def test_examples_added_to_an_older_version_say_what_the_name_now_means(lab, signed_in, team):
    making.version(model=HAIKU)
    lab.eve.post(f"items/{lab.items[0].pk}/example")
    page = forms.submit(signed_in(team.eve), "/datasets/photos/examples", "Make its next", judge="sonnet@1")
    assert "Made sonnet@3 from sonnet@1, so it lacks what sonnet@2 changed" in forms.text(page)


def test_the_lab_tells_an_outsider_nothing_of_a_restricted_datasets_examples(lab, provider, team):
    secret = factories.dataset(1, name="secret", version=lab.dataset.rubric_version)
    helpers.label(secret, list(secret.items.all()))
    making.version(examples=[{"dataset": "secret", "item": "i0", "explanation": "A secret reason."}])
    Dataset.objects.filter(pk=secret.pk).update(restricted=True)
    lab.eve.post(f"items/{lab.items[0].pk}/example")
    replies = [
        lab.eve.get("datasets/photos/compare", {"a": "sonnet@1", "b": "sonnet@2"}),
        lab.eve.post("datasets/photos/grid-estimate", {"judges": ["sonnet@2"]}),
        lab.eve.post("datasets/photos/examples", {"judge": "sonnet@2"}),
        lab.eve.post("datasets/photos/suggestions", {"judge": "sonnet@1", "drafter": "sonnet@2"}),
    ]
    assert [(reply.status_code, "secret" in reply.text) for reply in replies] == [(200, False), *[(403, False)] * 3]
