"""The gate's rules as a lead reads them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from calibration.metrics.decisions.rules import EITHER_WAY

_RULES = {
    "items": ("Sealed items", ",", "Fully labelled, with every dispute settled."),
    "images": ("Different groups", ",", "Items that share an input, such as an image or a prompt, count as one."),
    "minority": ("Items outside the commonest class", ",", "Without them, one constant answer would look right."),
    "kappa": ("Kappa, {weighting}", "z.3f", "Agreement with gold beyond chance: 0 is guessing and 1 is perfect."),
    "bound": ("Lower bound of kappa", "z.3f", "How low it could really be, allowing for luck over three attempts."),
    "offset": ("Offset", "+z.2f", "How many steps it scores above gold, on average."),
    "offset_at_worst": ("Offset, at worst", "+z.2f", "What it could be if the items that it failed on were answered."),
    "spearman": ("Spearman", "z.3f", "Whether it puts outputs in the same order as gold."),
    "line_fails": ("Bad outputs kept on the failing side", ".1%", "Of those that gold scores under {pass_at}."),
    "line_passes": ("Good outputs kept on the passing side", ".1%", "Of those that gold scores {pass_at} or more."),
    "true_negative_rate": ("True-negative rate", ".1%", "The share of bad outputs that it catches."),
    "true_positive_rate": ("True-positive rate", ".1%", "The share of good outputs that it passes."),
}


class Words(NamedTuple):
    title: str
    found: str
    needed: str
    meaning: str


def describe(rule: Mapping[str, Any], criterion: Mapping[str, Any]) -> Words:
    """Both are parts of an attempt's stored figures."""
    title, style, meaning = _RULES[rule["rule"]]
    limit = f"{rule['limit']:.0%}" if style == ".1%" else f"{rule['limit']:{',' if style == ',' else '.2f'}}"
    return Words(
        title.format(**criterion),
        "undefined" if rule["value"] is None else format(rule["value"], style),
        f"within ±{limit}" if rule["rule"] in EITHER_WAY else f"at least {limit}",
        meaning.format(**criterion),
    )
