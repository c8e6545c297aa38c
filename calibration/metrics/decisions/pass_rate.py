"""The share of production outputs that people would pass, from the judge's rate and a random audit.

An audit table has gold in rows and the judge in columns, each in the order fail, pass. Its counts may be
weighted, and add up to the number of items. They are divided by `deff` for the interval.
"""

from statistics import NormalDist

import numpy as np

from calibration.metrics import intervals
from calibration.metrics.figure import Figure
from calibration.metrics.tables import Array

NO_AUDITS = "no audited item has gold yet"


def stratified(table: Array, passes: int, items: int, deff: Array | float = 1.0) -> Figure:
    """How often people pass what the judge passed, and what it failed, weighted by how much it passes."""
    n, audited = round(table.sum()), table.sum(0)
    if not n or not items:
        return Figure.undefined(NO_AUDITS, n)
    weights = np.array([items - passes, passes]) / items
    for side, word in enumerate(["failed", "passed"]):
        if weights[side] and not audited[side]:
            return Figure.undefined(f"no item that the judge {word} has been audited yet", n)
    (no_0, no_1), (yes_0, yes_1) = table / deff
    rate, if_passed, if_failed = _draws((passes, items - passes), (yes_1, no_1), (yes_0, no_0))
    estimate = weights @ (table[1] / np.where(audited, audited, 1))
    return intervals.around(estimate, rate * if_passed + (1 - rate) * if_failed, n)


def rogan_gladen(table: Array, passes: int, items: int, deff: Array | float = 1.0) -> Figure:
    """Undoes the judge's sensitivity and specificity. It allows the true rate to have moved since the audit."""
    n, gold = round(table.sum()), table.sum(1)
    if not gold.all() or not items:
        return Figure.undefined("the audit needs items that people pass and items that they fail", n)
    specificity, sensitivity = table.diagonal() / gold
    if sensitivity + specificity <= 1:
        return Figure.undefined("the judge does no better than chance on the audit", n)

    def corrected(rate: Array | float, sensitivity: Array, specificity: Array) -> Array:
        return np.clip((rate + specificity - 1) / (sensitivity + specificity - 1), 0, 1)

    (no_0, no_1), (yes_0, yes_1) = table / deff
    draws = corrected(*_draws((passes, items - passes), (yes_1, yes_0), (no_0, no_1)))
    return intervals.around(float(corrected(passes / items, sensitivity, specificity)), draws, n)


def ppi_weight(table: Array, passes: float, unlabelled: int) -> float:
    """How far PPI++ leans on the judge. The variance of its labels is taken over all the items."""
    n = table.sum()
    pooled = (passes + table[:, 1].sum()) / (unlabelled + n)
    if not unlabelled or pooled in (0, 1):
        return 0.0
    covariance = table[1, 1] / n - table[1].sum() * table[:, 1].sum() / n**2
    return float(np.clip(covariance / ((1 + n / unlabelled) * pooled * (1 - pooled)), 0, 1))


def ppi(table: Array, passes: float, unlabelled: int, deff: float = 1.0) -> Figure:
    """PPI++ (Angelopoulos, Duchi and Zrnic, 2023). `passes` are counted on the items outside the audit."""
    n = round(table.sum())
    if not table.sum(1).all():
        return Figure.undefined("the audit needs items that people pass and items that they fail", n)
    weight, rate = ppi_weight(table, passes, unlabelled), passes / max(unlabelled, 1)
    residuals = np.array([[0, -weight], [1, 1 - weight]])
    mean = (table * residuals).sum() / n
    variance = deff * (table * (residuals - mean) ** 2).sum() / n**2 + weight**2 * rate * (1 - rate) / max(
        unlabelled, 1
    )
    estimate, margin = mean + weight * rate, NormalDist().inv_cdf(0.975) * variance**0.5
    value, low, high = np.clip([estimate, estimate - margin, estimate + margin], 0, 1).tolist()
    return Figure(value, low, high, n)


def _draws(*counts: tuple[float, float]) -> list[Array]:
    random = np.random.default_rng(intervals.SEED)
    return [random.beta(yes + 0.5, no + 0.5, intervals.DRAWS) for yes, no in counts]
