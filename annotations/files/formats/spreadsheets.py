"""Keeps text from running as a formula when an exported CSV file is opened in a spreadsheet."""

import re

# The headers of exported tables. A CSV file with exactly one of them is read back through `unguard`.
EXPORT_COLUMNS = {
    "items": (
        "id",
        "images",
        "instruction",
        "output",
        "context",
        "reference",
        "source_text",
        "source_text_origin",
        "environment_state",
        "metadata",
    ),
    "labels": ("item_id", "annotator", "criterion", "value", "note", "cannot_judge", "blind"),
    "gold": ("item_id", "criterion", "value", "state", "votes", "adjudicator", "reason"),
    "verdicts": ("item_id", "judge", "criterion", "value", "explanation", "error", "trial"),
}

# Text that already starts with apostrophes gains one too, so that taking one away is always exact.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])")


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
