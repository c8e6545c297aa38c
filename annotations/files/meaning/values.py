"""A cell as a level of a scale, in the words that people and their tools write it in."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from annotations.core.errors import BadInput
from annotations.core.names import fold
from annotations.files.base import advice, cells
from annotations.models import Definition, Scale

REMEMBERED = 2000

# Only words that answer the question itself. Whether `good` or `accept` means yes depends on how it is asked.
_YES = "ja oui sí si sì sim tak да так evet ya 是 是的 はい 예 네 نعم हाँ wahr vrai verdadero vero verdadeiro истина"
_NO = "nein non não nee nej nei nie нет ні hayır tidak 否 不是 いいえ 아니오 아니요 لا नहीं falsch faux falso ложь"
_ANSWERS = {fold(word): level for level, words in enumerate((_NO, _YES)) for word in words.split()}
_NEGATIONS = ("not", "non", "in", "un")
_ANSWERS |= dict.fromkeys("✓✔✅👍", 1) | dict.fromkeys("✗✘❌👎", 0)
_DESCRIBED = re.compile(r"(.+?)(?:\s+-\s*|-\s+|(?<=\d)(?:-|\.?\s)(?=[^\W\d])|\s*[–—:：=()（）]\s*)(.+?)[)）]?")
# A form numbers these choices too, as in `0 - Not applicable`.
_NO_ANSWER = re.compile(
    r"not? (applicable|answer|opinion|rated|sure)|(can.?t|cannot|do.?n.?t|do not) (tell|say|judge|know)|"
    r"unsure|unknown|skip|^or ",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"([+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?)\s*(%)?")

Descriptions = Mapping[str, Sequence[str]]  # for each criterion, a text for each level


class Meaning(NamedTuple):
    """`level` is None for a mark of a missing value, and for a word that is `unknown`."""

    level: int | None
    by: Literal["scale", "choice", "wording", "mark", "unknown"]


class Values:
    """`chosen` gives words their levels, each as `LEVEL` or `CRITERION:LEVEL`. With no level a word is a gap."""

    def __init__(
        self, criteria: Mapping[str, Definition], descriptions: Descriptions, chosen: Mapping[str, Sequence[str]]
    ) -> None:
        self._criteria, self._descriptions = criteria, descriptions
        self._chosen: dict[tuple[str, str], int | None] = {}
        self.met: dict[tuple[str, str], Meaning] = {}  # by criterion and word
        for word, targets in chosen.items():
            for key, level in (pair for target in targets or [""] for pair in self._meant(word, target).items()):
                if self._chosen.setdefault((key, spelling(word)), level) != level:
                    raise BadInput(f"{word!r} is given two values of {key}.")

    def _meant(self, word: str, target: str) -> dict[str, int | None]:
        """A level that some scale has as written is that scale's alone, so `1` is not also yes."""
        every = self._criteria
        if not target:
            return dict.fromkeys(every)
        if exact := {key: one.levels.index(target) for key, one in every.items() if target in one.levels}:
            return dict(exact)
        key, colon, rest = target.partition(":")
        if colon and key in every:
            return {key: every[key].level(rest) if rest else None}
        if loose := {key: level for key, one in every.items() if (level := _on_scale(one, target)) is not None}:
            return dict(loose)
        scales = "; ".join(f"{key} has {', '.join(one.levels)}" for key, one in every.items())
        raise BadInput(f"{word!r} cannot be read as {target!r}, which is no value of the rubric: {scales}.")

    def level(self, key: str, word: str) -> int | None:
        level, by = self.meaning(key, word)
        if by == "unknown":
            raise BadInput(
                f"{word[:100]!r} is not a value of {key}; use one of {', '.join(self._criteria[key].levels)}. "
                f"Or say what it means ({advice.value(word[:100])})."
            )
        return level

    def score(self, key: str, word: str) -> float | None:
        """A number on a judge's own scale, or None for a gap."""
        if cells.is_missing(word) or self._chosen.get((key, spelling(word)), 0) is None:
            return None
        if not self._criteria[key].is_ordered:
            raise BadInput(f"{key} has no order, so it takes no raw score. Use one of its values.")
        number = _NUMBER.fullmatch(word.replace("−", "-"))
        score = float(number[1].replace(",", ".")) / (100 if number[2] else 1) if number else math.inf
        if not math.isfinite(score):
            raise BadInput(f"{word[:100]!r} is no raw score; use a number, such as 7 or 0.85.")
        return score

    def meaning(self, key: str, word: str) -> Meaning:
        found = self.met.get((key, word))
        if found is None:
            found = self.work_out(key, word)
            if len(self.met) < REMEMBERED:
                self.met[key, word] = found
        return found

    def work_out(self, key: str, word: str) -> Meaning:
        definition = self._criteria[key]
        if (key, spelling(word)) in self._chosen:
            return Meaning(self._chosen[key, spelling(word)], "choice")
        if (level := _on_scale(definition, word)) is not None:
            return Meaning(level, "scale")
        if word.startswith("[") and len(listed := cells.several(word)) < 2 and listed != [word]:
            return self.work_out(key, word_in(listed)) if listed else Meaning(None, "mark")
        if (level := _worded(definition, self._descriptions.get(key, ()), word[:1000])) is not None:
            return Meaning(level, "wording")
        return Meaning(None, "mark" if cells.is_missing(word) else "unknown")


def word_in(cell: Any) -> str:
    """A cell's text. A list of one is that one, and an empty list is an empty cell."""
    if isinstance(cell, list) and len(cell) < 2:
        cell = cell[0] if cell else None
    return cells.text(cell, "value").strip()


def spelling(word: str) -> str:
    return re.sub(r"(?<=\d)\.0+$", "", fold(word))


def _on_scale(definition: Definition, word: str) -> int | None:
    with suppress(BadInput):
        return definition.level(word)
    return None


def _answer(definition: Definition, word: str) -> int | None:
    """On a binary scale, also yes and no in other languages, and the criterion's own name or its opposite."""
    level = _on_scale(definition, word)
    if level is not None or definition.scale != Scale.BINARY:
        return level
    name, bare = cells.plain(definition.key), fold(word).removesuffix("\ufe0f")
    return ({name: 1} | {prefix + name: 0 for prefix in _NEGATIONS}).get(cells.plain(word), _ANSWERS.get(bare))


def _worded(definition: Definition, descriptions: Sequence[str], word: str) -> int | None:
    """Reads `Excellent`, `5 - Excellent` and `Excellent (5)`, unless the words and the level contradict each other."""
    if len(described := _described(descriptions, word)) == 1:
        return described[0]
    if (level := _answer(definition, word)) is not None or not (parts := _DESCRIBED.fullmatch(word)):
        return level
    for name, rest in (parts.groups(), parts.groups()[::-1]):
        if (level := _answer(definition, name)) is None:
            continue
        if level not in _described(descriptions, rest) and (cells.is_missing(rest) or _NO_ANSWER.search(rest)):
            return None
        if any(descriptions):
            return level if level in _described(descriptions, rest) or _is_free(descriptions, level, rest) else None
        others = {_on_scale(definition, part) for part in re.findall(r"[^\W_]+", rest)}
        others = {*others, _answer(definition, rest)} - {None, level}
        return None if others or re.search(r"\d", rest) else level
    return None


def _is_free(descriptions: Sequence[str], level: int, text: str) -> bool:
    """Whether the rubric says nothing of this level, and the text is not what it says of another."""
    return not (descriptions[level] or _described(descriptions, text) or re.search(r"\d", text))


def _described(descriptions: Sequence[str], text: str) -> list[int]:
    """The levels that have this description, or one that opens with it as `Poor: several errors` does."""
    wanted = cells.plain(text)
    forms = ((whole, re.split(r"[:：.;,(–—]| - ", whole)[0]) for whole in descriptions)
    return [level for level, some in enumerate(forms) if wanted and wanted in map(cells.plain, some)]
