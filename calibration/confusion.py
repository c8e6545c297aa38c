"""A confusion matrix, and the development items behind each of its cells."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from django.core.paginator import Page, Paginator

from annotations import access, exposure
from annotations.errors import BadInput
from annotations.models import Actor, Dataset, Gold, Item, Role
from calibration.metrics import tables
from calibration.metrics.tables import Array
from calibration.report import Row
from calibration.samples import Pool
from judging.models import MAIN_TRIAL, JudgeVersion, Verdict

PAGE_SIZE = 25
Show = Literal["all", "wrong", "failed", "false_pass", "false_fail", "provisional", "stale", "changed"]


def row_for(actor: Actor, dataset: Dataset, version: JudgeVersion, criterion: str | None) -> Row:
    access.check(actor, dataset, Role.ENGINEER)
    rubric = version.rubric_version
    return Row(Pool.development(dataset), version, rubric.criterion(criterion) if criterion else rubric.criteria[0])


def cells(row: Row) -> tuple[list[list[int]], list[int]]:
    """The table of the judge's answers, and its failures by gold level."""
    sample = row.sample
    answers = tables.count(sample.size, sample.gold[sample.answered], sample.judge[sample.answered])
    return answers.tolist(), np.bincount(sample.gold[~sample.answered], minlength=sample.size).tolist()


def choose(row: Row, show: str, gold: str | None, verdict: str | None) -> Sequence[int]:
    """The ids of the items that fit, with the widest disagreements first."""
    if show == "changed":
        return row.changed
    sample, definition = row.sample, row.criterion.definition
    chosen = _shown(row, show)
    if gold:
        chosen = chosen & (sample.gold == definition.level(gold))
    if verdict:
        chosen = chosen & (sample.judge == definition.level(verdict))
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


def open_items(actor: Actor, dataset: Dataset, row: Row, ids: Sequence[int], number: int) -> tuple[Page, list[Any]]:
    """One page of the items, each with its gold and verdict. The actor is no longer offered them to label."""
    page = Paginator(ids, PAGE_SIZE).get_page(number)
    shown, definition = list(page), row.criterion.definition
    exposure.record(actor, dataset, shown, verdicts=True)
    items = Item.objects.in_bulk(shown)
    gold = dict(Gold.objects.filter(item__in=shown, definition=definition).values_list("item", "level"))
    found = Verdict.objects.filter(version=row.version, trial=MAIN_TRIAL, definition=definition, item__in=shown)
    verdicts = {verdict.item_id: verdict for verdict in found}
    return page, [
        {
            "item": items[pk],
            "gold": definition.value(gold.get(pk)),
            "verdict": verdicts.get(pk),
            "value": definition.value(verdicts[pk].level) if pk in verdicts else None,
        }
        for pk in shown
    ]
