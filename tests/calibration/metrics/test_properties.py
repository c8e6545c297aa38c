"""The statistics against scikit-learn, SciPy and their definitions, on tables that Hypothesis makes up."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score, recall_score

from calibration.metrics import intervals, tables
from calibration.metrics.decisions import rules
from calibration.metrics.decisions.forecast import Forecaster, approximate_bound
from calibration.metrics.raters import agreement, alpha
from calibration.metrics.ratings import FAILED, Ratings
from calibration.metrics.thresholds import Thresholds

pytestmark = pytest.mark.filterwarnings("ignore")
DEFAULT = Thresholds()


@st.composite
def ratings(draw, lowest=0):
    size = draw(st.integers(2, 7))
    scale = draw(st.sampled_from(["ordinal", "nominal", *["binary"] * (size == 2)]))
    item = st.tuples(st.integers(0, size - 1), st.integers(lowest, size - 1), st.integers(0, 30))
    gold, judge, pictures = np.array(draw(st.lists(item, min_size=1, max_size=40))).T
    return Ratings(gold, judge, pictures, size, scale, None if scale == "nominal" else draw(st.integers(1, size - 1)))


def same(figure, expected):
    return figure.value is None and figure.reason if np.isnan(expected) else figure.value == pytest.approx(expected)


@given(ratings())
def test_point_values_match_the_libraries(found):
    figures, pair, labels = agreement.measure(found), (found.gold, found.judge), range(found.size)
    weights = "quadratic" if found.ordinal else None
    assert same(figures.kappa, cohen_kappa_score(*pair, labels=labels, weights=weights))
    assert same(figures.kappa_unweighted, cohen_kappa_score(*pair, labels=labels))
    if found.scale == "nominal":
        assert figures.spearman.reason == agreement.NO_ORDER
        return
    assert same(figures.spearman, stats.spearmanr(*pair).statistic)
    assert same(figures.offset, np.mean(found.judge - found.gold))
    sides = [(side >= found.pass_level).astype(int) for side in pair]
    assert same(figures.true_positive_rate, recall_score(*sides, pos_label=1, zero_division=np.nan))
    assert same(figures.true_negative_rate, recall_score(*sides, pos_label=0, zero_division=np.nan))


@given(st.lists(st.tuples(st.sampled_from([0, 0.5, 1 / 3, 2, 7.5]), st.integers(0, 5)), min_size=1))
def test_spearman_against_a_mean_matches_scipy(pairs):
    assert same(agreement.rank_correlation(*np.array(pairs).T), stats.spearmanr(*np.array(pairs).T).statistic)


@given(ratings(lowest=FAILED), st.randoms())
def test_every_figure_is_defined_or_has_a_reason_whatever_the_order(found, random):
    figures = agreement.measure(found).as_json()
    json.dumps(figures, allow_nan=False)
    for figure in figures.values():
        assert figure["reason"] if figure["value"] is None else figure["low"] <= figure["value"] <= figure["high"]
    shuffled = agreement.measure(found.where(np.array(random.sample(range(len(found)), len(found))))).as_json()
    assert shuffled["kappa"] == pytest.approx(figures["kappa"])


@given(ratings(lowest=FAILED))
def test_a_failure_is_never_right_and_never_leaves_the_sample(found):
    failed = found.judge == FAILED
    assert found.table.sum() == len(found)
    cost = found.weights[found.gold, found.scored]
    assert np.array_equal(cost[failed], found.weights[found.gold].max(1)[failed])
    assert np.array_equal(found.scored[~failed], found.judge[~failed])


def test_a_nominal_failure_takes_the_commonest_other_gold_class():
    found = Ratings(np.array([2, 2, 2, 1, 1, 0]), np.full(6, FAILED), np.arange(6), 3, "nominal")
    assert found.scored.tolist() == [1, 1, 1, 2, 2, 2]


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=4), min_size=2, max_size=15), st.booleans())
def test_alpha_matches_its_definition(items, ordinal):
    weights = tables.weights(4, ordinal=ordinal)
    paired = [item for item in items if len(item) > 1]
    values = [value for item in paired for value in item]
    expected = sum(weights[pair] for pair in itertools.permutations(values, 2)) / max(len(values) - 1, 1)
    observed = sum(weights[pair] / (len(item) - 1) for item in paired for pair in itertools.permutations(item, 2))
    found = alpha.alpha(np.array([np.bincount(item, minlength=4) for item in items]), weights, np.arange(len(items)))
    assert same(found, 1 - observed / expected if expected and len(paired) > 1 else np.nan)


def test_the_shortcut_for_large_tables_draws_what_a_gamma_for_each_cell_does():
    table = np.diag(np.full(11, 4.0)) + np.eye(11, k=1)
    weights = tables.weights(11, ordinal=True)
    plain = np.random.default_rng(1).standard_gamma(table[..., None] + 2 / 121, (11, 11, 20_000))
    quick = intervals.bootstrap(table, lambda stack: tables.kappa(stack, weights))
    assert stats.ks_2samp(quick, tables.kappa(plain, weights)).pvalue > 0.01


def test_alpha_on_many_pictures_keeps_its_width(monkeypatch):
    random = np.random.default_rng(0)
    first = random.random(3000) < 0.6
    yes = first.astype(int) + (first ^ (random.random(3000) < 0.1))
    given = (np.stack([2 - yes, yes], 1), tables.weights(2, ordinal=False), np.arange(3000))
    blocks = alpha.alpha(*given)
    monkeypatch.setattr(intervals, "MOST_UNITS", 3000)
    whole = alpha.alpha(*given)
    assert (blocks.low, blocks.high) == pytest.approx((whole.low, whole.high), abs=0.003)


@pytest.mark.parametrize("table", [[[43, 7], [7, 43]], [[22, 6], [6, 166]], [[30, 8, 2], [7, 30, 8], [2, 6, 27]]])
def test_the_forecasts_bound_is_near_the_gates(table):
    found = Ratings.of_table(table, "ordinal")
    near = approximate_bound(found.table[..., None].astype(float), found.weights, DEFAULT)[0]
    assert near == pytest.approx(rules.lower_bound(found, DEFAULT.level), abs=0.012)


@pytest.mark.parametrize(("prevalence", "items", "power"), [(0.5, 100, 0.70), (0.5, 200, 0.96), (0.85, 200, 0.68)])
def test_a_judge_known_to_be_080_is_forecast_the_gates_power(prevalence, items, power):
    wrong = 0.2 * prevalence * (1 - prevalence)
    table = np.array([[1 - prevalence - wrong, wrong], [wrong, prevalence - wrong]]) * 100_000
    forecaster = Forecaster(Ratings.of_table(table.round().astype(int), "binary", 1), DEFAULT)
    assert forecaster.chance(items) == pytest.approx(power, abs=0.04)
    assert forecaster.chance(99) == 0
