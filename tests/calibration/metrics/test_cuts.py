import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from calibration.metrics import cuts


def levels(found, score):
    return np.searchsorted(found, score, side="right")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(-20, 20), st.integers(0, 4)), min_size=1, max_size=60))
def test_cuts_rise_and_a_change_of_units_moves_no_level(pairs):
    score, gold = np.array(pairs).T
    found = cuts.search(score.astype(float), gold, 5)
    assert len(found) == 4
    assert (found[1:] >= found[:-1]).all()
    assert (levels(cuts.search(score * 4.0, gold, 5), score * 4.0) == levels(found, score)).all()


def test_a_judge_that_only_sits_too_high_is_put_right():
    gold = np.arange(100) % 5
    score = 6 + gold**2 / 4
    assert (levels(cuts.search(score, gold, 5), score) == gold).all()


def test_no_other_place_for_a_lone_cut_is_better():
    random = np.random.default_rng(0)
    gold = (random.random(400) < 0.2).astype(int)
    score = np.round(3 * gold + random.normal(0, 2, 400)).clip(-2, 5)
    best = max(cohen_kappa_score(gold, score >= place) for place in np.unique(score))
    assert cohen_kappa_score(gold, levels(cuts.search(score, gold, 2), score)) == best
