"""The id that a cell held before a spreadsheet or a data frame took it for a number."""

import re
from decimal import Decimal

WIDEST = 14  # of an id with leading zeros
EXACT_DIGITS = 15  # that a float keeps
WRITTEN_IN_FULL = 11  # the most digits that a spreadsheet shows without rounding them

_WHOLE = re.compile(r"(-?[0-9]{1,30})([.,]0{1,2})?")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([,'\xa0\u202f ])[0-9]{3}(\1[0-9]{3}){0,3}")
_SCIENTIFIC = re.compile(r"[1-9](?:[.,]([0-9]{1,20}))?[eE]\+([0-9]{1,2})")


def is_rounded(written: str) -> bool:
    """Whether it is a number that may have lost its last digits, as `1.23457E+11` has."""
    if found := _SCIENTIFIC.fullmatch(written):
        digits = int(found[2]) + 1
        return digits > EXACT_DIGITS or (digits > WRITTEN_IN_FULL and len(found[1] or "") + 1 < digits)
    found = _WHOLE.fullmatch(written)
    return bool(found and found[2] and len(found[1]) > EXACT_DIGITS)


def spellings(written: str) -> set[str]:
    """The ids that give the same whole number: `101`, `101.0` and `00101`."""
    if is_rounded(written):
        return set()
    if found := _WHOLE.fullmatch(written):
        number = str(int(found[1]))
    elif _GROUPED.fullmatch(written):
        number = re.sub(r"\D", "", written)
    elif _SCIENTIFIC.fullmatch(written) and (value := Decimal(written.replace(",", "."))) == int(value):
        number = str(int(value))
    else:
        return set()
    return {number, f"{number}.0", *(number.zfill(width) for width in range(len(number), WIDEST + 1))}
