"""A pair is judged in both orders. Its verdict is the choice made in both, and a tie where they differ."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from annotations.models import Item, RubricVersion, Scale
from annotations.models.rubrics import PREFERENCE_LEVELS, other_side
from judging.models import Verdict
from judging.outcomes import FAILURES, Answer

TIE = PREFERENCE_LEVELS.index("tie")
# The level chosen with each side shown first, naming the item's own sides. It is None where the judge failed.
ByOrder = Mapping[str, int | None]

_HEADINGS = {"a": "With side a shown first:", "b": "With side b shown first, and called a:"}
# What `record` sets.
RECORDED_FIELDS = ["order_rows", "by_order", "level", "explanation", "failure"]


class OneOrder(NamedTuple):
    """What a judge said with one side shown first. The level names the item's own sides."""

    shown_first: str
    level: int | None
    explanation: str
    failure: str


def combined(by_order: ByOrder) -> int | None:
    """None where either order failed."""
    chosen = set(by_order.values())
    return None if None in chosen else chosen.pop() if len(chosen) == 1 else TIE


def record(verdict: Verdict, rows: Sequence[OneOrder]) -> None:
    """Make an unsaved change: the verdict is what these imported rows, one or two, come to."""
    verdict.order_rows = [row._asdict() for row in rows]
    verdict.by_order = {row.shown_first: row.level for row in rows}
    verdict.level = combined(verdict.by_order)
    verdict.failure = next((row.failure for row in rows if row.failure), "")
    said = (f"With side {row.shown_first} shown first: {row.explanation}" for row in rows if row.explanation)
    verdict.explanation = rows[0].explanation if len(rows) == 1 else "\n\n".join(said)


def recorded(verdict: Verdict) -> list[OneOrder]:
    return [OneOrder(**row) for row in verdict.order_rows or ()]


def apart(by_order: ByOrder, explanation: str, failure: str) -> list[OneOrder]:
    """The two answers that `judge` made one."""
    first, _, second = f"\n\n{explanation}".partition(f"\n\n{_HEADINGS['b']} ")
    said = {"a": first.removeprefix("\n\n").removeprefix(f"{_HEADINGS['a']} "), "b": second}
    return [OneOrder(side, by_order[side], text, failure * (by_order[side] is None)) for side, text in said.items()]


def as_shown(item: Item, rubric: RubricVersion) -> list[Item]:
    """The item as the judge sees it each time. Whichever side comes first is called `a`."""
    if not rubric.compares_pairs:
        return [item]
    swapped = copy.copy(item)
    swapped.output_a, swapped.output_b = item.output_b, item.output_a
    swapped.output_images_a, swapped.output_images_b = item.output_images_b, item.output_images_a
    return [item, swapped]


def judge(item: Item, rubric: RubricVersion, ask: Callable[[Item], list[Answer]]) -> list[Answer]:
    """`ask` answers every criterion about an item as it is shown."""
    if rubric.compares_pairs and (item.output or item.output_images) and not item.sides:
        return [Answer(one.definition, None, FAILURES["not_a_pair"], "not_a_pair") for one in rubric.criteria]
    first, *second = map(ask, as_shown(item, rubric))
    return [_both(*answers) for answers in zip(first, *second, strict=True)] if second else first


def _both(first: Answer, second: Answer) -> Answer:
    """A criterion of another scale is about the pair as a whole, so its first answer stands."""
    if first.definition.scale != Scale.PREFERENCE:
        return first
    by_order = {"a": first.level, "b": other_side(second.level)}
    level = combined(by_order)
    said = {"a": first.explanation, "b": second.explanation}
    return replace(
        second,
        level=level,
        raw_score=None,
        by_order=by_order,
        failure="" if level is not None else first.failure or second.failure or "off_scale",
        explanation="\n\n".join(f"{_HEADINGS[side]} {text}" for side, text in said.items() if text),
    )
