"""What is wrong with an output, as far as its instruction, reference and source text can tell."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from judging.extraction import Grade, documents, grade
from judging.extraction.comparing import CORRECT, EXTRA, MISSING, WRONG, Compared
from judging.extraction.grounding import Source
from judging.extraction.settings import PLAIN_FIELD
from judging.extraction.values import matching, text
from judging.extraction.values.matching import Match
from judging.providers.rules.settings import Measure, RuleSettings

# A reference of up to this many tokens is one value, such as the answer to a question on a chart.
SHORT_ANSWER = 4
_ASKS_FOR_KEYS = re.compile(
    r"\b(?:keys|fields):? ((?:[\"`']?\w+[\"`']?(?:, and |, | and ))+[\"`']?\w+)(?=[\"`']?(?:[.;)]|$))"
)
_ASKS_FOR_JSON = re.compile(r"\b(as|in|return|only)( an?| valid)? json\b", re.IGNORECASE)
_WORD_LIMIT = re.compile(r"\b(?:at most|no more than|up to|within) (\d{1,5}) words", re.IGNORECASE)
_CONTENT: set[Measure] = {"overall", "accuracy", "faithfulness", "completeness"}


class Fault(NamedTuple):
    place: str
    sentence: str
    measures: set[Measure]
    minor: bool = False


@dataclass
class Findings:
    """`measured` holds the measures that there was something to check for, and `size` the number of values."""

    measured: set[Measure] = field(default_factory=set)
    size: int = 1
    faults: list[Fault] = field(default_factory=list)
    overlap: dict[Measure, float] = field(default_factory=dict)
    lacks: str = "the item has no reference or source text from which to tell its"

    def add(self, place: str, sentence: str, *measures: Measure, minor: bool = False) -> None:
        self.faults.append(Fault(place, sentence, {"overall", *measures}, minor))


def examine(instruction: str, output: str, reference: str, source_text: str, settings: RuleSettings) -> Findings:
    reference, source_text = reference.strip(), source_text.strip() if settings.use_source_text else ""
    graded = grade(output, reference, source_text, settings)
    found = Findings(measured={"form"})
    if graded.unreadable or not output.strip():
        found.measured |= _CONTENT
        found.add("", "The output is empty, or is not readable JSON.", "form", *_CONTENT)
        return found
    _check_form(found, graded, instruction, output, settings)
    if graded.unreadable_reference:
        found.measured, found.lacks = {"form"}, "the reference is not valid JSON, so it cannot tell the item's"
        return found
    if reference and graded.similarity is None:  # it has no field to compare
        reference = ""
    if settings.method == "overlap" or (graded.f1 is None and not graded.checked and not reference):
        _count_overlap(found, graded, output, reference, source_text)
    elif graded.f1 is not None:
        _check_fields(found, graded, settings)
    elif reference:
        _check_prose(found, graded, output, reference, source_text, settings)
    else:
        found.measured |= {"overall", "accuracy", "faithfulness"}
        found.size = max(found.size, len(graded.checked))
        for leaf in graded.hallucinations:
            sentence = f"{leaf.path} is {_quoted(leaf.value)}, which is not in the source text."
            found.add(f"{leaf.path}={leaf.value}", sentence, "accuracy", "faithfulness")
    return found


def _check_form(found: Findings, graded: Grade, instruction: str, output: str, settings: RuleSettings) -> None:
    document = graded.document
    if _ASKS_FOR_JSON.search(instruction) and not documents.is_json(output):
        found.add("", "The instruction asks for JSON, and the output is not.", "form")
    if (limit := _WORD_LIMIT.search(instruction)) and len(text.tokens(output)) > int(limit[1]):
        found.add("length", f"The output is longer than {limit[1]} words.", "form")
    asked = _ASKS_FOR_KEYS.search(instruction[:5_000])
    keys = [key for key in re.findall(r"\w+", asked[1]) if key != "and"] if asked else []
    if isinstance(document, dict):
        found.size = max(1, len(keys), len(graded.values))
        # A reference knows better than the instruction which fields the document has.
        also: list[Measure] = ["completeness"] if graded.f1 is None else []
        if keys or any(field.required for field in settings.fields.values()):
            found.measured.update(also)
        for key in keys:
            if key not in document:
                sentence = f"The instruction asks for {key}, which is missing."
                found.faults.append(Fault(key, sentence, {"form", "overall", *also} if also else {"form"}))
    for breach in graded.breaches:
        measure: Measure = "completeness" if breach.value is None else "accuracy"
        found.add(breach.path, f"{breach.path} {breach.rule}.", "form", measure)


def _check_fields(found: Findings, graded: Grade, settings: RuleSettings) -> None:
    found.measured |= _CONTENT
    found.size = max(1, len(graded.fields))
    ungrounded = {leaf.path: leaf for leaf in graded.hallucinations}
    grounded = {leaf.path for leaf in graded.checked} - ungrounded.keys()
    for one in graded.fields:
        ungrounded.pop(one.path, None)
        invented: list[Measure] = [] if one.path in grounded else ["faithfulness"]
        differs = f"{one.path} is {_quoted(one.value)}, and the reference has {_quoted(one.expected)}."
        if one.outcome == MISSING:
            found.add(one.path, f"{one.path} is missing; the reference has {_quoted(one.expected)}.", "completeness")
        elif one.outcome == EXTRA and invented:
            sentence = f"{one.path} is {_quoted(one.value)}, for which there is no support."
            found.add(one.path, sentence, "accuracy", *invented)
        elif one.outcome == WRONG and one.match in (Match.DIFFERENT, Match.AMBIGUOUS_DATE, Match.AMBIGUOUS_AMOUNT):
            found.add(one.path, differs, "accuracy", *invented, minor=_only_punctuation(one, settings))
        elif one.outcome == CORRECT and one.match is Match.WITHIN_TOLERANCE:
            found.add(one.path, f"{differs} That is within the tolerance.", "accuracy", minor=True)
    for path, leaf in ungrounded.items():
        found.add(path, f"{path} is {_quoted(leaf.value)}, which is not in the source text.", "faithfulness")


def _only_punctuation(one: Compared, settings: RuleSettings) -> bool:
    ours, theirs = text.narrow(one.value or ""), text.narrow(one.expected or "")
    if settings.of(one.name).type == "identifier" or matching.amount(theirs, settings):
        return False
    return text.tokens(ours) == text.tokens(theirs)


def _check_prose(found: Findings, graded: Grade, output: str, reference: str, source: str, rules: RuleSettings) -> None:
    found.measured |= _CONTENT
    said, wanted = Source(output, rules), Source(reference, rules)
    answer = reference.rstrip(".。")
    match = matching.match(output.strip().rstrip(".。"), answer, PLAIN_FIELD, rules)
    if match is Match.WITHIN_TOLERANCE:
        found.add("", f"The answer is within the tolerance of {_quoted(answer)}.", "accuracy", minor=True)
    if match in (Match.SAME, Match.WITHIN_TOLERANCE):
        return
    figures, support = wanted.figures(), Source(f"{reference}\n{source}", rules)
    found.size = max(2, len(figures) + 1)
    if len(text.tokens(reference)) <= SHORT_ANSWER:
        if not said.holds(answer):
            found.size = 1
            invented: list[Measure] = (
                [] if Source(source, rules).holds(output.strip().rstrip(".。")) else ["faithfulness"]
            )
            found.add("", f"The answer is not {_quoted(answer)}.", "accuracy", *invented)
        if not source:
            return
    else:
        _count_overlap(found, graded, output, reference, source)
        for at, figure in enumerate(figure for figure in figures if not said.holds(figure)):
            found.add(f"figure {at}", f"The reference's {figure} is missing.", "completeness")
    # One misread figure is both missing and unsupported, so the two share a place and count once.
    for at, figure in enumerate(figure for figure in said.figures() if not support.holds(figure)):
        sentence = f"{figure} is in neither the reference nor the source text."
        found.add(f"figure {at}", sentence, "accuracy", "faithfulness")


def _count_overlap(found: Findings, graded: Grade, output: str, reference: str, source_text: str) -> None:
    if graded.document is not None:
        output = " ".join(matching.as_text(leaf.value) for leaf in graded.values)
    words, known = text.tokens(output), set(text.tokens(f"{reference} {source_text}"))
    if graded.similarity is not None:
        found.overlap = dict.fromkeys(_CONTENT, graded.similarity)
    if words and known:
        supported = sum(word in known for word in words) / len(words)
        found.overlap = {"overall": supported, "accuracy": supported, **found.overlap, "faithfulness": supported}
    found.measured |= found.overlap.keys()


def _quoted(value: str | bool | None) -> str:
    shown = matching.as_text(value or "")
    return f"“{shown[:80]}{'…' * (len(shown) > 80)}”"
