"""Whether a value can be found in the source text."""

import re
from collections.abc import Iterator
from functools import cached_property

from judging.extraction.settings import PLAIN_FIELD, CheckSettings, FieldSettings
from judging.extraction.values import dates, matching, numbers
from judging.extraction.values.matching import Match
from judging.extraction.values.text import UNSPACED, dropped, narrow, squeeze

_LETTER = rf"[^\W\d_{UNSPACED}]"
_INSIDE_NUMBER = r"(?<=\d)(?=[.,]?\d)|(?<=\d[.,])(?=\d)"
_INSIDE = re.compile(rf"{_INSIDE_NUMBER}|(?<={_LETTER})(?={_LETTER})")
_DIGITS = re.compile(r"\d+(?:[.,]\d+)*")
# Digits as many as these are an account or card number, which may be printed in groups.
LONG_NUMBER = 7


class Source:
    """A text to look for values in. A match never begins or ends inside a word or a number."""

    def __init__(self, text: str, settings: CheckSettings) -> None:
        self.settings = settings
        self.narrowed = narrow(text)
        self.folded = self.narrowed.casefold()

    def holds(self, value: str, field: FieldSettings = PLAIN_FIELD) -> bool:
        text = narrow(value)
        if field.type == "identifier":
            return self._prints(self.narrowed, text)
        if field.type != "text":
            amount = matching.amount(value, self.settings)
            if amount and self._holds_amount(text, amount):
                return True
            if amount and not (len(text) >= LONG_NUMBER and text.replace(" ", "").isdigit()):
                return False
        if self._prints(self.folded, text.casefold()):
            return True
        if field.type != "text" and (day := dates.read(text, self.settings.day_order)):
            is_found = any(day.fits(printed) for printed in self._dates) or self._has_squeezed(text, edits=0)
            return is_found or dates.is_hidden_in(self.folded, day)
        return self._has_squeezed(text, self.settings.max_edits)

    def might_hold_date(self, value: str) -> bool:
        """Whether the value is a date that stating the day order could ground."""
        day = dates.read(narrow(value), self.settings.day_order)
        return day is not None and any(day.might_be(printed) for printed in self._dates)

    def might_hold_amount(self, value: str) -> bool:
        """Whether the value is an amount that stating the decimal mark could ground."""
        amount = matching.amount(value, self.settings)
        return amount is not None and Match.AMBIGUOUS_AMOUNT in self._matches(amount)

    def figures(self) -> list[str]:
        """The dates and numbers in the text: all that can be checked of prose."""
        rest, found = self.folded, []
        for written, _ in dates.find(self.folded, self.settings.day_order):
            found.append(written)
            rest = rest.replace(written, " ", 1)
        for digits, amount in numbers.find(rest, self.settings.decimal_mark):
            size, bare = amount.value.copy_abs(), numbers.read(digits, self.settings.decimal_mark)
            found.append(digits if bare and bare.value == size else f"{size.normalize():f}")
        return list(dict.fromkeys(found))

    def _holds_amount(self, text: str, amount: numbers.Amount) -> bool:
        is_plain = self.settings.decimal_mark == "." and self._prints(self.narrowed, text)
        return is_plain or Match.SAME in self._matches(amount)

    def _matches(self, amount: numbers.Amount) -> Iterator[Match]:
        for printed in numbers.printings(self.narrowed, amount, self.settings.decimal_mark):
            yield matching.match_amounts(amount, printed, self.settings)

    @staticmethod
    def _prints(source: str, text: str) -> bool:
        return any(
            not _INSIDE.match(source, at) and not _INSIDE.match(source, at + len(text)) for at in _places(source, text)
        )

    @cached_property
    def _dates(self) -> list[dates.Moment]:
        return [moment for _, moment in dates.find(self.folded, self.settings.day_order)]

    @cached_property
    def _squeezed(self) -> str:
        return squeeze(self.folded, self.settings.ignore_punctuation)

    @cached_property
    def _origins(self) -> list[int]:
        """The place in the text of each character of `_squeezed`."""
        gone = {found.start() for found in dropped(self.settings.ignore_punctuation).finditer(self.folded)}
        return [at for at in range(len(self.folded)) if at not in gone]

    def _is_whole(self, start: int, end: int) -> bool:
        edges = self._origins[start], self._origins[end - 1] + 1
        return not any(_INSIDE.match(self.folded, edge) for edge in edges)

    def _has_squeezed(self, text: str, edits: int) -> bool:
        wanted = squeeze(text, self.settings.ignore_punctuation)
        if any(self._is_whole(at, at + len(wanted)) for at in _places(self._squeezed, wanted)):
            return True
        # Two edits would find any short value anywhere.
        edits = min(edits, (len(wanted) - 1) // 3)
        return edits > 0 and self._has_nearly(wanted, edits)

    def _has_nearly(self, wanted: str, edits: int) -> bool:
        """Cut into one more piece than there are edits, the value has a piece that the source prints exactly."""
        from rapidfuzz.distance import Levenshtein

        source, digits, size = self._squeezed, _DIGITS.findall(wanted), len(wanted) // (edits + 1)
        shifts = range(-edits, edits + 1)
        starts = {
            at - offset + shift
            for offset in range(0, size * (edits + 1), size)
            for at in _places(source, wanted[offset : offset + size])
            for shift in shifts
        }
        return any(
            0 <= start < end <= len(source)
            and Levenshtein.distance(wanted, source[start:end], score_cutoff=edits) <= edits
            and _DIGITS.findall(source[start:end]) == digits
            and self._is_whole(start, end)
            for start in starts
            for end in (start + len(wanted) + shift for shift in shifts)
        )


def _places(source: str, text: str) -> Iterator[int]:
    at = source.find(text) if text else -1
    while at >= 0:
        yield at
        at = source.find(text, at + 1)
