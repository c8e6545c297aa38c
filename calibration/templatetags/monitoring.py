"""The monitoring page's charts, and the alarms that other pages show."""

import math
from datetime import date
from typing import Any

from django import template

from annotations.models import Dataset, User
from calibration.monitoring import alarms

register = template.Library()
_LOWEST, _HIGHEST = -3, 3  # the powers of ten that the evidence chart spans


@register.inclusion_tag("monitoring/alarm_notices.html")
def alarm_notices(person: User, dataset: Dataset | None = None) -> dict[str, Any]:
    """The open alarms of one dataset, or of all that the person may see."""
    if not person.is_engineer:
        return {}
    found = alarms.open_alarms(person)
    return {"alarms": found.filter(dataset=dataset) if dataset else found, "named": dataset is None}


@register.inclusion_tag("monitoring/volume_chart.html")
def volume_chart(daily: list[dict[str, Any]]) -> dict[str, Any]:
    most, step = max(day["items"] for day in daily), 100 / len(daily)

    def rising(count: int) -> dict[str, str]:
        height = max(100 * count / most, 1.5) if count else 0
        return {"y": f"{100 - height:.2f}", "height": f"{height:.2f}"}

    bars = [
        day
        | {"day": date.fromisoformat(day["day"]), "x": f"{(at + 0.1) * step:.3f}"}
        | {"whole": rising(day["items"]), "part": rising(day["failed"])}
        for at, day in enumerate(daily)
    ]
    return {"bars": bars, "width": f"{0.8 * step:.3f}", "most": most}


@register.inclusion_tag("monitoring/evidence_chart.html")
def evidence_chart(drift: dict[str, Any]) -> dict[str, Any]:
    """On a logarithmic scale, where a steady drift is a straight line."""

    def height(evidence: float) -> str:
        power = math.log10(min(max(evidence, 10**_LOWEST), 10**_HIGHEST))
        return f"{100 * (_HIGHEST - power) / (_HIGHEST - _LOWEST):.1f}"

    points = [f"{100 * at / drift['audited']:.2f},{height(value)}" for at, value in [(0, 0), *drift["path"]]]
    return {"drift": drift, "points": " ".join(points), "limit": height(drift["threshold"])}
