"""Finds the columns of a wide sheet that are headed like a rater's, and are worked out from the others."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from annotations.core.errors import BadInput
from annotations.files.base import columns
from annotations.files.formats.tables import Row
from annotations.files.meaning import values, worked_out
from annotations.files.meaning.worked_out import Cell, Finding
from annotations.models import Definition

ROWS = 2000
CELLS = 100_000
FEWEST = 3  # two raters, and a column made from theirs


def rows_needed(criterion_of: Mapping[str, Definition]) -> int:
    keys = [definition.key for definition in criterion_of.values()]
    return min(ROWS, CELLS // len(keys)) if any(keys.count(key) >= FEWEST for key in keys) else 0


def doubts(rows: Sequence[Row], criterion_of: Mapping[str, Definition], words: values.Values) -> dict[str, Finding]:
    groups: dict[str, dict[str, worked_out.Column]] = defaultdict(dict)
    for column, definition in criterion_of.items():
        groups[definition.key][column] = [_cell(columns.cell(row, column), definition, words) for row in rows]
    return {column: found for group in groups.values() for column, found in worked_out.find(group).items()}


def _cell(value: object, definition: Definition, words: values.Values) -> Cell | None:
    with suppress(BadInput):
        if word := values.word_in(value):
            level, by = words.work_out(definition.key, word)
            if by == "unknown":
                return Cell(word, worked_out.number_in(word), False)
            if level is not None:
                number = worked_out.number_in(definition.levels[level])
                return Cell(word, level if number is None else number, True)
    return None
