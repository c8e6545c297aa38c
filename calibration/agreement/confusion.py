"""A confusion matrix, and the development items behind each of its cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from django.core.paginator import Page, Paginator

from annotations import access
from annotations.core.errors import BadInput
from annotations.labelling import blindness
from annotations.models import Actor, Dataset, Gold, Item, Role, User
from calibration.agreement.inputs import Cell
from calibration.agreement.report import Row
from calibration.agreement.samples import Pool
from calibration.metrics.figure import Figure
from calibration.metrics.tables import Array
from judging.models import MAIN_TRIAL, Verdict
from judging.versions import judges

PAGE_SIZE = 25


class Case(NamedTuple):
    item: Item
    gold: int | str | None
    value: int | str | None
    verdict: Verdict | None

    def as_json(self) -> dict[str, Any]:
        return {
            "item": self.item.key,
            "gold": self.gold,
            "value": self.value,
            "error": self.verdict.failure or None if self.verdict else None,
            "explanation": self.verdict.explanation if self.verdict else "",
            "verdict": self.verdict.pk if self.verdict else None,
        }


@dataclass
class Confusion:
    row: Row
    page: "Page[int] | None"
    cases: list[Case]

    @cached_property
    def annotators(self) -> dict[str, Figure]:
        """The judge's kappa against each person, those with the most labels first."""
        figures = self.row.by_annotator()
        names = User.objects.in_bulk(figures)
        return {names[pk].username: figures[pk] for pk in sorted(figures, key=lambda pk: -figures[pk].n)}

    def as_json(self) -> dict[str, Any]:
        answers, failures = cells(self.row)
        return self.row.as_json() | {
            "answers": answers,
            "failures": failures,
            "kappa_by_annotator": {name: figure.as_json() for name, figure in self.annotators.items()},
            "matches": self.page.paginator.count if self.page is not None else None,
            "next_page": self.page.next_page_number() if self.page is not None and self.page.has_next() else None,
            "cases": [case.as_json() for case in self.cases],
        }


def look(actor: Actor, dataset: Dataset, cell: Cell) -> Confusion:
    """The actor is no longer offered the items that this lists to label."""
    access.check(actor, dataset, Role.ENGINEER)
    version = judges.get_version(cell.judge, dataset)
    rubric = version.rubric_version
    criterion = rubric.criterion(cell.criterion) if cell.criterion else rubric.criteria[0]
    row = Row(Pool.development(dataset), version, criterion)
    if not cell.lists_items:
        return Confusion(row, None, [])
    page = Paginator(_choose(row, cell), PAGE_SIZE).get_page(cell.page)
    blindness.record(actor, dataset, page, verdicts=True)
    return Confusion(row, page, _cases(row, list(page)))


def cells(row: Row) -> tuple[list[list[int]], list[int]]:
    """The table of the judge's answers, and its failures by gold level."""
    sample = row.sample
    return sample.answers.tolist(), np.bincount(sample.gold[~sample.answered], minlength=sample.size).tolist()


def _choose(row: Row, cell: Cell) -> list[int]:
    """The ids of the items that fit, with the widest disagreements first."""
    if cell.show == "changed":
        return row.changed
    sample, definition = row.sample, row.criterion.definition
    chosen = _shown(row, cell.show or "all")
    if cell.gold:
        chosen = chosen & (sample.gold == definition.level(cell.gold))
    if cell.verdict:
        chosen = chosen & (sample.judge == definition.level(cell.verdict))
    order = np.argsort(-sample.weights[sample.gold, sample.scored][chosen], kind="stable")
    return sample.items[chosen][order].tolist()


def _shown(row: Row, show: str) -> Array:
    sample = row.sample
    if show in ("false_pass", "false_fail"):
        if sample.pass_level is None:
            raise BadInput(f"{row.criterion.key} has no pass line.")
        good, passed = sample.gold >= sample.pass_level, sample.scored >= sample.pass_level
        return ~good & passed if show == "false_pass" else good & ~passed
    masks = {"wrong": sample.gold != sample.scored, "failed": ~sample.answered}
    return (masks | {"all": np.ones(len(sample), bool), "provisional": sample.provisional, "stale": sample.stale})[show]


def _cases(row: Row, ids: list[int]) -> list[Case]:
    definition, items = row.criterion.definition, Item.objects.in_bulk(ids)
    gold = dict(Gold.objects.filter(item__in=ids, definition=definition).values_list("item", "level"))
    found = Verdict.objects.filter(version=row.version, trial=MAIN_TRIAL, definition=definition, item__in=ids)
    verdicts = {verdict.item_id: verdict for verdict in found}
    values = {pk: definition.value(verdict.measured_level) for pk, verdict in verdicts.items()}
    return [Case(items[pk], definition.value(gold.get(pk)), values.get(pk), verdicts.get(pk)) for pk in ids]
