"""Totals over any number of items, in bounded memory."""

from collections import Counter, defaultdict
from typing import Any

from annotations.core.errors import BadInput
from judging.extraction.comparing import CORRECT, EXTRA, MISSING, OUTCOMES, WRONG
from judging.extraction.grading import METRICS, Grade

MAX_FIELDS = 1_000
MAX_GROUPS = 200
OTHER_FIELDS = "(other fields)"
# The report's name for the list of each kind of case that it holds.
LISTS = {
    "hallucination": "hallucinations",
    "tolerance": "tolerance_matches",
    "breach": "breaches",
    "ambiguous_date": "ambiguous_dates",
    "ambiguous_amount": "ambiguous_amounts",
    "unreadable": "unreadable_items",
    "unreadable_reference": "unreadable_references",
}
_REASONS = dict.fromkeys(["precision", "recall", "f1"], "not checked: no item has a JSON reference with fields") | {
    "similarity": "not checked: no item has a reference",
    "hallucination_rate": "not checked: no item has both source text and a value to look for",
}


class Summary:
    """`listed` is how many cases of each kind are kept. All of them are counted."""

    def __init__(self, listed: int = 1_000) -> None:
        self.listed = listed
        self.items = 0
        self.sums = dict.fromkeys(METRICS, 0.0)
        self.checked = dict.fromkeys(METRICS, 0)
        self.counts: Counter[str] = Counter()
        self.fields: dict[str, Counter[str]] = defaultdict(Counter)
        self.cases: dict[str, list[dict[str, Any]]] = {kind: [] for kind in LISTS}
        self.groups: dict[str, Summary] = {}

    def add(self, item: str, grade: Grade, group: str | None = None) -> None:
        if group is not None:
            self._group(group).add(item, grade)
        self.items += 1
        for metric in METRICS:
            if (value := getattr(grade, metric)) is not None:
                self.sums[metric] += value
                self.checked[metric] += 1
        for one in grade.fields:
            if one.outcome == CORRECT:
                self._field(one.name)[CORRECT] += 1
        for leaf in grade.checked:
            self._field(leaf.name)["looked_for"] += 1
        for kind, name, details in grade.cases():
            self.counts[kind] += 1
            if not kind.startswith("unreadable"):
                self._field(name)[kind] += 1
            if kind in LISTS and self.counts[kind] <= self.listed:
                self.cases[kind].append({"item": item, **details})

    def join(self, later: "Summary") -> None:
        """Take in the items of another summary, as if they had been added here."""
        self.items += later.items
        for metric in METRICS:
            self.sums[metric] += later.sums[metric]
            self.checked[metric] += later.checked[metric]
        self.counts.update(later.counts)
        for name, counts in later.fields.items():
            self._field(name).update(counts)
        for kind, cases in self.cases.items():
            cases += later.cases[kind][: self.listed - len(cases)]
        for name, group in later.groups.items():
            self._group(name).join(group)

    def _group(self, name: str) -> "Summary":
        if name not in self.groups:
            if len(self.groups) == MAX_GROUPS:
                raise BadInput(f"That field has more than {MAX_GROUPS} values. Group by one with fewer.")
            self.groups[name] = Summary(listed=0)
        return self.groups[name]

    def _field(self, name: str) -> Counter[str]:
        return self.fields[name if name in self.fields or len(self.fields) < MAX_FIELDS else OTHER_FIELDS]

    def totals(self) -> dict[str, Any]:
        """Means over the items that each metric could be checked on, and counts by field."""
        means = {metric: self.sums[metric] / n if (n := self.checked[metric]) else None for metric in METRICS}
        groups = [{"group": name, **self.groups[name].totals()} for name in sorted(self.groups)]
        return {
            "items": self.items,
            **means,
            "unreadable": self.counts["unreadable"],
            "items_checked": self.checked,
            "reasons": {metric: _REASONS[metric] for metric in METRICS if means[metric] is None},
            "counts": {kind: self.counts[kind] for kind in (WRONG, MISSING, EXTRA, *LISTS)},
            "fields": [_field_row(name, counts) for name, counts in self.fields.items()],
        } | ({"groups": groups} if groups else {})

    def report(self) -> dict[str, Any]:
        return self.totals() | {name: self.cases[kind] for kind, name in LISTS.items()}


def _field_row(name: str, counts: Counter[str]) -> dict[str, Any]:
    """A field that no reference has is counted as extra, and has no figures of its own."""
    correct = counts[CORRECT]
    gave, wants = correct + counts[WRONG] + counts[EXTRA], correct + counts[WRONG] + counts[MISSING]
    return {
        "field": name,
        **{outcome: counts[outcome] for outcome in OUTCOMES},
        "precision": correct / gave if gave and wants else None,
        "recall": correct / wants if wants else None,
        "f1": 2 * correct / (gave + wants) if wants else None,
        "tolerance_matches": counts["tolerance"],
        "breaches": counts["breach"],
        "looked_for": counts["looked_for"],
        "hallucinations": counts["hallucination"],
    }
