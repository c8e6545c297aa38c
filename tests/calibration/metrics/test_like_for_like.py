"""The two kappas on single labels, against scikit-learn on the pairs written out."""

from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from calibration.metrics import tables
from calibration.metrics.raters import like_for_like
from calibration.metrics.ratings import FAILED, Ratings


def world(seed, items=60, size=4, most=4):
    """Each item's one to `most` labels, and the judge's level."""
    random = np.random.default_rng(seed)
    truth = random.integers(size, size=items)

    def seen(level, times):
        return np.clip(level + random.normal(0, 0.7, times).round(), 0, size - 1).astype(int)

    return [seen(level, random.integers(1, most + 1)) for level in truth], seen(truth, items)


def figures(labels, judge, pictures, size, scale):
    at = np.repeat(np.arange(len(labels)), [len(own) for own in labels])
    pairs = Ratings(np.concatenate(labels), judge[at], pictures[at], size, scale)
    votes = np.array([np.bincount(own, minlength=size) for own in labels])
    weights = tables.weights(size, ordinal=scale == "ordinal")
    return like_for_like.vs_people(pairs, len(labels)), like_for_like.between(votes, weights, pictures)


def written_out(labels, judge, size, scale):
    with_judge = [(label, said) for own, said in zip(labels, judge, strict=True) for label in own]
    with_person = [pair for own in labels for pair in permutations(own, 2)]
    options = {"labels": range(size), "weights": "quadratic" if scale == "ordinal" else None}
    return [cohen_kappa_score(*zip(*pairs, strict=True), **options) for pairs in (with_judge, with_person)]


@pytest.mark.parametrize(("size", "scale"), [(2, "binary"), (4, "nominal"), (7, "ordinal")])
@pytest.mark.parametrize("seed", range(8))
def test_each_is_kappa_on_its_pairs(seed, size, scale):
    labels, judge = world(seed, size=size)
    found = figures(labels, judge, np.arange(60) // 3 * 5, size, scale)
    assert [one.value for one in found] == pytest.approx(written_out(labels, judge, size, scale))
    assert [one.n for one in found] == [60, sum(len(own) > 1 for own in labels)]


def test_the_interval_is_that_of_groups_drawn_one_by_one():
    labels, judge = world(0)
    random, groups = np.random.default_rng(1), np.arange(60).reshape(20, 3)
    picks = (groups[random.integers(20, size=20)].ravel() for _ in range(300))
    drawn = [written_out([labels[at] for at in picked], judge[picked], 4, "ordinal") for picked in picks]
    found = figures(labels, judge, np.arange(60) // 3, 4, "ordinal")
    ends = np.array([[one.low for one in found], [one.high for one in found]])
    assert ends == pytest.approx(np.quantile(drawn, [0.025, 0.975], axis=0), abs=0.03)


@pytest.mark.parametrize("items", [80, 1_500])
def test_copies_within_a_group_add_no_certainty(items):
    labels, judge = world(2, items)
    once = figures(labels, judge, np.arange(items), 4, "ordinal")
    copied = figures(labels * 4, np.tile(judge, 4), np.tile(np.arange(items), 4), 4, "ordinal")
    for one, other in zip(once, copied, strict=True):
        assert (other.value, other.low, other.high) == pytest.approx((one.value, one.low, one.high))


def test_a_failure_counts_as_wrong_against_each_person():
    labels = [np.array([level, level]) for level in (0, 1, 0, 1)]
    failing = figures(labels, np.array([0, 1, 0, FAILED]), np.arange(4), 2, "binary")[0]
    assert failing.value == pytest.approx(written_out(labels, [0, 1, 0, 0], 2, "binary")[0])


def test_what_cannot_be_told_has_a_reason():
    same, lone, mixed = [np.array([1, 1])] * 3, [np.array([0]), np.array([1])], [np.array([0, 1])] * 2
    assert {one.value for one in figures(same, np.ones(3, int), np.arange(3), 2, "binary")} == {None}
    assert figures(lone, np.arange(2), np.arange(2), 2, "binary")[1].reason == "no item has two blind labels"
    assert all("one picture" in one.reason for one in figures(mixed, np.arange(2), np.zeros(2, int), 2, "binary"))
