import re

import numpy as np
import pytest

from calibration.metrics.decisions import rules
from calibration.metrics.ratings import Ratings
from calibration.metrics.thresholds import Thresholds
from tests.servers import ROOT

DEFAULT = Thresholds()


@pytest.mark.parametrize(
    ("table", "scale", "outputs_per_image"),
    [([[28, 4, 2], [4, 28, 4], [2, 4, 31]], "ordinal", 1), ([[47, 6], [6, 48]], "binary", 2)],
)
def test_the_bound_keeps_a_margin_where_the_bootstrap_is_too_hopeful(table, scale, outputs_per_image):
    images = Ratings.of_table(table, scale)
    ratings = images.where(np.repeat(np.arange(len(images)), outputs_per_image))
    assert rules.lower_bound(ratings, DEFAULT.level) > DEFAULT.min_bound
    assert [rule.rule for rule in rules.quality(ratings, DEFAULT) if not rule.passed] == ["bound"]


def test_independent_yes_or_no_items_need_no_margin():
    ratings = Ratings.of_table([[47, 6], [6, 48]], "binary")
    (bound,) = [rule.value for rule in rules.quality(ratings, DEFAULT) if rule.rule == "bound"]
    assert bound == rules.lower_bound(ratings, DEFAULT.level)


def test_the_readme_gives_the_worst_share_of_false_passes_that_was_measured():
    table = (ROOT / "docs/performance.md").read_text("utf-8")
    shares = [float(share) for share in re.findall(r"^\| 0\.60, (?!no gate).*?\| ([\d.]+)% ±", table, re.MULTILINE)]
    (claim,) = re.findall(r"true kappa is 0\.60\s[^%]*?([\d.]+)%", (ROOT / "README.md").read_text("utf-8"))
    assert len(shares) >= 4
    assert float(claim) == max(shares)
