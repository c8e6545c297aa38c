"""Corrected rates of systems, and the differences between them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr

from benchmarks import systems_simulation as simulation
from calibration.metrics import intervals
from calibration.metrics.decisions import pass_rate, standings
from calibration.metrics.decisions.standings import Outcomes

NAN = float("nan")


def outcomes(judge, gold, groups=None, values=(0, 1)):
    groups = np.arange(len(gold)) if groups is None else np.array(groups)
    return Outcomes(np.array(judge, float), np.array(gold, float), groups, 1_000, np.array(values, float))


def width(figure):
    return figure.high - figure.low


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(intervals, "DRAWS", 1_000)


def test_a_corrected_rate_is_the_stratified_estimate_of_production():
    judge = [1] * 30 + [0] * 20 + [1] * 400 + [0] * 50
    gold = [1] * 24 + [0] * 6 + [1] * 5 + [0] * 15 + [NAN] * 450
    found, expected = (
        outcomes(judge, gold).corrected.figure,
        pass_rate.stratified(np.array([[15, 6], [5, 24]]), 430, 500),
    )
    assert found.value == pytest.approx(0.86 * 0.8 + 0.14 * 0.25)
    assert (found.low, found.high) == pytest.approx((expected.low, expected.high), abs=0.005)


def test_a_kind_of_verdict_that_nobody_labelled_could_go_either_way():
    found = outcomes([1] * 50 + [NAN] * 50, [1] * 30 + [NAN] * 70).corrected.figure
    assert found.low < 0.55
    assert found.high == 1


def test_copies_within_a_group_do_not_narrow_the_interval():
    judge, gold = [1, 1, 0, 0, 1] * 20, [1, 0, 0, 0, 1] * 8 + [NAN] * 60
    copied = outcomes(np.repeat(judge, 5), np.repeat(gold, 5), np.repeat(np.arange(100), 5))
    assert width(copied.corrected.figure) >= width(outcomes(judge, gold).corrected.figure)


def test_pairing_shows_a_gap_that_separate_groups_would_hide_and_more_comparisons_widen_it():
    worse, better = (outcomes([1] * 100, np.arange(100) < count) for count in (50, 60))
    paired = standings.difference(worse.corrected, better.corrected)
    apart = standings.difference(worse.corrected, replace(better, groups=better.groups + 100).corrected)
    assert apart.low < 0 < paired.low
    assert (apart.low, apart.high) == pytest.approx((-0.037, 0.232), abs=0.005)  # Newcombe's interval
    assert standings.difference(worse.corrected, better.corrected, among=190).low < 0


def test_the_rank_correlation_is_spearmans_with_ties():
    judge, people = [10, 20, 20, 35, 5], [12, 30, 8, 30, 9]
    systems = [outcomes(np.arange(40) < a, np.arange(40) < b) for a, b in zip(judge, people, strict=True)]
    assert standings.rank_correlation(systems).value == pytest.approx(spearmanr(judge, people).statistic)


ROWS = st.lists(st.tuples(*[st.sampled_from([0, 0.5, 1, NAN])] * 2, st.integers(0, 30)), min_size=1, max_size=70)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(ROWS, ROWS)
def test_a_difference_turns_round_with_its_systems_and_lies_in_its_interval(first, second):
    a, b = (outcomes(*zip(*rows, strict=True), values=(0, 0.5, 1)) for rows in (first, second))
    for name in ("raw", "people", "corrected"):
        there, back = (standings.difference(getattr(x, name), getattr(y, name), 3) for x, y in ((a, b), (b, a)))
        if there.value is not None:
            assert -1 <= there.low <= there.value <= there.high <= 1
            assert (there.low, there.high) == pytest.approx((-back.high, -back.low))


@pytest.mark.exhaustive
@pytest.mark.parametrize("criterion", ["follows", "natural"])
def test_corrected_intervals_cover_the_peoples_rate_on_public_data(shared, few_draws, criterion):
    found = simulation.on_real_data(simulation.imagenhub(shared / "data" / "imagenhub-editing", criterion), runs=40)
    assert found.raw <= 0.5
    assert found.corrected >= 0.93


@pytest.mark.exhaustive
def test_equal_systems_are_seldom_told_apart_though_the_judge_favours_one(few_draws):
    setting = simulation.SETTINGS["Five outputs to a group"]
    found = simulation.tally(setting.draw, setting.rates, runs=150)
    assert found.raw < 0.5
    assert found.corrected >= 0.92
    assert found.false <= 0.08
