"""The columns beside a rater's values that hold their note, explanation or error, such as `gpt reason`."""

import re
from collections.abc import Collection, Sequence

from annotations.files.base.cells import plain
from annotations.files.base.columns import COMPANIONS, WHO, Answer, Layout, Map

_WORDS = {
    "text": {f"{word}{s}" for word in ("note", "comment", "reason", "explanation") for s in ("", "s")},
    "error": {"error"},
}


def _subjects(column: str, words: Collection[str] | None) -> set[str]:
    """What a heading is about, once one of the `words` is taken from either end. None stands for any word."""
    parts = [plain(part) for part in re.findall(r"[^\W_]+", column[:300])]
    ends = [(parts[0], parts[1:]), (parts[-1], parts[:-1])] if len(parts) > 1 else []
    return {"".join(rest) for word, rest in ends if words is None or word in words}


def without(columns: Sequence[str]) -> list[str]:
    """Those that are no companion of another among them."""
    headings, words = set(map(plain, columns)), set().union(*_WORDS.values())
    return [column for column in columns if not _subjects(column, words) & headings]


def attach(layout: Layout, kind: str, spare: Sequence[str], mapping: Map) -> None:
    """Give each column of values its own companions. Those that are nobody's own stay among the layout's fields."""
    prefix = f"{WHO[kind]}."
    owners = {
        plain(column): target.removeprefix(prefix)
        for target, given in mapping.items()
        if target.startswith(prefix)
        for column in given
    }
    for role, field in COMPANIONS[kind].items():
        given = layout.fields[field]
        about = {column: _subjects(column, None) for column in given}
        if field not in mapping:
            about |= {column: found for column in spare if (found := _subjects(column, _WORDS[role]))}
        own = [_own(answer, layout, about, owners) for answer in layout.answers]
        layout.answers = [one._replace(**{role: column}) for one, column in zip(layout.answers, own, strict=True)]
        layout.fields[field] = [column for column in given if column not in own and plain(column) not in owners]
        layout.fields["ignore"] += [column for column in given if column not in layout.fields[field]]


def _own(answer: Answer, layout: Layout, about: dict[str, set[str]], owners: dict[str, str]) -> str:
    """The column that names these values most closely."""
    who, criterion = plain(answer.who), plain(answer.criterion)
    alone = all(one.who == answer.who for one in layout.answers if one.criterion == answer.criterion)
    theirs = [column for column in about if owners.get(plain(column), answer.who) == answer.who]
    for subject in (plain(answer.column), who + criterion, criterion + who, who, criterion * alone):
        for column in theirs:
            if subject in about[column]:
                return column
    elsewhere = {plain(one.column) for one in layout.answers}
    return next((column for column in theirs if plain(column) in owners and not about[column] & elsewhere), "")
