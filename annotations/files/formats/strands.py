"""Strands Evals experiments and reports as plain rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from itertools import chain, repeat
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.base import advice, cells
from annotations.files.formats.tables import Row, Rows, Table
from annotations.models import Definition, Scale

TOOL = "Strands Evals"

_ERRORS = {"Evaluator error:": "evaluator_error", "An error occurred:": "task_error"}
_LISTS = ("scores", "test_passes", "reasons", "detailed_results")


def wrote(table: Table) -> bool:
    return table.name.lower().endswith(".json") and {"input", "name", "expected_trajectory"} <= set(table.columns)


def view(
    table: Table, kind: str, values: Callable[[str], Iterator[Any]], criteria: Mapping[str, Definition], criterion: str
) -> Table:
    """`values` gives the file's values at a JSON prefix. A report keeps its results in lists beside its cases."""
    remarks: Counter[str] = Counter()
    is_report = "evaluator" in table.columns or "actual_output" in table.columns

    def read() -> Rows:
        if kind != "items" and not (kind == "verdicts" and is_report):
            return
        lists = (chain(values(f"{name}.item"), repeat(None)) for name in _LISTS if kind == "verdicts")
        for (number, case), *result in zip(table.read(), *lists, strict=False):
            try:
                if is_report and case.get("actual_output") is None:
                    remarks["Rows whose task failed, so that there is no output to judge"] += kind == "items"
                elif kind == "items":
                    yield number, _item(case)
                else:
                    yield number, _verdict(case, criteria, criterion, *result)
            except BadInput as error:
                yield number, error
            except (AttributeError, KeyError, TypeError):
                yield number, BadInput("this is not a case as Strands Evals writes it.")

    return Table(table.name, table.folder, read, "case", TOOL, remarks=remarks)


def _item(case: Row) -> Row:
    given = case["input"]
    if not isinstance(given, dict) or not {"media", "instruction"} & set(given):
        given = {"instruction": given}
    metadata = dict(case.get("metadata") or {})
    output = case.get("actual_output")
    if output is None:
        output = next((metadata.pop(name) for name in ("output", "actual_output") if name in metadata), None)
    return {
        "id": case.get("name"),
        "images": given.get("media"),
        "instruction": given.get("instruction"),
        "context": given.get("context"),
        "output": _no_output() if output is None else output,
        "reference": case.get("expected_output"),
        "environment_state": case.get("actual_environment_state"),
        "metadata": metadata,
    }


def _no_output() -> BadInput:
    how = advice.mapping("output", "metadata.NAME")
    return BadInput(f"an experiment holds no outputs. Import its report, or map a field ({how}).")


def _verdict(
    case: Row, criteria: Mapping[str, Definition], chosen: str, score: Any, passed: Any, reason: Any, details: Any
) -> Row:
    key = chosen or _criterion(case, criteria)
    reason = cells.text(reason, "reason")
    label = details[0].get("label") if details else None
    error = next((name for start, name in _ERRORS.items() if reason.startswith(start) and not details), "")
    value = None if error or label == "not_applicable" else _value(criteria[key], score, passed, label)
    if value is None and not error:
        error = "not_applicable" if label == "not_applicable" else "off_scale"
        reason = f"Score {score}. {reason}"
    row = {"id": case.get("name"), "judge": case.get("evaluator") or "strands", "criterion": key}
    return row | {"value": value, "explanation": reason, "error": error}


def _criterion(case: Row, criteria: Mapping[str, Definition]) -> str:
    """The criterion that the evaluator is named after, as `MultimodalCorrectnessEvaluator` is, or the only one."""
    names = {
        re.sub("^multimodal|evaluator$", "", cells.plain(case.get(n) or "")) for n in ("evaluator", "evaluator_type")
    }
    found = [key for key in criteria if cells.plain(key) in names] or list(criteria)
    if len(found) > 1:
        how = advice.option("criterion")
        raise BadInput(f"say which criterion the evaluator judged ({how}): {', '.join(criteria)}.")
    return found[0]


def _value(definition: Definition, score: Any, passed: Any, label: Any) -> Any:
    """None where the result is not one of the scale's levels: a score is never rounded to the nearest."""
    if not isinstance(score, int | Decimal) or not 0 <= score <= 1:
        return None
    if definition.scale == Scale.BINARY:
        return passed
    if not definition.is_ordered:
        return label if label in definition.levels else None
    steps = len(definition.levels) - 1
    level = round(score * steps)
    return definition.levels[level] if abs(score - Decimal(level) / steps) <= Decimal("0.005") else None
