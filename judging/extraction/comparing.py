"""Pairs an output's fields with its reference's, and says how each came out."""

from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from judging.extraction import documents, field_rules
from judging.extraction.settings import CheckSettings
from judging.extraction.values import matching
from judging.extraction.values.matching import Match

CORRECT, WRONG, MISSING, EXTRA = OUTCOMES = ("correct", "wrong", "missing", "extra")
# Past this many comparisons, the entries of two lists that are not identical are paired in order.
MAX_COMPARISONS = 200_000


class Compared(NamedTuple):
    name: str
    path: str
    outcome: str
    value: str | None
    expected: str | None
    match: Match | None = None


def compare(output: Any, reference: Any, settings: CheckSettings, name: str = "", path: str = "") -> Iterator[Compared]:
    field = settings.of(name)
    if field.ignore:
        return
    if isinstance(output, dict) and isinstance(reference, dict):
        for key in reference | output:
            below = documents.join(name, key), documents.join(path, key)
            yield from compare(output.get(key), reference.get(key), settings, *below)
    elif isinstance(output, list) or isinstance(reference, list):
        ours, theirs = _entries(output), _entries(reference)
        for at, wanted in _pair(ours, theirs, settings, f"{name}[]"):
            pair = None if at is None else ours[at], None if wanted is None else theirs[wanted]
            yield from compare(*pair, settings, f"{name}[]", f"{path}[{wanted if at is None else at}]")
    elif _is_value(output) and _is_value(reference):
        match = matching.match(output, reference, field, settings, name)
        right = match in (Match.SAME, Match.WITHIN_TOLERANCE) and not field_rules.breach(output, field, settings)
        yield Compared(
            name, path, CORRECT if right else WRONG, matching.as_text(output), matching.as_text(reference), match
        )
    else:
        for leaf in documents.leaves(reference, settings, name, path):
            yield Compared(leaf.name, leaf.path, MISSING, None, matching.as_text(leaf.value))
        for leaf in () if settings.ignore_extra else documents.leaves(output, settings, name, path):
            yield Compared(leaf.name, leaf.path, EXTRA, matching.as_text(leaf.value), None)


def _is_value(value: Any) -> bool:
    return not isinstance(value, dict) and not documents.is_empty(value)


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if documents.is_empty(value) else [value]


def _pair(ours: list[Any], theirs: list[Any], settings: CheckSettings, name: str) -> list[tuple[Any, Any]]:
    """Positions in the output's list and the reference's, with None for an entry that has no partner."""
    in_order = dict(zip(range(len(ours)), range(len(theirs)), strict=False))
    partner = in_order if settings.ordered_lists else _best_fit(ours, theirs, settings, name)
    unpaired = sorted(set(range(len(theirs))) - set(partner.values()))
    return [(at, partner.get(at)) for at in range(len(ours))] + [(None, at) for at in unpaired]


def _best_fit(ours: list[Any], theirs: list[Any], settings: CheckSettings, name: str) -> dict[int, int]:
    """Identical entries pair first, and the rest so that the most fields are correct."""
    waiting: dict[str, deque[int]] = defaultdict(deque)
    for at, entry in enumerate(theirs):
        waiting[repr(entry)].append(at)
    partner = {at: same.popleft() for at, entry in enumerate(ours) if (same := waiting.get(repr(entry)))}
    rows = [at for at in range(len(ours)) if at not in partner]
    columns = sorted(at for same in waiting.values() for at in same)
    size = sum(1 for at in rows for _ in documents.leaves(ours[at], settings, name))
    if len(rows) * len(columns) <= 1 or size * len(columns) > MAX_COMPARISONS:
        return partner | dict(zip(rows, columns, strict=False))

    from scipy.optimize import linear_sum_assignment

    fits = [[_fit(ours[row], theirs[column], settings, name) for column in columns] for row in rows]
    chosen = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return partner | {rows[row]: columns[column] for row, column in chosen}


def _fit(entry: Any, wanted: Any, settings: CheckSettings, name: str) -> float:
    """The correct fields, where an exact match breaks a tie with one by tolerance."""
    fields = compare(entry, wanted, settings, name)
    return sum(1 + 1e-6 * (field.match is Match.SAME) for field in fields if field.outcome == CORRECT)
