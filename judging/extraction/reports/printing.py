"""A report as tables for a terminal."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from judging.extraction.comparing import OUTCOMES
from judging.extraction.grading import METRICS
from judging.extraction.reports.summary import LISTS

_NAMES = {metric: metric.replace("_", " ") for metric in METRICS} | {"f1": "F1"}
_HEADINGS = {
    "hallucination": "Not found in the source text",
    "tolerance": "Correct only by tolerance",
    "breach": "Breaches of field rules",
    "ambiguous_date": "Dates that need --day-order",
    "ambiguous_amount": "Amounts that need --decimal-mark",
    "unreadable": "Unreadable answers, scored zero",
    "unreadable_reference": "Unreadable references, scored zero until they are valid JSON",
}


def lines(report: dict[str, Any]) -> Iterator[str]:
    totals = [{"group": "all", **report}, *report.get("groups", ())]
    rows = [[row["group"], row["items"], row["unreadable"], *(row[metric] for metric in METRICS)] for row in totals]
    yield from _table([report["by"] or "", "items", "unreadable", *_NAMES.values()], rows)
    for metric in METRICS:
        if reason := report["reasons"].get(metric):
            yield f"{_NAMES[metric]}: {reason}."
        elif report["items_checked"][metric] < report["items"]:
            yield f"{_NAMES[metric]}: checked on {report['items_checked'][metric]:,} of the items."
    counts = [*OUTCOMES, "precision", "recall", "f1", "hallucinations", "breaches"]
    for part in report.get("groups", [report]):
        if part["fields"]:
            yield ""
            rows = [[row["field"], *(row[name] for name in counts)] for row in part["fields"]]
            yield from _table([part.get("group", "field"), *(_NAMES.get(name, name) for name in counts)], rows)
    for kind, name in LISTS.items():
        if count := report["counts"][kind]:
            yield from ["", f"{_HEADINGS[kind]}: {count:,}", *map(_case, report[name])]
            if count > len(report[name]):
                yield f"  and {count - len(report[name]):,} more; --list {count} shows all"
    yield from _outcome(report)


def _outcome(report: dict[str, Any]) -> Iterator[str]:
    if report["regressions"] is not None:
        yield from ["", *(map(_regression, report["regressions"]) if report["regressions"] else ["No regression."])]
    if line := report["red_line"]:
        rate = report["hallucination_rate"]
        state = "could not be checked against" if rate is None else "is within" if line["held"] else "is above"
        yield from ["", f"The hallucination rate {state} the limit of {line['limit']:g}."]


def _regression(row: dict[str, Any]) -> str:
    where = "" if row["group"] is None else f" in {_cell(row['group'])}"
    now = "can no longer be checked" if row["after"] is None else f"is now {row['after']:.4g}"
    return f"Regression{where}: {_NAMES[row['metric']]} was {row['before']:.4g} and {now}."


def _case(case: dict[str, Any]) -> str:
    parts = [_cell(case[name]) for name in ("item", "field") if name in case]
    parts += [_quoted(case["value"])] if case.get("value") is not None else []
    parts += [f"for {_quoted(case['expected'])}"] if "expected" in case else []
    return "  " + "  ".join([*parts, *filter(None, [case.get("rule")])])


def _quoted(text: str) -> str:
    """Escaped, so that an answer cannot send the terminal a control code."""
    return json.dumps(text[:120] + "…" * (len(text) > 120), ensure_ascii=not text.isprintable())


def _cell(value: str | float | None) -> str:
    if isinstance(value, str):
        return value[:80] if value.isprintable() else _quoted(value)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Iterator[str]:
    cells = [[_cell(value) for value in row] for row in [header, *rows]]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *rest in cells:
        yield "  ".join([name.ljust(first), *map(str.rjust, rest, widths)])
