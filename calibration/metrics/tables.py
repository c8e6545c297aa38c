"""Statistics of a table of counts, with gold in rows and the judge in columns.

A stack of tables has the shape (K, K, ...). These functions give NaN where a statistic is undefined;
`agreement` turns that into a reason before it reaches anyone.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
UNORDERED = ("nominal", "preference")  # the scales on which no level is above another


def count(size: int, *levels: Array) -> Array:
    """The table of two or more raters' levels, over the whole declared scale."""
    shape = (size,) * len(levels)
    return np.bincount(np.ravel_multi_index(levels, shape), minlength=size ** len(levels)).reshape(shape)


def weights(size: int, *, ordinal: bool) -> Array:
    """What each disagreement costs: the squared distance on an ordinal scale, and otherwise 1."""
    distance = np.subtract.outer(np.arange(size), np.arange(size)).astype(float)
    return distance**2 if ordinal else np.sign(distance) ** 2


def kappa(table: Array, weights: Array) -> Array:
    rows, columns = table.sum(1), table.sum(0)
    observed = rows.sum(0) * np.tensordot(weights, table, 2)
    expected = (rows * np.tensordot(weights, columns, 1)).sum(0)
    with np.errstate(invalid="ignore", divide="ignore"):
        return 1 - observed / expected


def spearman(table: Array) -> Array:
    """The correlation of mid-ranks. The table need not be square."""
    rows, columns = table.sum(1), table.sum(0)
    u, v = (margin.cumsum(0) - margin / 2 - margin.sum(0) / 2 for margin in (rows, columns))
    spread = np.sqrt((rows * u * u).sum(0) * (columns * v * v).sum(0))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.clip((np.einsum("ij...,j...->i...", table, v) * u).sum(0) / spread, -1, 1)


def offset(table: Array) -> Array:
    """The mean of judge minus gold, in steps of the scale."""
    with np.errstate(invalid="ignore"):
        return _steps(table) / table.sum((0, 1))


def offset_at_worst(answers: Array, failures: Array) -> Array:
    """The offset farthest from zero that any answers in place of the failures could give. They are counted by gold."""
    levels, items = np.arange(len(answers)), answers.sum((0, 1)) + failures.sum(0)
    highest = _steps(answers) + np.tensordot(levels[::-1], failures, 1)
    lowest = _steps(answers) - np.tensordot(levels, failures, 1)
    with np.errstate(invalid="ignore"):
        return np.where(highest >= -lowest, highest, lowest) / items


def _steps(table: Array) -> Array:
    return np.tensordot(np.arange(len(table)), table.sum(0) - table.sum(1), 1)


def across_line(table: Array, pass_level: int) -> Array:
    """The 2×2 table of fail and pass."""
    return np.add.reduceat(np.add.reduceat(table, [0, pass_level], 0), [0, pass_level], 1)


def influence(table: Array, weights: Array) -> Array:
    """How far an item in each cell moves kappa, times the number of items: u / D."""
    shares = table / table.sum((0, 1))
    by_row, by_column = np.tensordot(weights, shares.sum(0), 1), np.tensordot(weights.T, shares.sum(1), 1)
    chance = (shares.sum(1) * by_row).sum(0)
    cost = weights.reshape(weights.shape + (1,) * (table.ndim - 2))
    with np.errstate(invalid="ignore", divide="ignore"):
        return ((1 - kappa(table, weights)) * (by_row[:, None] + by_column[None] - chance) - cost) / chance
