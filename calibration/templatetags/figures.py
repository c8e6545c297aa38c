"""Figures and interval plots. Each takes a `Figure` or its JSON."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from django import template

from calibration.metrics.figure import Figure

register = template.Library()
AnyFigure = Figure | Mapping[str, Any]
QUARTERS = (0, 0.25, 0.5, 0.75, 1)


def _read(given: AnyFigure) -> Figure:
    return given if isinstance(given, Figure) else Figure(**given)


@register.filter
def number(value: float | None, style: str = "") -> str:
    """Three decimals, or by `style`: `short` for two, `signed`, or `percent`."""
    if value is None:
        return "undefined"
    if style == "percent":
        digits = 1 if 0 < value < 0.01 or 0.99 < value < 1 else 0
        return f"{value:z.{digits}%}".replace("-", "−")
    return format(value, {"": "z.3f", "short": "z.2f", "signed": "+z.2f"}[style]).replace("-", "−")


@register.inclusion_tag("figures/figure.html")
def figure(given: AnyFigure, style: str = "", n: bool = False) -> dict[str, Any]:
    """The value with its interval, or the reason that there is none. `n=True` adds the number of items."""
    return {"figure": _read(given), "style": style, "ends": style or "short", "with_n": n}


def _place(value: float, low: float, high: float) -> str:
    return f"{3 + 94 * (min(max(value, low), high) - low) / (high - low):.2f}%"


def _places(shown: Figure, low: float = 0, high: float = 1) -> dict[str, str] | None:
    if shown.value is None:
        return None
    ends = {"value": shown.value, "low": shown.low, "high": shown.high}
    return {name: _place(shown.value if end is None else end, low, high) for name, end in ends.items()}


@register.inclusion_tag("figures/interval.html")
def interval(
    given: AnyFigure, gate: float | None = None, people: AnyFigure | None = None, low: float = 0, high: float = 1
) -> dict[str, Any]:
    """One row of an interval plot, for a table cell: a dot and bar, the gate's line and the people's band."""
    return {
        "figure": _read(given),
        "at": _places(_read(given), low, high),
        "gate": None if gate is None else _place(gate, low, high),
        "people": _places(_read(people), low, high) if people else None,
    }


@register.inclusion_tag("figures/axis.html")
def interval_axis(low: float = 0, high: float = 1) -> dict[str, Any]:
    """The scale for the head of a column of `interval` rows."""
    step = 2 if high - low <= 1.2 else 5
    tenths = [tenth for tenth in range(math.ceil(low * 10), math.floor(high * 10) + 1) if tenth % step == 0]
    return {"ticks": [(_place(tenth / 10, low, high), f"{tenth / 10:g}".replace("-", "−")) for tenth in tenths]}


@register.inclusion_tag("figures/rates.html")
def rates(people: AnyFigure, raw: AnyFigure, corrected: AnyFigure) -> dict[str, Any]:
    """One row of a plot of rates, for a table cell. `figures/rates_legend.html` is its key."""
    given = [("people", "People", people, 8), ("judge", "Judge alone", raw, 20), ("both", "Corrected", corrected, 32)]
    marks = [
        {"kind": kind, "title": title, "figure": _read(shown), "y": y, **at}
        for kind, title, shown, y in given
        if (at := _places(_read(shown)))
    ]
    return {"marks": marks, "grid": [_place(share, 0, 1) for share in QUARTERS]}


@register.inclusion_tag("figures/axis.html")
def rates_axis() -> dict[str, Any]:
    """The scale for the head of a column of `rates` rows."""
    return {"ticks": [(_place(share, 0, 1), f"{share:.0%}") for share in QUARTERS]}


@register.simple_tag
def plot_low(figures: Iterable[AnyFigure]) -> float:
    """A left end for the axis that leaves none of the figures off it."""
    lows = [shown.value if shown.low is None else shown.low for shown in map(_read, figures)]
    return max(-1, min(0, math.floor(5 * min((low for low in lows if low is not None), default=0)) / 5))
