"""Text across case, spacing and width, and its token overlap."""

import re
import unicodedata
from collections import Counter

# Scripts that are written without spaces: Han, kana and Thai.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Combining marks and the Indic vowel signs, which `\w` leaves out though they are parts of words.
_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"

_TOKEN = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]+|[{_MARKS}]|(?<=\d)[.,](?=\d))+")
_NOT_WORD = re.compile(rf"[^\w{_MARKS}{UNSPACED}]|_")
_SPACE = re.compile(r"\s")
_LOOKALIKES = str.maketrans("‘’“”‐‑–—−。、٫٬", "''\"\"-----.,.,", "\u00ad\u061c\u200b\u200e\u200f\u2060\ufeff")


def narrow(text: str) -> str:
    """Full-width and typographic characters as plain ones, and any run of spaces as one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    return " ".join(text.split())


def dropped(ignore_punctuation: bool) -> re.Pattern[str]:
    """The characters that do not count when texts are compared."""
    return _NOT_WORD if ignore_punctuation else _SPACE


def squeeze(narrowed: str, ignore_punctuation: bool = False) -> str:
    return dropped(ignore_punctuation).sub("", narrowed.casefold())


def tokens(text: str) -> list[str]:
    """Chinese by character, and other text by word."""
    return _TOKEN.findall(narrow(text).casefold())


def similarity(output: str, reference: str) -> float:
    """Token-overlap F1."""
    ours, theirs = tokens(output), tokens(reference)
    if not ours or not theirs:
        return float(narrow(output) == narrow(reference))
    return 2 * (Counter(ours) & Counter(theirs)).total() / (len(ours) + len(theirs))
