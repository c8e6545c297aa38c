"""Compares the systems whose outputs a file holds, with one another and with a saved report."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from pydantic import BaseModel

from annotations.core.errors import BadInput
from annotations.models import Item, item_fields
from annotations.models.item_fields import Use
from annotations.review import slices
from calibration.live_judge import Doubt
from calibration.metrics.decisions import rates
from calibration.scoring import admission
from calibration.scoring.responses import BatchResult, Verdict

EVERYTHING = "all"
ALL_PAIRS_UP_TO = 6  # with more groups, each is compared with the best
ITEM_FIELDS = item_fields.texts(Use.INPUT, Use.REFERENCE)


class Entry(BaseModel):
    """One item of a report. `input` is a hash of what the system was given."""

    id: str
    group: str
    input: str
    picture: str
    verdicts: list[Verdict]
    error: str | None = None
    code: str | None = None


class Saved(BaseModel):
    """What is read of a saved report."""

    judge: str
    by: str | None
    verdicts: list[Entry]


def groups_of(items: Sequence[Item], by: str | None) -> list[str]:
    """Each item's system. A field that cannot divide them is refused here, before anything is paid."""
    if by is None:
        return [EVERYTHING] * len(items)
    found = [(getattr(one, by) or slices.NOT_GIVEN) if by in ITEM_FIELDS else slices.name_of(one, by) for one in items]
    if set(found) == {slices.NOT_GIVEN}:
        known = sorted({f"metadata.{name}" for item in items for name in item.metadata})
        raise BadInput(f"No item has the field {by!r}. The file has {', '.join(known[:20]) or 'no metadata'}.")
    slices.check_few(set(found), by)
    return found


def entry(item: Item, group: str, result: BatchResult) -> Entry:
    inputs = [item.images, item.instruction, item.context, "" if item.images else item.source_text]
    given = admission.fingerprint(inputs + item_fields.added(item, Use.INPUT))
    told = {"verdicts": result.verdicts, "error": result.error, "code": result.code}
    return Entry(id=item.key, group=group, input=given[:16], picture=item.picture, **told)


def _grouped(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    found = defaultdict(list)
    for one in entries:
        found[one.group].append(one)
    return dict(sorted(found.items()))


def _observed(entries: Sequence[Entry], criterion: str, measure: str) -> list[rates.Observation]:
    name = {"pass_rate": "passed", "mean_score": "score"}[measure]
    said = [(one, getattr(v, name)) for one in entries for v in one.verdicts if v.criterion == criterion]
    return [rates.Observation(one.input, one.picture, float(value)) for one, value in said if value is not None]


def _measure(entries: Sequence[Entry], criterion: str) -> str | None:
    """The mean score stands in where the gate tested no pass line. A nominal scale has neither."""
    return next((measure for measure in ("pass_rate", "mean_score") if _observed(entries, criterion, measure)), None)


def pass_rates(entries: Sequence[Entry], criteria: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Rates are over the items that have a verdict; `failed` counts the rest."""
    for criterion in criteria:
        for group, own in _grouped(entries).items():
            said = [verdict for one in own for verdict in one.verdicts if verdict.criterion == criterion]
            reasons = {"pass_rate": "there is no tested pass line", "mean_score": "the scale is nominal"}
            figures = {
                measure: rates.rate(
                    _observed(own, criterion, measure), reason if said else "no item was scored"
                ).as_json()
                for measure, reason in reasons.items()
            }
            counts = {"items": len(own), "failed": len(own) - len(said), "calibrated": sum(v.calibrated for v in said)}
            yield {"criterion": criterion, "group": group, **counts, **figures}


def comparisons(entries: Sequence[Entry], criteria: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The difference is `b` minus `a`."""
    for criterion in criteria:
        if (measure := _measure(entries, criterion)) is None:
            continue
        seen = {group: _observed(own, criterion, measure) for group, own in _grouped(entries).items()}
        pairs = list(combinations(seen, 2))
        if len(seen) > ALL_PAIRS_UP_TO:
            best = max(seen, key=lambda group: rates.rate(seen[group], "").value or 0)
            pairs = [(best, group) for group in seen if group != best]
        for a, b in pairs:
            figure, paired = rates.difference(seen[a], seen[b])
            told = {"measure": measure, "paired": paired, "difference": figure.as_json()}
            yield {"criterion": criterion, "a": a, "b": b, **told}


def check_comparable(saved: Saved, judge: str) -> None:
    if saved.judge != judge:
        raise BadInput(f"it was made by {saved.judge}, and {judge} is live now. Score the baseline's file again.")
    if not any(one.verdicts for one in saved.verdicts):
        raise BadInput("it holds no verdicts.")
    if of_another_revision(saved.verdicts):
        raise BadInput(f"another revision of {judge} gave some of its verdicts. Score the baseline's file again.")


def of_another_revision(entries: Sequence[Entry]) -> int:
    """How many items a custom judge answered under a revision that its version does not record."""
    return sum(any(said.why_not_calibrated == Doubt.REVISION_CHANGED for said in one.verdicts) for one in entries)


def regressions(
    before: Sequence[Entry], after: Sequence[Entry], criteria: Sequence[str], tolerance: float
) -> Iterator[dict[str, Any]]:
    """Each rate that fell by more than `tolerance` of its value. `clear` says that chance does not explain it.

    Groups are matched by name. Where none matches, as with a new model's name, the two files are compared whole.
    """
    old, new = _grouped(before), _grouped(after)
    matched = {group: (old[group], new[group]) for group in old if group in new}
    for group, sides in (matched or {EVERYTHING: (list(before), list(after))}).items():
        # Or a system could hide its bad outputs by making the judge fail on them.
        answered = [[rates.Observation(e.input, e.picture, float(not e.error)) for e in side] for side in sides]
        watched: list[tuple[str | None, str, list[list[rates.Observation]]]] = [(None, "answer_rate", answered)]
        for criterion in criteria:
            if measure := _measure(before, criterion):
                watched.append((criterion, measure, [_observed(side, criterion, measure) for side in sides]))
        for key, measure, (first, second) in watched:
            was, now = rates.rate(first, "").value, rates.rate(second, "").value
            if was is not None and now is not None and round(was - now - tolerance * was, 12) > 0:
                figure, paired = rates.difference(first, second)
                change = {"before": was, "after": now, "difference": figure.as_json(), "paired": paired}
                yield {"criterion": key, "group": group, "measure": measure, **change, "clear": (figure.high or 0) < 0}
