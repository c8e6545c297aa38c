"""The items on which a judge differs from gold, or from another version or trial, the widest gap first."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotations.core.errors import BadInput
from annotations.labelling import blindness
from annotations.models import Adjudication, Gold, Item, Label
from calibration.agreement.report import Row
from calibration.agreement.samples import Sample
from calibration.lab.mistakes import slices
from calibration.lab.queries import Browse
from calibration.lab.ranking.comparison import gain_by_item
from calibration.lab.scope import Scope, on_same_items
from calibration.metrics.tables import Array
from judging import providers
from judging.models import MAIN_TRIAL, JudgeVersion, Verdict


@dataclass
class Case:
    """One item, with all that was said about it on one criterion."""

    item: Item
    gold: Gold
    labels: list[Label]
    rulings: list[Adjudication]
    verdicts: list[Verdict]  # the chosen judge's first

    def as_json(self) -> dict[str, Any]:
        value = self.gold.definition.value
        return {
            "item": self.item.pk,
            "id": self.item.key,
            "output": self.item.output,
            "gold": value(self.gold.level),
            "gold_state": self.gold.state,
            "labels": [{"annotator": str(x.person), "value": value(x.level), "note": x.note} for x in self.labels],
            "rulings": [{"kind": x.kind, "value": value(x.level), "reason": x.reason} for x in self.rulings],
            "verdicts": [
                {
                    "judge": str(verdict.version),
                    "trial": verdict.trial,
                    "value": value(verdict.measured_level),
                    "error": verdict.failure or None,
                    "explanation": verdict.explanation,
                }
                for verdict in self.verdicts
            ],
            "failure_modes": sorted(mode.name for mode in self.item.failure_modes.all()),
        }


@dataclass
class Listing:
    scope: Scope
    row: Row
    items: list[int]
    other: tuple[JudgeVersion, str] | None = None  # a second version and trial to show

    def with_notes(self, items: list[int]) -> set[int]:
        on_these = {"item__in": items, "definition": self.row.criterion.definition_id}
        notes = Label.objects.filter(**on_these, status=Label.Status.VOTE).exclude(note="")
        reasons = Adjudication.objects.filter(**on_these).exclude(reason="")
        return {*notes.values_list("item", flat=True), *reasons.values_list("item", flat=True)}

    def open(self, items: list[int]) -> list[Case]:
        """The cases in full. Whoever sees them is no longer offered those items."""
        blindness.record(self.scope.actor, self.scope.dataset, items, verdicts=True)
        on_these = {"item__in": items, "definition": self.row.criterion.definition_id}
        labels = Label.objects.filter(**on_these, status=Label.Status.VOTE).select_related("person").order_by("slot")
        rulings = Adjudication.objects.filter(**on_these).select_related("person").order_by("pk")
        said: dict[tuple[type, int], list[Any]] = defaultdict(list)
        verdicts = Verdict.objects.filter(**on_these).select_related("version__judge", "member__judge")
        version = self.row.version
        members = providers.of(version).members(version) if version.fitted_on_id else []  # they hold the reasons
        shown = dict.fromkeys(
            filter(None, [(version, MAIN_TRIAL), self.other, *((one, MAIN_TRIAL) for one in members)])
        )
        kinds: list[Any] = [labels, rulings, *(verdicts.filter(version=one, trial=trial) for one, trial in shown)]
        for rows in kinds:
            for one in rows:
                said[rows.model, one.item_id].append(one)
        golds = Gold.objects.filter(**on_these).select_related("item", "definition")
        gold = {one.item_id: one for one in golds.prefetch_related("item__failure_modes")}
        return [
            Case(gold[pk].item, gold[pk], said[Label, pk], said[Adjudication, pk], said[Verdict, pk])
            for pk in items
            if pk in gold
        ]


def find(scope: Scope, query: Browse) -> Listing:
    row = scope.chosen(query)
    sample, other = row.sample, None
    if query.against or query.trial:
        other = (scope.version(query.against) if query.against else row.version, query.trial or MAIN_TRIAL)
        sample, second = on_same_items(sample, scope.pool.sample(other[0], row.criterion, other[1]))
    if query.show in ("changed", "fixed", "broken"):
        if other is None:
            raise BadInput(f"To list the items {query.show}, name a version in `against` or a `trial`.")
        gains = gain_by_item(second, sample)
        changed = np.where(sample.judge == second.judge, 0, 1 + np.abs(gains))
        if query.trial:  # as a probe counts them
            changed = changed * (sample.answered & second.answered)
        size = {"changed": changed, "fixed": gains, "broken": -gains}[query.show]
    else:
        size = _gaps(sample, query.show)
    if query.field and query.group:
        size = size * slices.masks(scope, sample, row, query.field).get(query.group, False)
    order = np.argsort(-size, kind="stable")[: (size > 0).sum()]
    return Listing(scope, row, sample.items[order].tolist(), other)


def kinds(listing: Listing) -> dict[str, str]:
    """The values of `show` that mean something here, with their titles."""
    sample = listing.row.sample
    found = {"disagreements": "Differs from gold"}
    if listing.row.criterion.is_ordered:
        found |= {"too_high": "Too lenient", "too_low": "Too strict"}
    if sample.ordinal and sample.pass_level is not None:
        found["wrong_side"] = "Wrong side of the pass line"
    found["failures"] = "No answer"
    return found | ({"fixed": "Fixed", "broken": "Broken", "changed": "Changed"} if listing.other else {})


def _gaps(sample: Sample, show: str) -> Array:
    """Above zero for each item to list, and larger where the judge is farther from gold."""
    kept = {
        "disagreements": True,
        "too_high": sample.answered & (sample.judge > sample.gold),
        "too_low": sample.answered & (sample.judge < sample.gold),
        "wrong_side": slices.wrong_side(sample),
        "failures": ~sample.answered,
    }[show]
    return np.where(sample.answered, sample.weights[sample.gold, sample.scored], 0.5) * kept
