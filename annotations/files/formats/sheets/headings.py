"""The name of each column of a sheet or CSV file, from a header of one row or several."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from annotations.files.base.cells import plain
from annotations.files.formats import texts
from annotations.files.formats.sheets.marks import PICTURE, Covered

Top = Sequence[Sequence[str]]

_TIERS = 3


class Header(NamedTuple):
    """It is the rows from `first` to `last`."""

    names: list[str]
    first: int
    last: int


def single(top: Top, known: Collection[str]) -> Header:
    at, _ = texts.find_header(top, known)
    return Header([cell.strip().lstrip("\ufeff") for cell in top[at]], at, at)


def find(top: Top, known: Collection[str]) -> Header:
    width = max(map(len, top))
    rows = [_texts(row, width) for row in top]
    at, _ = texts.find_header([row[: len(given)] for row, given in zip(rows, top, strict=True)], known)
    if survey := _qualtrics(rows, known):
        return survey
    last, upper = at, rows[at]
    while last + 1 < min(len(rows), at + _TIERS) and _continues(upper, top[last + 1], rows[last + 1], known):
        last += 1
        upper = [below or above for above, below in zip(upper, rows[last], strict=True)]
    names, first = rows[last], last
    for above in reversed(range(max(last - _TIERS + 1, 0), last)):
        if above < at and not _needs(names, top[above + 1], rows[above], known):
            break
        names, first = _under(names, top[above], rows[above], known), above
    # Where the rows above do not tell two columns apart, the message names the heading as the file has it.
    return Header(rows[at], at, at) if twice(names) and twice(rows[at]) else Header(names, first, last)


def twice(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(filter(None, names)).items() if count > 1]


def _texts(row: Sequence[str], width: int) -> list[str]:
    return [cell.strip().lstrip("\ufeff" + PICTURE) for cell in row] + [""] * (width - len(row))


def _is_known(text: str, known: Collection[str]) -> bool:
    return len(text) < 200 and plain(text) in known


def _qualtrics(rows: Top, known: Collection[str]) -> Header | None:
    """Qualtrics heads a column with a code, then its question and, except in a workbook, an `ImportId`."""
    for at, codes in enumerate(rows[:-1]):
        ids = [cell for row in rows[at + 2 : at + 3] for cell in row if cell]
        has_ids = bool(ids) and all(cell.startswith(('{"ImportId"', "{'ImportId'")) for cell in ids)
        if has_ids or _has_questions(rows[at : at + 3]):
            pairs = zip(codes, rows[at + 1], strict=True)
            asked = [text if _is_known(text, known) and not _is_known(code, known) else code for code, text in pairs]
            return Header(list(codes) if twice(asked) else asked, at, at + 1 + has_ids)
    return None


def _has_questions(rows: Top) -> bool:
    if "ResponseId" not in rows[0]:
        return False
    second, *third = (row[rows[0].index("ResponseId")] for row in rows[1:])
    translated = bool(third) and third[0].startswith("R_") and not second.startswith("R_")
    return second == "Response ID" or (translated and sum(a == b != "" for a, b in zip(*rows[:2], strict=True)) > 0)


def _continues(upper: list[str], cells: Sequence[str], lower: list[str], known: Collection[str]) -> bool:
    """Whether a row holds headings too. A row of values has its own under the first heading, at least."""
    pairs = [(above, below) for above, below in zip(upper, lower, strict=True) if above or below]
    filled = [below for below in lower if below]
    if not any(above and below for above, below in pairs):  # pandas gives the name of its index a row of its own
        return bool(filled) and all(_is_known(below, known) for below in filled)
    if any(isinstance(cell, Covered) and cell.whole.strip() == upper[at] != "" for at, cell in enumerate(cells)):
        return True
    if pairs[0][1] not in ("", pairs[0][0]):
        return False
    # A group's heading is repeated over the next column, or leaves it empty.
    grouped = [then[0] in ("", one[0]) for one, then in pairwise(pairs)] + [pairs[-1][0] in twice(upper)]
    alone = [(above, below) for (above, below), group in zip(pairs, grouped, strict=True) if above and not group]
    if not all(below in ("", above) or _is_known(below, known) or below in twice(lower) for above, below in alone):
        return False
    named = [below for above, below in pairs if _is_known(below, known) and not _is_known(above, known)]
    return bool(named if any(grouped) else twice(named)) or _repeats(upper, lower)


def _repeats(upper: list[str], lower: list[str]) -> bool:
    """Whether two groups of columns have the same different names under them, as `Ana, Ben, Ana, Ben`."""
    groups: dict[str, list[str]] = {}
    for group, name in zip(_spread(upper), lower, strict=True):
        groups.setdefault(group, []).extend(filter(None, [name]))
    return bool(twice(["\n".join(names) for names in groups.values() if len(set(names)) == len(names) > 1]))


def _needs(names: list[str], cells: Sequence[str], above: list[str], known: Collection[str]) -> bool:
    """Whether the row above is part of the header, and no title: it tells columns apart, or names one."""
    if twice(names):
        return True
    merged = {at for at, cell in enumerate(cells) if isinstance(cell, Covered)}
    lacking = [at for at, name in enumerate(names) if above[at] and not name]
    return any(at in merged or (_is_known(above[at], known) and sum(map(bool, above)) > 1) for at in lacking)


def _spread(row: list[str]) -> list[str]:
    """Each heading over the empty cells to its right, which is how a CSV file keeps a merged one."""
    spread: list[str] = []
    for text in row:
        spread.append(text or (spread[-1] if spread else ""))
    return spread


def _under(names: list[str], cells: Sequence[str], above: list[str], known: Collection[str]) -> list[str]:
    """A group's heading joins those under it where they need it: `Ana correct`, but not `Input image`."""
    across = {at: one for at, one in enumerate(cells) if isinstance(one, Covered) and one.column != at}
    own = [text if name else "" for text, name in zip(above, names, strict=True)]
    groups = [across[at].whole.strip() if at in across else text for at, text in enumerate(own)]
    groups = groups if across else _spread(own)
    pairs, repeated = list(zip(groups, names, strict=True)), set(twice(names))
    if any(name in repeated and not group for group, name in pairs):
        return [name or text for name, text in zip(names, above, strict=True)]
    telling = {group for group, name in pairs if name in repeated}
    telling |= {group for group in groups if _is_known(group, known)} - {g for g, n in pairs if _is_known(n, known)}
    joined = []
    for (group, name), text in zip(pairs, above, strict=True):
        # Without merged cells, nothing says where the last group ends.
        unsure = not across and not text and group == groups[-1] and bool(repeated) and name not in repeated
        tells = name and group in telling and group != name and not unsure
        joined.append(f"{group} {name}" if tells else name or text)
    return joined
