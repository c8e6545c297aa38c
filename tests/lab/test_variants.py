"""The versions that the lab makes: their names, their order and their examples."""

import pytest

from annotations import adjudication
from judging import judges
from tests import factories, forms
from tests.judges import making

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
