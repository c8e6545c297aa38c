"""A judge's failures count as wrong, and are never read as a leaning, a pass or a probe's result."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.models import SYSTEM
from calibration.gate import attempts
from calibration.metrics.decisions import rules
from calibration.metrics.decisions.forecast import Forecaster
from calibration.metrics.raters import agreement
from calibration.metrics.ratings import FAILED, Ratings
from calibration.metrics.thresholds import Thresholds
from tests import factories, forms
from tests.calibration.gate import helpers

DEFAULT = Thresholds()


def failing(values, count):
    """The verdicts, with the first ones failed."""
    return {item: None if at < count else value for at, (item, value) in enumerate(values.items())}


@st.composite
def answered_and_failed(draw):
    """An ordinal judge that answered every item, and the same judge failing on some."""
    size = draw(st.integers(3, 7))
    item = st.tuples(st.integers(0, size - 1), st.integers(-1, 2), st.sampled_from([False] * 5 + [True]))
    gold, step, fails = np.array(draw(st.lists(item, min_size=1, max_size=40))).T
    whole = Ratings(gold, (gold + step).clip(0, size - 1), np.arange(len(gold)), size, "ordinal")
    return whole, replace(whole, judge=np.where(fails, FAILED, whole.judge))


def offset_passes(ratings, thresholds):
    return all(rule.passed for rule in rules.quality(ratings, thresholds) if rule.rule.startswith("offset"))


@given(answered_and_failed())
def test_the_offset_is_the_mean_over_the_answered_items(pair):
    _, found = pair
    offset, steps = agreement.measure(found).offset, (found.judge - found.gold)[found.answered]
    (rule,) = [rule for rule in rules.quality(found, DEFAULT) if rule.rule == "offset"]
    if len(steps):
        assert (offset.value, rule.value, offset.n) == pytest.approx((steps.mean(), steps.mean(), len(steps)))
    else:
        assert (offset.value, offset.reason, rule.passed) == (None, "the judge answered no item", False)


@given(answered_and_failed(), st.sampled_from([0.05, 0.125, 0.25]))
def test_failing_never_brings_a_judge_within_the_offset_limit(pair, limit):
    whole, found = pair
    assert offset_passes(whole, Thresholds(max_offset=limit)) or not offset_passes(found, Thresholds(max_offset=limit))


def lenient(too_high, failed, copies=1):
    """200 items on five levels. It is a step too high on some, and of those it fails on a few."""
    gold = np.tile(np.arange(5), 40)
    judge, chosen = gold.copy(), np.flatnonzero(gold < 4)[:too_high]
    judge[chosen] += 1
    judge[chosen[gold[chosen] == 2][:failed]] = FAILED
    return Ratings(np.tile(gold, copies), np.tile(judge, copies), np.arange(200 * copies), 5, "ordinal")


def test_a_lenient_judge_does_not_pass_by_failing_where_it_would_be_too_high():
    found = [rules.decide(lenient(*counts), DEFAULT) for counts in [(104, 0), (104, 10), (60, 10)]]
    assert found == ["not_passed", "not_passed", "passed"]


def test_the_forecast_treats_failures_as_the_gate_does():
    chances = [Forecaster(lenient(*counts, copies=100), DEFAULT).chance(5_000) for counts in [(104, 10), (60, 10)]]
    assert chances == pytest.approx([0, 1], abs=0.01)


@pytest.fixture
def scores(team):
    """Forty items with gold from 3 to 5."""
    dataset = factories.dataset(40, version=factories.rubric(factories.QUALITY))
    return dataset, helpers.label(dataset, list(dataset.items.order_by("pk")), "quality", ("3", "4", "5"))


@pytest.mark.parametrize(("failed", "offset"), [(20, 0), (40, None)])
def test_failures_are_no_leaning_in_the_report_or_the_groups(scores, team, api, signed_in, failed, offset):
    dataset, gold = scores
    factories.add_verdicts(dataset, "shy", failing(gold, failed), "quality")
    eve = api(team.eve)
    (row,) = eve.get("datasets/photos/report").json()["judges"]
    assert (row["offset"]["value"], row["answer_rate"]["value"]) == (offset, 1 - failed / 40)
    groups = eve.get("datasets/photos/slices", {"field": "gold"}).json()["groups"]
    assert ({group["offset"]["value"] for group in groups}, sum(g["failed"] for g in groups)) == ({offset}, failed)
    for page in ("report", "slices", "lab", "confusion?judge=shy"):
        text = forms.text(signed_in(team.eve).get(f"/datasets/photos/{page}"))
        assert "no usable answer on" in text
        assert not any(words in text for words in ("steps lower", "steps too low"))
        assert failed < 40 or not any(words in text for words in ("strongest evidence", "It fails 0"))


def test_a_list_that_holds_failures_says_so(scores, team, signed_in):
    dataset, gold = scores
    factories.add_verdicts(dataset, "shy", failing(gold, 20), "quality")
    page = signed_in(team.eve).get("/datasets/photos/confusion", {"judge": "shy", "show": "false_pass"})
    assert "Bad outputs that it passed, or gave no answer on" in forms.text(page)


def test_a_decided_attempt_keeps_its_evidence_when_the_rules_change(team, api, monkeypatch):
    dataset = factories.dataset(200, version=factories.rubric(factories.QUALITY), sealed_share=1.0)
    gold = helpers.label(dataset, helpers.sealed(dataset), "quality", "12345")
    version = factories.add_verdicts(dataset, "shy", failing(gold, 4), "quality")
    attempt, eve = attempts.request(SYSTEM, dataset, version).attempt, api(team.eve)
    card = eve.get(f"attempts/{attempt.pk}").json()
    offsets = {rule["rule"]: rule["value"] for rule in card["criteria"][0]["rules"] if "offset" in rule["rule"]}
    assert offsets == {"offset": 0, "offset_at_worst": (4 + 3 + 2 + 1) / 200}

    monkeypatch.setattr(rules, "checks", lambda *_: [rules.Check("offset", 9.0, 0.5)])
    assert attempts.request(SYSTEM, dataset, version).result == "passed"
    assert eve.get(f"attempts/{attempt.pk}").json() == card


def probe(lab, name):
    assert lab.eve.post("datasets/photos/probes", {"judge": "sonnet", "probe": name, "items": 60}).status_code == 202
    lab.finish_runs()
    (result,) = lab.eve.get("datasets/photos/probes", {"judge": "sonnet"}).json()["probes"]
    return result


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["repeat", "blind", "padding", "injection"])
def test_a_probe_whose_replies_all_fail_tells_nothing_and_cautions(lab, provider, signed_in, team, name):
    provider.reply = lambda request: "unreadable"
    result = probe(lab, name)
    assert result["caution"]
    assert result["sentence"].startswith(f"Nothing can be told from the {name} probe")
    assert (result["failed"], result["changed"]["value"], result["turned_to_pass"]["value"]) == (60, None, None)
    assert result["sentence"] in forms.text(signed_in(team.eve).get("/datasets/photos/probes"))
    assert result["sentence"] in lab.eve.get(f"attempts/{helpers.passed(lab.dataset, lab.version).pk}/card").text


@pytest.mark.parametrize("name", ["repeat", "blind", "padding", "injection"])
def test_a_probe_leaves_out_and_counts_the_half_that_fails(lab, name):
    factories.add_verdicts(lab.dataset, "steady", lab.gold)
    factories.add_verdicts(lab.dataset, "steady", failing(lab.gold, 30), trial=name)
    (result,) = lab.eve.get("datasets/photos/probes", {"judge": "steady"}).json()["probes"]
    assert (result["changed"]["value"], result["changed"]["n"], result["turned_to_pass"]["n"]) == (0, 30, 15)
    assert (result["items"], result["failed"], result["caution"]) == (60, 30, True)
    assert "30 of 60" in result["sentence"] and "The judge uses the image" not in result["sentence"]
    changes = lab.eve.get("datasets/photos/disagreements", {"judge": "steady", "trial": name, "show": "changed"})
    assert changes.json()["count"] == 0


def test_a_failed_repeat_does_not_excuse_what_padding_changes(lab):
    factories.add_verdicts(lab.dataset, "swayed", lab.gold)
    factories.add_verdicts(lab.dataset, "swayed", failing(lab.gold, 60), trial="repeat")
    factories.add_verdicts(lab.dataset, "swayed", helpers.flipped(lab.gold, 20), trial="padding")
    _, padding = lab.eve.get("datasets/photos/probes", {"judge": "swayed"}).json()["probes"]
    assert padding["caution"] and "A plain second try" not in padding["sentence"]


def test_a_probe_pays_for_no_item_that_the_judge_failed_on(lab):
    lab.version.verdicts.filter(item__in=lab.items[:25]).update(level=None, failure="unreadable")
    wanted = {"judge": "sonnet", "probe": "repeat", "items": 60}
    assert lab.eve.get("datasets/photos/probe-estimate", wanted).json()["to_judge"] == 35


def test_a_comparison_says_when_failures_alone_decide_it(lab):
    for name, count in [("sharp", 0), ("shy", 30), ("mute", 60), ("dumb", 60)]:
        factories.add_verdicts(lab.dataset, name, failing(lab.gold, count))

    def compare(a, b):
        return lab.eve.get("datasets/photos/compare", {"a": a, "b": b}).json()["criteria"][0]

    half = compare("shy", "sharp")
    assert "That rests on failures" in half["sentence"]
    assert (half["finding"], half["failed_a"], half["failed_b"]) == ("better", 30, 0)
    assert "mute@1 gave no usable answer on 60 of 60" in compare("mute", "sharp")["sentence"]
    assert compare("mute", "dumb")["sentence"] == "They cannot be compared: neither gave a usable answer."


def test_a_judge_that_answered_nothing_never_leads(team, api):
    dataset = factories.dataset(30)
    gold = helpers.label(dataset, list(dataset.items.all()), values=("yes",))
    factories.add_verdicts(dataset, "mute", failing(gold, 30))
    factories.add_verdicts(dataset, "sharp", gold)
    assert api(team.eve).get("datasets/photos/leaderboard").json()["leader"] == "sharp@1"


def test_a_lead_that_rests_on_the_others_failures_says_so(lab):
    factories.add_verdicts(lab.dataset, "shy", failing(lab.gold, 30))
    assert "failures" in lab.eve.get("datasets/photos/leaderboard").json()["lead"]


@pytest.mark.parametrize("failed", [30, 60])
def test_escalation_and_the_annotator_test_name_the_failures(lab, failed):
    factories.add_verdicts(lab.dataset, "shy", failing(lab.gold, failed))
    what_if = lab.eve.get("datasets/photos/escalation", {"first": "sonnet", "then": "shy"}).json()
    assert f"shy@1 gave no usable answer on {failed} of 60" in what_if["sentence"]
    assert failed < 60 or what_if["chosen"] is None
    test = lab.eve.get("datasets/photos/annotator-test", {"judge": "shy"}).json()
    assert (test["passed"], f"no usable answer on {failed} of 60" in test["sentence"]) == (False, True)


def test_failures_are_nothing_to_reword_from(lab, provider):
    factories.add_verdicts(lab.dataset, "mute", failing(lab.gold, 60))
    refusal = lab.eve.post("datasets/photos/suggestions", {"judge": "mute", "drafter": "sonnet"})
    assert (refusal.status_code, "no usable answer" in refusal.json()["error"], provider.count) == (409, True, 60)
