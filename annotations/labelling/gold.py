"""How people's labels become gold."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from annotations.models import Adjudication, Gold, Scale


class Ruling(NamedTuple):
    kind: str
    level: int | None


class GoldDecision(NamedTuple):
    state: str
    level: int | None
    votes: int
    complete: bool


_RULED = {
    Adjudication.Kind.VALUE.value: Gold.State.ADJUDICATED,
    Adjudication.Kind.EXCLUSION.value: Gold.State.EXCLUDED,
    Adjudication.Kind.REFERRAL.value: Gold.State.DISPUTED,
}


def decide(votes: Sequence[int | None], scale: str, overlap: int, ruling: Ruling | None = None) -> GoldDecision:
    """A vote of None is "cannot be judged"."""
    if ruling:
        return GoldDecision(_RULED[ruling.kind], ruling.level, len(votes), True)
    full = len(votes) >= overlap
    levels = [vote for vote in votes if vote is not None]
    level = _consensus(levels, scale) if len(levels) == len(votes) else None
    if level is None:
        state = Gold.State.DISPUTED if full else Gold.State.WAITING
    elif not full or len(votes) == 1:
        state = Gold.State.PROVISIONAL
    else:
        state = Gold.State.AGREED if len(set(levels)) == 1 else Gold.State.DERIVED
    return GoldDecision(state, level, len(votes), full)


def _consensus(levels: list[int], scale: str) -> int | None:
    """The median or commonest level, where there is only one. Two labels that differ have neither."""
    if scale == Scale.ORDINAL:
        ordered = sorted(levels)
        low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
        return low if low == high else None
    (level, count), *others = Counter(levels).most_common(2)
    return None if others and others[0][1] == count else level


def decide_fields(proposals: Sequence[Mapping[str, str]], overlap: int) -> tuple[dict[str, str], list[str]]:
    """The changes that most of those who checked the fields made, and the fields that need an adjudicator.

    Where fewer people than the overlap checked them, each change needs that second pair of eyes.
    """
    settled, disputed = {}, []
    for pointer in dict.fromkeys(pointer for changes in proposals for pointer in changes):
        value, count = Counter(changes.get(pointer) for changes in proposals).most_common(1)[0]
        if len(proposals) < overlap or 2 * count <= len(proposals):
            disputed.append(pointer)
        elif value is not None:
            settled[pointer] = value
    return settled, disputed
