"""A simulated judge of each kind is told its own fault, and no other."""

import numpy as np
import pytest

from annotations.models import SYSTEM, Item, Split
from calibration.lab.diagnosis import Findings
from calibration.lab.queries import OnJudge
from calibration.lab.scope import Scope
from judging.models import Verdict
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.factories import QUALITY


class World:
    """Items with a true level from 1 to 5, a third of them dense, and three people who see it with some noise."""

    def __init__(self, count=150, noise=0.3, seed=0):
        self.random = np.random.default_rng(seed)
        self.dataset = factories.dataset(version=factories.rubric(QUALITY))
        self.items = factories.add_items(self.dataset, count // 3, metadata={"layout": "dense"})
        self.items += factories.add_items(self.dataset, count - count // 3, metadata={"layout": "plain"})
        self.dense, self.truth = np.arange(count) < count // 3, self.random.integers(1, 6, count)
        for person in ("one", "two", "three"):
            factories.add_labels(self.dataset, person, self.values(self.seen(noise)), "quality")

    def seen(self, noise, lean=0):
        return self.truth + self.random.normal(lean, noise, len(self.truth))

    def values(self, scores):
        levels = [None if np.isnan(one) else str(int(one)) for one in scores.round().clip(1, 5)]
        return dict(zip(self.items, levels, strict=True))

    def judge(self, scores, name="old"):
        return factories.add_verdicts(self.dataset, name, self.values(scores), "quality")

    def causes(self, scores, name="old"):
        self.judge(scores, name)
        return [finding.cause for finding in findings(self.dataset, name).all]


def findings(dataset, judge=""):
    scope = Scope(SYSTEM, dataset)
    return Findings(scope, scope.chosen_or_raw(OnJudge(judge=judge)))


def test_each_kind_of_judge_is_told_its_fault(db):
    world = World()
    kinds = {
        "sound": (world.seen(0.4), []),
        "lenient": (world.seen(0.3, lean=1.1), ["offset"]),
        "harsh": (world.seen(0.3, lean=-1.1), ["offset"]),
        "timid": (3 + (world.seen(0.2) - 3) / 3.5, ["offset", "scattered"]),
        "blind-spot": (np.where(world.dense, 6 - world.truth, world.seen(0.3)), ["cluster"]),
        "silent": (np.where(np.arange(150) % 6, world.seen(0.3), np.nan), ["failures"]),
        "mute": (np.full(150, np.nan), ["failures"]),
        "noisy": (world.seen(2), ["scattered"]),
        "constant": (np.full(150, 5.0), ["scattered"]),
    }
    assert {name: world.causes(said, name) for name, (said, _) in kinds.items()} == {
        name: causes for name, (_, causes) in kinds.items()
    }
    first = {name: next(iter(findings(world.dataset, name).all), None) for name in kinds}
    assert first["lenient"].title == "It ranks well, but scores too high"
    assert first["harsh"].title == "It ranks well, but scores too low"
    assert first["harsh"].remedy.url == "/datasets/photos/fit?judge=harsh%401&criterion=quality"
    assert first["blind-spot"].evidence.startswith("Where metadata.layout is dense, it is wrong on")
    assert "no value on 25 of 150 items" in first["silent"].evidence
    assert "could not be read" in first["silent"].remedy.detail


def test_noise_is_seldom_called_a_cluster_or_an_offset(db):
    world = World()
    told = [world.causes(world.seen(1.8), f"noise-{number}") for number in range(8)]
    assert sum("cluster" in causes for causes in told) == 0
    assert sum(causes[0] == "scattered" for causes in told) >= 6


def test_an_offset_that_kappa_forgives_still_keeps_it_from_the_gate(db):
    world = World()
    assert world.causes(world.seen(0.25, lean=0.85)) == ["offset"]
    found = findings(world.dataset)
    assert (list(found.broken), found.row.figures.kappa.value > 0.75) == (["offset"], True)
    assert found.next_step.title == "Fit it to the people"


def test_people_who_disagree_come_before_a_judge_that_is_as_good_as_they_are(db):
    world = World(noise=1.4)
    assert world.causes(world.seen(1.4))[0] == "people_disagree"
    assert findings(world.dataset).all[0].remedy.url == "/datasets/photos/pilot"


@pytest.mark.parametrize(("count", "noise"), [(12, 0.3), (36, 1.3)])
def test_few_labels_tell_little(db, count, noise):
    world = World(count)
    assert "too_few_labels" in world.causes(world.seen(noise))


def test_more_labels_are_sought_where_they_can_be_had(db):
    world = World(12)
    world.judge(world.seen(0.3))
    assert findings(world.dataset).all[0].remedy.action == "Import more items"
    more = factories.add_items(world.dataset, 5)
    assert findings(world.dataset).all[0].remedy.action == "Label items"
    helpers.label(world.dataset, more, "quality", "12345")
    assert findings(world.dataset).all[0].remedy.action == "Import verdicts"


def test_an_offset_is_not_taken_for_a_cluster_where_a_group_lies_next_to_the_pass_line(db):
    world = World()
    for item, level in zip(world.items, world.truth, strict=True):
        Item.objects.filter(pk=item.pk).update(metadata={"system": "middling" if level == 3 else "other"})
    assert world.causes(world.seen(0.3, lean=1.1)) == ["offset"]


def test_raw_scores_are_sent_to_the_fit_from_every_page(team, signed_in):
    world = World(60)
    for verdict, score in zip(world.judge(world.truth * 1.0).verdicts.order_by("item"), world.seen(0.3), strict=True):
        Verdict.objects.filter(pk=verdict.pk).update(level=None, raw_score=score / 7)
    eve = signed_in(team.eve)
    assert [finding.cause for finding in findings(world.dataset).all] == ["raw_scores"]
    for page in ("improve", "lab", "slices"):
        assert "/datasets/photos/fit?judge=old%401" in eve.get(f"/datasets/photos/{page}").text
    assert "See why, and what to do" in forms.text(eve.get("/datasets/photos/gate"))
    assert "Make the fitted judge" in forms.text(eve.get("/datasets/photos/fit"))


def test_a_model_judge_that_is_cut_off_is_sent_to_its_settings(lab):
    lab.version.verdicts.filter(item__in=lab.items[:8]).update(level=None, failure="cut_off")
    first = lab.eve.get("/api/v1/datasets/photos/diagnosis").json()["findings"][0]
    assert (first["cause"], first["url"]) == ("failures", f"/new-judge?dataset=photos&from={lab.version.pk}")
    assert "Raise max_tokens" in first["remedy"]


def test_the_gate_points_to_the_diagnosis_only_on_a_poor_forecast(team, signed_in):
    world, eve = World(), signed_in(team.eve)
    sealed = factories.add_items(world.dataset, 150, kind=Split.Kind.SEALED)
    helpers.label(world.dataset, sealed, "quality", "12345")
    world.judge(world.seen(0.3, lean=1.1), "lenient")
    world.judge(world.seen(0.3), "sound")
    poor, good = (eve.get(f"/datasets/photos/gate?judge={name}").text for name in ("lenient", "sound"))
    assert "/datasets/photos/improve?judge=lenient%401&amp;criterion=quality" in poor
    assert "See why" not in good


def test_the_formula_set(load, team, api):
    load("formula-extraction", 0)

    def told(judge):
        found = api(team.eve).get(f"/api/v1/datasets/d/diagnosis?judge={judge}").json()
        return found["reaches"], [one["title"] for one in found["findings"][:1]]

    assert told("google/gemini-2.5-flash") == (False, ["It ranks well, but scores too high"])
    assert told("google/gemini-3-flash-preview") == (False, ["It ranks well, but scores too high"])
    assert told("openai/gpt-5") == (True, [])
