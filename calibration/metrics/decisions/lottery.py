"""The chance that a scored item is audited, under a share and a daily cap."""

DAYS_BACK = (1, 7)  # a day is expected to be as busy as the busier of these
RESERVE = 0.25


def chance(share: float, left: int, seen: int, expected: int) -> float:
    """`left` is what remains of the day's cap after `seen` items, on a day that should bring `expected` in all.

    What is left is spread over the items still to come, and a reserve of more in case the day is busier.
    """
    to_come = max(expected - seen, 0) + RESERVE * expected
    return min(share, max(left, 0) / max(to_come, 1))
