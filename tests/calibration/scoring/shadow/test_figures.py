"""A shadow judge's figures, alone, beside the live judge's and by a field. The labels are simulated."""

from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from annotations.models import Split
from calibration.metrics.decisions import weighted_audit
from calibration.metrics.decisions.weighted_audit import Audit, Lots
from calibration.metrics.raters import paired
from calibration.models.scoring import ScoredItem
from calibration.scoring import retention
from tests import factories, forms
from tests.calibration.monitoring import traffic
from tests.calibration.scoring.shadow.helpers import catch_up, start

ASK = "?shadow=true"


def people_say(dataset, **by_first_letter):
    for letter, value in by_first_letter.items():
        traffic.label(dataset, ScoredItem.objects.filter(content__output__startswith=letter), value)


def test_with_no_live_judge_the_audit_corrects_a_poor_one(dataset, team, score, read, signed_in):
    start(team.lee, dataset)
    for output in ("a1!", "b2!", "b3!", "b4!", "a5", "b6"):
        score(output, ASK)
    people_say(dataset, a="yes", b="no")
    report = read("monitoring?judge=mine@1")
    [row] = report["criteria"]
    assert report == read("monitoring") and (report["live"], report["in_shadow"]) == (None, True)
    assert (row["raw_pass_rate"]["value"], row["corrected_pass_rate"]["value"]) == pytest.approx((4 / 6, 2 / 6))
    assert (row["calibrated"], row["drift"], row["kappa_at_gate"]["value"]) == (False, None, None)
    assert read("traffic?shadow=true&show=disagreements")["count"] == 4
    assert "people would pass 33%" in forms.text(signed_in(team.eve).get("/datasets/photos/monitoring"))


def test_what_the_cap_left_unscored_still_counts(live, team, score, read):
    start(team.lee, live.dataset, daily_cap=0.04)
    for output in [*(f"a{n}!" for n in range(4)), *(f"b{n}!" for n in range(6))]:
        score(output)
    catch_up()

    def row():
        return read("monitoring?judge=mine@1")["criteria"][0]

    people_say(live.dataset, a="yes")
    assert row()["corrected_pass_rate"]["low"] < 0.4 and row()["corrected_pass_rate"]["high"] == 1
    people_say(live.dataset, b="no")
    assert (row()["unanswered"], row()["audited"], row()["raw_pass_rate"]["value"]) == (6, 4, 1)
    assert row()["corrected_pass_rate"]["value"] == pytest.approx(0.4)


def test_live_against_shadow_and_the_items_where_they_differ(live, team, score, read, signed_in):
    start(team.lee, live.dataset)
    for output, reference in (("a1!", "a1!"), ("a2", "a2"), ("a3", "a3"), ("b4", "Other"), ("c5", "c5")):
        score(output, id=output[:2], reference=reference)
    catch_up()
    people_say(live.dataset, a="yes", b="no")
    found = read("monitoring")["shadow"]["paired"]
    [row] = found["criteria"]
    assert (found["live"]["cost_per_item"], found["shadow"]["cost_per_item"]) == (0, pytest.approx(0.01))
    assert (row["items"], row["differ"]) == (5, 3)
    assert [one["value"] for one in row["raw_pass_rate"].values()] == pytest.approx([0.8, 0.2, -0.6])
    assert [one["value"] for one in row["kappa"].values()] == pytest.approx([1, 0.2, -0.8])
    differing = read("traffic?show=differ")["items"]
    assert [(one["id"], one["shadow"]["verdicts"][0]["value"]) for one in differing] == [("a3", "no"), ("a2", "no")]
    [unlabelled] = read("traffic?id=c5")["items"]
    assert (unlabelled["verdicts"], unlabelled["shadow"]) == (None, None)
    eve = signed_in(team.eve)
    assert "they differ on 3 of 5" in forms.text(eve.get("/datasets/photos/monitoring"))
    assert "In shadow" not in forms.text(eve.get(f"/scored/{unlabelled['scored']}"))
    assert "In shadow · mine@1" in forms.text(eve.get(f"/scored/{differing[0]['scored']}"))


def test_a_copy_of_a_sealed_item_is_no_free_attempt(dataset, team, score, read):
    factories.add_items(dataset, 1, kind=Split.Kind.SEALED, output="a!")
    start(team.lee, dataset)
    score("a!", ASK, instruction="Describe it.")
    people_say(dataset, a="yes")
    [row] = read("monitoring")["criteria"]
    assert (row["set_aside"], row["audited"], row["exact_agreement"]["value"]) == (1, 0, None)


@pytest.mark.parametrize("judge", ["rules@1", "mine@1"])
def test_each_value_of_a_field_is_corrected_by_its_own_audits(live, team, score, read, signed_in, judge):
    start(team.lee, live.dataset)
    for output, system in (("a1!", "<b>"), ("a2!", "<b>"), ("a3!", 7), ("b4!", 7), ("c5!", None)):
        score(output, metadata={"system": system})
    catch_up()
    people_say(live.dataset, a="yes", b="no")
    address = f"monitoring?judge={judge}&by=metadata.system"
    groups = read(address)["criteria"][0]["groups"]
    told = [(one["group"], one["raw_pass_rate"]["value"], one["corrected_pass_rate"]["value"]) for one in groups]
    assert told == [("(not given)", None, None), ("7", 1, 0.5), ("<b>", 1, 1)]
    assert "<b> 2 100%" in forms.text(signed_in(team.eve).get(f"/datasets/photos/{address}")).replace("<b>2", "<b> 2 ")


def test_groups_begin_where_retention_ends(live, score, read):
    score("a1", metadata={"system": "x"})
    traffic.configure(live.dataset, audit_share=0, retention_days=1)
    score("a2", metadata={"system": "x"})
    ScoredItem.objects.update(created_at=timezone.now() - timedelta(days=2))
    retention.sweep()
    score("a3", metadata={"system": "x"})
    report = read("monitoring?by=system")
    assert report["by_since"] and [(one["group"], one["items"]) for one in report["criteria"][0]["groups"]] == [
        ("x", 1)
    ]


def audit(gold, judge, chances):
    return Audit(gold, judge, np.arange(len(gold)), 2, "binary", 1, chances=chances)


def test_the_interval_covers_when_the_unscored_items_are_worse():
    """The cap cuts off the last 40% of the traffic, where people pass 50% and not 85%."""
    dice, covered = np.random.default_rng(0), 0
    for _ in range(100):
        late = np.arange(2_000) >= 1_200
        gold = (dice.random(2_000) < np.where(late, 0.5, 0.85)).astype(int)
        judge = np.where(late, -1, np.where(dice.random(2_000) < 0.75, gold, 1 - gold))
        chances = np.where(late, 0.03, 0.08)
        drawn = dice.random(2_000) < chances
        unanswered, *by_level = (Lots.of(chances[judge == level]) for level in (-1, 0, 1))
        rates = weighted_audit.pass_rates(
            audit(gold, judge, chances).where(drawn), dict(enumerate(by_level)), unanswered
        )
        covered += rates["corrected_pass_rate"].low <= gold.mean() <= rates["corrected_pass_rate"].high
    assert covered >= 92


def test_with_even_chances_the_difference_in_kappa_is_the_labs():
    dice = np.random.default_rng(0)
    gold, chances = dice.integers(2, size=80), np.full(80, 0.1)
    a, b = (audit(gold, np.where(dice.random(80) < right, gold, 1 - gold), chances) for right in (0.7, 0.9))
    ours, labs = weighted_audit.kappa_difference(a, b, Lots.of(chances)), paired.difference(a, b)
    assert (ours.value, ours.low, ours.high) == pytest.approx((labs.value, labs.low, labs.high), abs=0.01)
