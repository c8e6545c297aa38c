"""Limits that hold across every process, because the database keeps their count."""

import math
import re
import time

from django.conf import settings
from django.db.models import QuerySet

from annotations.core.errors import BadInput
from annotations.core.locking import writing
from annotations.core.prepared import prepared
from judging.models import Pace

DEFAULT_CONCURRENCY = 8
MAX_CONCURRENCY = 64


def check_concurrency(asked: int | None) -> int | None:
    if asked is not None and not 1 <= asked <= MAX_CONCURRENCY:
        raise BadInput(f"The concurrency is 1 to {MAX_CONCURRENCY} items at once.")
    return asked


def _for_endpoint(given: dict[str, int], endpoint: str, default: int) -> int:
    return given.get(re.sub(r"[^A-Z0-9]", "_", endpoint.upper()), given.get("", default))


def requests_per_minute(endpoint: str) -> int:
    """Zero means no limit."""
    return _for_endpoint(settings.PROVIDER_RPM, endpoint, 0) if endpoint else 0


def concurrency(endpoint: str) -> int:
    """How many items an endpoint may have at once, from runs and scoring together."""
    if not endpoint:
        return MAX_CONCURRENCY
    limit = _for_endpoint(settings.PROVIDER_CONCURRENCY, endpoint, MAX_CONCURRENCY)
    # Any more would only stand in line for the rate limit until they timed out.
    return min(limit, math.ceil(requests_per_minute(endpoint) / 2) or limit)


def fair_share(limit: int, wanted: list[int]) -> int:
    """The most that any one gets, when a limit is shared evenly and none takes more than it wants."""
    for served, want in enumerate(sorted(wanted)):
        share = math.ceil(limit / (len(wanted) - served))
        if want > share:
            return max(share, 1)
        limit -= want
    return max(wanted, default=0)


def turn_with(endpoint: str, patience: float = math.inf) -> float:
    """Book a request to a provider, and give the seconds until it may go."""
    per_minute = requests_per_minute(endpoint)
    return take_turn(f"endpoint:{endpoint}", per_minute, patience=patience) if per_minute else 0.0


def take_turn(name: str, per_minute: int, *, burst: int = 1, patience: float = math.inf) -> float:
    """Book a request under a rate limit, and give the seconds until it may go.

    A wait longer than `patience` is given without booking. Up to `burst` requests may go at once after a lull.
    """
    gap = 60 / per_minute
    with writing(f"pace:{name}", durable=False):
        now = time.time()
        due = max([now, *(booked for (booked,) in _due(name))])
        wait = max(due - now - (burst - 1) * gap, 0.0)
        if wait <= patience:
            Pace.objects.bulk_create(
                [Pace(name=name, due=due + gap)], update_conflicts=True, unique_fields=["name"], update_fields=["due"]
            )
    return wait


@prepared
def _due(name: str) -> QuerySet:
    return Pace.objects.filter(name=name).values_list("due")
