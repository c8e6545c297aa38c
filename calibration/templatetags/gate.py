"""The parts of the report and the gate that templates ask for."""

import math
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.timezone import localtime

from annotations.models import Criterion, Dataset
from calibration.agreement import pairs
from calibration.agreement.inputs import Cell
from calibration.agreement.report import Row
from calibration.agreement.samples import Sample
from calibration.card import rule_words
from calibration.gate import gate_status
from judging.calls.money import dollars

register = template.Library()
register.simple_tag(gate_status.awaiting, name="awaiting_decision")
register.simple_tag(rule_words.describe, name="rule_words")

SHADES = 4


@register.filter
def asked(orders: pairs.Asked) -> str:
    return pairs.ASKED[orders]


@register.filter
def moment(text: str) -> datetime:
    return localtime(datetime.fromisoformat(text))


@register.filter
def per_thousand(cost: dict[str, Any]) -> str:
    """Where a stored decision does not say whether the cost was measured, its attempt's cost shows a price."""
    measured = cost.get("cost_is_measured", cost["cost_per_thousand"] is not None or cost.get("attempt", 0) is None)
    return dollars(cost["cost_per_thousand"]) if measured else "not measured"


@register.filter
def reading(row: Row, line: float) -> str:
    return row.reading(line)


@register.simple_tag
def items_of(dataset: Dataset, row: Row, **narrowing: Any) -> str:
    """The address of a row's own page or, with any narrowing, of some of its items."""
    query = urlencode({"judge": row.version, "criterion": row.criterion.key, **narrowing})
    return f"{reverse('confusion', args=[dataset.name])}?{query}{'#items' if narrowing else ''}"


@register.inclusion_tag("report/matrix.html")
def matrix(dataset: Dataset, row: Row, chosen: Cell | None = None) -> dict[str, Any]:
    """Each cell opens its items. Failures have a column of their own."""
    shown = sample_matrix(row.sample, row.criterion)
    columns = [{"verdict": level} for level in shown["levels"]] + [{"show": "failed"}] * shown["failures"]
    picked = chosen.model_dump(include={"gold", "verdict", "show"}, exclude_defaults=True) if chosen else {}
    for gold, cells in shown["rows"]:
        for cell, column in zip(cells, columns, strict=True):
            cell |= {"href": items_of(dataset, row, gold=gold, **column), "current": picked == {"gold": gold} | column}
    return shown


@register.inclusion_tag("report/matrix.html")
def sample_matrix(sample: Sample, criterion: Criterion) -> dict[str, Any]:
    answers, failures = sample.answers.tolist(), (sample.table - sample.answers).sum(1).tolist()
    table = [counts + [failed] * any(failures) for counts, failed in zip(answers, failures, strict=True)]
    return _shaded(table, criterion.definition.levels) | {"failures": any(failures)}


@register.inclusion_tag("report/matrix.html")
def sealed_matrix(criterion: dict[str, Any]) -> dict[str, Any]:
    return _shaded(criterion["table"], criterion["levels"])


def _shaded(table: list[list[int]], levels: list[Any]) -> dict[str, Any]:
    most = max(1, *map(max, table))
    rows = [
        [{"count": n, "shade": math.ceil(SHADES * math.sqrt(n / most)), "same": i == j} for j, n in enumerate(counts)]
        for i, counts in enumerate(table)
    ]
    return {"levels": levels, "rows": list(zip(levels, rows, strict=True))}
