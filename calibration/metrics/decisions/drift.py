"""Evidence that a judge disagrees with people more often than it did at the gate. It may be looked at any time."""

from collections.abc import Iterable

RATIOS = (1.5, 2, 4)
THRESHOLD = 20
_HORIZON = 1_000
_CEILING = 1e100  # a long run of disagreements would overflow


def baseline(disagreements: int, items: int) -> float:
    """The one-sided 95% Clopper-Pearson upper bound on the sealed split's rate of disagreement."""
    from scipy.special import betaincinv

    return 1.0 if disagreements == items else float(betaincinv(disagreements + 1, items - disagreements, 0.95))


def evidence(disagreements: Iterable[bool], p0: float) -> list[float]:
    """The evidence after each audited item: a mixture over the time and the size of a rise above `p0`."""
    capitals, path = [0.0] * len(RATIOS), []
    for t, disagreed in enumerate(disagreements, 1):
        stake = _HORIZON / ((t + _HORIZON - 1) * (t + _HORIZON))
        capitals = [
            min(_CEILING, (capital + stake) * ratio**disagreed / (1 + p0 * (ratio - 1)))
            for capital, ratio in zip(capitals, RATIOS, strict=True)
        ]
        path.append(sum(capitals) / len(RATIOS))
    return path


def first_alarm(path: Iterable[float]) -> int | None:
    """How many items it took for the evidence to reach the threshold."""
    return next((t for t, value in enumerate(path, 1) if value >= THRESHOLD), None)
