"""Amounts of money as people read them."""

import math


def dollars(amount: float | None) -> str:
    """To the cent, or to two figures where that would hide them. No price is never shown as free."""
    if amount is None:
        return "unpriced"
    places = min(1 - math.floor(math.log10(amount)), 6) if 0 < amount < 0.1 else 2
    return f"${amount:,.{places}f}"
