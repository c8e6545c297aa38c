"""What changed between two texts, or between two rubric versions."""

import re
from dataclasses import dataclass
from typing import Literal

from annotations.models import Criterion, RubricVersion

# Chinese and Japanese have no spaces between words, so each of their characters is compared on its own.
_TOKEN = re.compile(r"[^\W\u3040-\u30ff\u3400-\u9fff]+|\s+|.", re.DOTALL)


@dataclass(frozen=True)
class Piece:
    kind: Literal["same", "removed", "added"]
    text: str


def words(old: str, new: str) -> list[Piece]:
    """A word-level diff, for `parts/diff.html`. Without the added pieces it reads as `old`, and so for `new`."""
    from rapidfuzz.distance import Indel

    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    pieces: list[Piece] = []
    removed = added = ""
    for step in Indel.opcodes(before, after):
        ours, theirs = "".join(before[step.src_start : step.src_end]), "".join(after[step.dest_start : step.dest_end])
        # A lone space between two changes joins them, so that a rewritten phrase reads as one.
        if step.tag != "equal" or (ours == " " and (removed or added) and step.src_end < len(before)):
            removed, added = removed + ours, added + theirs
        else:
            pieces += [Piece("removed", removed), Piece("added", added), Piece("same", ours)]
            removed = added = ""
    return [piece for piece in [*pieces, Piece("removed", removed), Piece("added", added)] if piece.text]


Kind = Literal["unchanged", "reworded", "redefined", "added", "removed"]

_CONSEQUENCES: dict[Kind, str] = {
    "unchanged": "Its labels carry over.",
    "reworded": "Its labels carry over.",
    "redefined": "It is labelled again. The old labels stay with the old versions.",
    "added": "It needs labels.",
    "removed": "It is no longer asked. Its labels stay with the old versions.",
}


@dataclass(frozen=True)
class Change:
    key: str
    kind: Kind
    old: Criterion | None
    new: Criterion | None

    @property
    def consequence(self) -> str:
        return _CONSEQUENCES[self.kind]

    @property
    def needs_labels(self) -> bool:
        return self.kind in ("redefined", "added")

    @property
    def diff(self) -> list[Piece]:
        return words(_text(self.old), _text(self.new))


def rubric_diff(old: RubricVersion, new: RubricVersion) -> list[Change]:
    """Every criterion of either version, unchanged ones included, for `parts/rubric_diff.html`."""
    return criteria_diff(old.criteria, new.criteria)


def criteria_diff(old: list[Criterion], new: list[Criterion]) -> list[Change]:
    before = {criterion.key: criterion for criterion in old}
    changes = []
    for criterion in new:
        earlier = before.pop(criterion.key, None)
        changes.append(Change(criterion.key, _kind(earlier, criterion), earlier, criterion))
    return changes + [Change(key, "removed", criterion, None) for key, criterion in before.items()]


def _kind(old: Criterion | None, new: Criterion) -> Kind:
    if old is None:
        return "added"
    if old.definition_id != new.definition_id:
        return "redefined"
    return "unchanged" if _text(old) == _text(new) else "reworded"


def _text(criterion: Criterion | None) -> str:
    if criterion is None:
        return ""
    passes = criterion.definition.value(criterion.pass_level)
    return "\n".join(
        [
            criterion.question,
            *(f"{value}: {text}" if text else str(value) for value, text in criterion.options),
            f"Scale: {criterion.scale}. "
            + ("No pass line. " if passes is None else f"Passes at {passes}. ")
            + ("Uses the reference." if criterion.use_reference else "Ignores the reference."),
        ]
    )
