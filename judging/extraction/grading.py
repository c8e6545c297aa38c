"""All the checks on one item."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from judging.extraction import comparing, documents, field_rules
from judging.extraction.comparing import CORRECT, EXTRA, MISSING, Compared
from judging.extraction.documents import Leaf
from judging.extraction.field_rules import Breach
from judging.extraction.grounding import Source
from judging.extraction.settings import CheckSettings
from judging.extraction.values import matching, text
from judging.extraction.values.matching import Match

DEFAULTS = CheckSettings()
PROSE = "(text)"
METRICS = ("precision", "recall", "f1", "similarity", "hallucination_rate")


@dataclass(slots=True)
class Grade:
    """A metric is None where the item lacks what it needs: a reference with fields, any reference, or source text."""

    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    similarity: float | None = None
    unreadable: bool = False
    fields: list[Compared] = field(default_factory=list)
    values: list[Leaf] = field(default_factory=list)
    checked: list[Leaf] = field(default_factory=list)
    hallucinations: list[Leaf] = field(default_factory=list)
    ambiguous_dates: list[Leaf] = field(default_factory=list)
    breaches: list[Breach] = field(default_factory=list)
    ambiguous_amounts: list[Leaf] = field(default_factory=list)
    unreadable_reference: bool = False
    document: documents.Document | None = field(default=None, repr=False)  # the output, where it has fields

    @property
    def hallucination_rate(self) -> float | None:
        return len(self.hallucinations) / len(self.checked) if self.checked else None

    def cases(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """All that a person might look into: its kind, its field's name, and its details."""
        if self.unreadable:
            yield "unreadable", "", {}
        if self.unreadable_reference:
            yield "unreadable_reference", "", {}
        for one in self.fields:
            if one.outcome != CORRECT or one.match is Match.WITHIN_TOLERANCE:
                kind = "tolerance" if one.outcome == CORRECT else one.outcome
                yield kind, one.name, {"field": one.path, "value": one.value, "expected": one.expected}
        doubts = ("ambiguous_date", self.ambiguous_dates), ("ambiguous_amount", self.ambiguous_amounts)
        for kind, leaves in (("hallucination", self.hallucinations), *doubts):
            for leaf in leaves:
                yield kind, leaf.name, {"field": leaf.path, "value": leaf.value}
        for breach in self.breaches:
            yield "breach", breach.name, {"field": breach.path, "value": breach.value, "rule": breach.rule}

    def table(self) -> list[dict[str, Any]]:
        """A row for each value that the output has or lacks. `outcome` and `grounded` are None where not checked."""
        rows = [(one.path, one.value, one.expected, one.outcome, one.match) for one in self.fields]
        listed = {row[:2] for row in rows}
        others: list[tuple[str, str | None]] = [(leaf.path, matching.as_text(leaf.value)) for leaf in self.values]
        others += [(breach.path, None) for breach in self.breaches if breach.value is None]
        grounded: dict[Any, bool] = {leaf[1:]: True for leaf in self.checked} | {
            leaf[1:]: False for leaf in self.hallucinations
        }
        rules = {(breach.path, breach.value): breach.rule for breach in self.breaches}
        dates, amounts = ({leaf[1:] for leaf in some} for some in (self.ambiguous_dates, self.ambiguous_amounts))
        return [
            {
                "field": path,
                "value": value,
                "expected": expected,
                "outcome": outcome,
                "by_tolerance": outcome == CORRECT and match is Match.WITHIN_TOLERANCE,
                "ambiguous_date": (path, value) in dates,
                "ambiguous_amount": (path, value) in amounts,
                "grounded": grounded.get((path, value)),
                "breach": rules.get((path, value)),
            }
            for path, value, expected, outcome, match in [
                *rows,
                *((*other, None, None, None) for other in others if other not in listed),
            ]
        ]


def grade(output: str, reference: str = "", source_text: str = "", settings: CheckSettings = DEFAULTS) -> Grade:
    """Check an answer, as JSON text or prose, against whichever of the reference and the source text there is."""
    given, wanted = documents.read(output), documents.read(reference)
    means_json = documents.means_json(reference) or (given is not None and "```json" in reference)
    if wanted is None and (means_json or given is not None):
        wanted = documents.amid_prose(reference)
    is_prose = wanted is None and bool(reference.strip()) and not means_json
    if given is None and not is_prose:  # beside a reference in prose, an object that the answer quotes is prose too
        given = documents.amid_prose(output)
    result = Grade(document=given, unreadable_reference=wanted is None and means_json)
    if given is not None:
        result.values = list(documents.leaves(given, settings))
        result.breaches = field_rules.breaches(given, result.values, settings)
    elif wanted is not None or (not is_prose and (settings.fields or documents.means_json(output))):
        result.unreadable = True
    if wanted is not None:
        _score_fields(result, given, wanted, settings)
    elif result.unreadable_reference:
        result.precision = result.recall = result.f1 = result.similarity = 0.0
    elif is_prose:
        result.similarity = text.similarity(output if given is None else _joined(result.values), reference)
    if source_text.strip() and not result.unreadable:
        if given is None:
            result.values = [Leaf(PROSE, PROSE, figure) for figure in Source(output, settings).figures()]
        _ground(result, Source(source_text, settings), settings)
    return result


def _score_fields(result: Grade, given: Any, wanted: Any, settings: CheckSettings) -> None:
    result.fields = fields = list(comparing.compare(given, wanted, settings))
    if not fields and not result.unreadable and not _says_absent(given, wanted, settings):
        return
    outcomes = [one.outcome for one in fields]
    correct, gave, wants = (
        outcomes.count(CORRECT),
        len(fields) - outcomes.count(MISSING),
        len(fields) - outcomes.count(EXTRA),
    )
    if not correct:
        result.precision = result.recall = result.f1 = float(not fields and not result.unreadable)
    else:
        result.precision, result.recall, result.f1 = correct / gave, correct / wants, 2 * correct / (gave + wants)
    # A value that matches is the reference's own for this purpose, so that its spelling costs nothing.
    ours = " ".join((one.expected if one.match is Match.SAME else one.value) or "" for one in fields)
    theirs = " ".join(one.expected or "" for one in fields)
    result.similarity = 0.0 if result.unreadable else 1.0 if ours == theirs else text.similarity(ours, theirs)
    result.ambiguous_dates = [
        Leaf(one.name, one.path, one.value or "") for one in fields if one.match is Match.AMBIGUOUS_DATE
    ]
    result.ambiguous_amounts = [
        Leaf(one.name, one.path, one.value or "")
        for one in fields
        if one.match is Match.AMBIGUOUS_AMOUNT
        or (one.match is Match.SAME and matching.rests_on_decimal_mark(one.value or "", one.expected or "", settings))
    ]


def _says_absent(given: Any, wanted: Any, settings: CheckSettings) -> bool:
    """Whether a reference with no value to compare still says something: that a field, or every entry, is absent."""
    if isinstance(wanted, list):
        return given == wanted == [] or any(_says_absent(None, entry, settings) for entry in wanted)
    return isinstance(wanted, dict) and any(
        not settings.of(key).ignore and not any(documents.leaves(part, DEFAULTS)) for key, part in wanted.items()
    )


def _ground(result: Grade, source: Source, settings: CheckSettings) -> None:
    for leaf in result.values:
        field = settings.of(leaf.name)
        if isinstance(leaf.value, bool) or field.type == "boolean" or not field.grounding:
            continue
        result.checked.append(leaf)
        if not source.holds(leaf.value, field):
            result.hallucinations.append(leaf)
            if leaf not in result.ambiguous_dates and source.might_hold_date(leaf.value):
                result.ambiguous_dates.append(leaf)
            if leaf not in result.ambiguous_amounts and source.might_hold_amount(leaf.value):
                result.ambiguous_amounts.append(leaf)


def _joined(leaves: list[Leaf]) -> str:
    return " ".join(matching.as_text(leaf.value) for leaf in leaves)
