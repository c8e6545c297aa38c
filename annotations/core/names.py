"""Names of people, datasets, rubrics and judges, and the `NAME@2` form for versions."""

import re
import unicodedata

from annotations.core.errors import BadInput

MAX_LENGTH = 100
_PART = r"\w(?:[\w .:+-]*[\w+])?"
_NAME = re.compile(rf"{_PART}(?:/{_PART})*")
_GIVEN = re.compile(r'[(\[]?\w[^/<>"\\]*(?:/ ?[(\[]?\w[^/<>"\\]*)*(?<! )')


def check_name(name: str, what: str) -> str:
    if len(name) > MAX_LENGTH or not _NAME.fullmatch(name):
        raise BadInput(
            f"{name[:MAX_LENGTH]!r} cannot name a {what}. Use up to {MAX_LENGTH} letters and digits, "
            "with spaces or any of / . - _ : + between them."
        )
    return name


def check_given_name(name: str, what: str) -> str:
    """A name that another tool chose, such as `large (v2)`, can have any script and most punctuation."""
    kinds = {unicodedata.category(one)[0] for one in name if one not in " \u200c\u200d"}
    if len(name) > MAX_LENGTH or kinds & {"C", "Z"} or not _GIVEN.fullmatch(name):
        raise BadInput(
            f"{name[:MAX_LENGTH]!r} cannot name a {what}. Use up to {MAX_LENGTH} characters on one line, "
            'starting with a letter or digit, and none of < > " \\.'
        )
    return name


def fold(name: str) -> str:
    """What is the same in every spelling of one person's name. It is stored, so it must not change."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).strip().upper().casefold())


def split_version(reference: str) -> tuple[str, int | None]:
    """`captions@2` gives ("captions", 2); a bare name gives None, meaning the newest."""
    match = re.fullmatch(r"(.+)@([0-9]{1,9})", reference)
    return (match[1], int(match[2])) if match else (reference, None)


class NameConverter:
    """A name in a route. It may hold slashes, so exactly one fixed segment must follow it."""

    regex = r"[^\x00]+"

    def to_python(self, value: str) -> str:
        return value

    def to_url(self, value: object) -> str:
        return str(value)
