"""The published and constructed cases for the gate, its intervals and the people's agreement."""

import numpy as np
import pytest

from calibration.metrics import tables
from calibration.metrics.decisions import rules
from calibration.metrics.raters import agreement, alpha
from calibration.metrics.ratings import FAILED, Ratings
from calibration.metrics.thresholds import Thresholds

DEFAULT = Thresholds()


def close(value):
    return None if value is None else pytest.approx(value, abs=1e-6)


def ratings_of(given):
    if "table" in given:
        size = len(given["table"])
        line = given["scale"].index(given["pass_at"]) if "pass_at" in given else None
        return Ratings.of_table(given["table"], "binary" if size == 2 else "ordinal", 1 if size == 2 else line)
    scale = given["scale"]
    gold, judge = (np.array([scale.index(v) if v in scale else FAILED for v in given[s]]) for s in ("gold", "judge"))
    return Ratings(gold, judge, np.arange(len(gold)), len(scale), "binary" if len(scale) == 2 else "ordinal")


def gwet_ac1(table):
    """Calibrant never shows AC1, which rewards a useless judge; this checks only that the table is the right one."""
    shares = (table.sum(0) + table.sum(1)) / 2 / table.sum()
    chance = (shares * (1 - shares)).sum() / (len(table) - 1)
    return (np.trace(table) / table.sum() - chance) / (1 - chance)


@pytest.mark.parametrize(
    "name",
    [
        "cohen_1960",
        "cohen_1968_weighted",
        "gwet_2008_paradox",
        "paradox_balanced",
        "paradox_skewed",
        "unused_middle_point",
        "out_of_scale_score",
        "both_constant",
        "always_pass_judge",
        "shifted_by_one",
        "shifted_by_one_narrow",
        "spearman_ties",
        "judge_non_answers",
    ],
)
def test_point_values(vector, name):
    given, expected, _ = vector(name)
    ratings = ratings_of(given)
    figures, table = agreement.measure(ratings), ratings.table
    influence = tables.influence(table, tables.weights(ratings.size, ordinal=False))
    found = {
        "kappa": figures.kappa_unweighted.value,
        "quadratic_kappa": figures.kappa.value,
        "linear_kappa": tables.kappa(table, np.sqrt(ratings.weights)),
        "custom_weighted_kappa": tables.kappa(table, np.array(given.get("disagreement_weights", ratings.weights))),
        "asymptotic_se": np.sqrt((table * influence**2).sum()) / table.sum(),
        "spearman": figures.spearman.value,
        "agreement": figures.exact_agreement.value,
        "ac1": gwet_ac1(table),
        "mean_signed_error": figures.offset.value,
        "answer_rate": figures.answer_rate.value,
        "non_answers": (~ratings.answered).sum(),
        "judge_after_worst_case": (ratings.scored + 1).tolist(),
        "verdict": rules.decide(ratings, DEFAULT),
    }
    assert {key: found[key] for key in expected} == {key: close(value) for key, value in expected.items()}


@pytest.mark.parametrize(
    "name",
    [
        "gate_perfect",
        "gate_perfect_too_few_minority",
        "gate_point_passes_bound_fails",
        "gate_promote",
        "gate_point_exactly_target",
        "gate_bound_passes_point_fails",
        "gate_skewed_promote",
        "gate_ordinal_promote",
        "gate_ordinal_shifted",
    ],
)
def test_the_gate(vector, name):
    given, expected, tolerance = vector(name)
    ratings = ratings_of(given)
    figures = agreement.measure(ratings)
    assert rules.decide(ratings, DEFAULT) == expected["verdict"]
    assert figures.kappa.value == close(expected["kappa"])
    assert figures.offset.value == close(expected["mean_signed_error"])
    assert ratings.minority == expected["minority"]
    assert rules.lower_bound(ratings, DEFAULT.level) == pytest.approx(expected["lower_bound"], abs=tolerance)
    assert [figures.kappa.low, figures.kappa.high] == pytest.approx(expected["interval_95"], abs=tolerance)


def test_a_judge_that_is_blind_to_failures(vector, monkeypatch):
    """This vector's bound, alone of all, comes from a prior of ten items (2/K a cell). The method's prior is two."""
    given, expected, tolerance = vector("gate_ordinal_blind_to_failures")
    ratings = ratings_of(given)
    figures = agreement.measure(ratings)
    assert rules.decide(ratings, DEFAULT) == expected["verdict"]
    assert (figures.kappa.value, figures.offset.value) == close((expected["kappa"], expected["mean_signed_error"]))
    assert (ratings.minority, figures.true_negative_rate.value) == (expected["minority"], expected["failures_caught"])
    assert rules.lower_bound(ratings, DEFAULT.level) == pytest.approx(0.788, abs=tolerance)
    monkeypatch.setattr("calibration.metrics.intervals.PRIOR_ITEMS", 10)
    assert rules.lower_bound(ratings, DEFAULT.level) == pytest.approx(expected["lower_bound"], abs=tolerance)


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("gate_point_passes_bound_fails", "bound"),
        ("gate_bound_passes_point_fails", "kappa"),
        ("gate_ordinal_shifted", "offset"),
        ("gate_ordinal_blind_to_failures", "line_fails"),
    ],
)
def test_each_trap_fails_on_its_own_rule(vector, name, broken):
    found = rules.quality(ratings_of(vector(name)[0]), DEFAULT)
    assert [rule.rule for rule in found if not rule.passed] == [broken]


def test_five_copies_of_an_output_count_as_one(vector):
    given, expected, tolerance = vector("five_copies_per_image")
    images = Ratings.of_table(given["table_of_images"], "binary", 1)
    ratings = images.where(np.repeat(np.arange(len(images)), given["identical_outputs_per_image"]))
    assert ratings.design_effect() == close(expected["design_effect"])
    assert rules.lower_bound(ratings, DEFAULT.level) == pytest.approx(expected["lower_bound"], abs=tolerance)
    assert rules.decide(ratings, DEFAULT) == expected["verdict"]


def alpha_of(votes, weights):
    return alpha.alpha(np.array(votes), weights, np.arange(len(votes))).value


def votes_of(raters, levels):
    return np.array([[item.count(level) for level in levels] for item in zip(*raters, strict=True)])


def test_fleiss_1971(vector):
    given, expected, _ = vector("fleiss_1971")
    votes = np.array(given["counts_item_by_category"])
    found = alpha_of(votes, tables.weights(5, ordinal=False))
    assert found == close(expected["alpha_nominal"])
    assert 1 - (1 - found) * votes.sum() / (votes.sum() - 1) == close(expected["fleiss_kappa"])


def test_krippendorff_2011(vector):
    given, expected, _ = vector("krippendorff_2011")
    values = np.arange(1, 6)
    votes = votes_of(given["ratings_rater_by_item"], values)
    totals = votes[votes.sum(1) > 1].sum(0)
    ranks = totals.cumsum() - totals / 2
    distances = {
        "alpha_nominal": tables.weights(5, ordinal=False),
        "alpha_interval": tables.weights(5, ordinal=True),
        "alpha_ordinal": np.subtract.outer(ranks, ranks) ** 2,
        "alpha_ratio": (np.subtract.outer(values, values) / np.add.outer(values, values)) ** 2,
    }
    assert {name: alpha_of(votes, weights) for name, weights in distances.items()} == close(expected)


@pytest.mark.parametrize("order", ["", "_swapped"])
def test_rotating_pairs(vector, order):
    given, expected, _ = vector("rotating_pairs")
    votes = votes_of([given[f"first{order}"], given[f"second{order}"]], [0, 1])
    assert alpha_of(votes, tables.weights(2, ordinal=False)) == close(expected["alpha_nominal_either_order"])
