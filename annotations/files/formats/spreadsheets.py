"""Keeps text from running as a formula when an exported CSV file is opened in a spreadsheet."""

import re
from collections.abc import Sequence

from annotations.models import item_fields

# The headers of exported tables.
EXPORT_COLUMNS = {
    "items": ("id", *item_fields.NAMES),
    "labels": ("item_id", "annotator", "criterion", "value", "note", "cannot_judge", "blind"),
    "gold": ("item_id", "criterion", "value", "state", "votes", "adjudicator", "reason"),
    "verdicts": ("item_id", "judge", "criterion", "value", "explanation", "error", "trial", "raw_score", "shown_first"),
}

# Text that already starts with apostrophes gains one too, so that taking one away is always exact.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def is_export(header: Sequence[str]) -> bool:
    """Whether a CSV file is read back through `unguard`. An earlier release's export lacks the fields added since."""
    lacking = {*item_fields.ADDED, "raw_score", "shown_first"} - set(header)
    return any(list(header) == [name for name in one if name not in lacking] for one in EXPORT_COLUMNS.values())


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
