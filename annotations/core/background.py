"""Celery helpers that every layer uses."""

from collections.abc import Callable
from typing import Any

from celery import shared_task

PERIODIC: dict[str, float] = {}


def periodic(seconds: float) -> Callable[[Callable[[], None]], Any]:
    """Make a function in an app's `tasks` package a task that the scheduler sends at start and every `seconds`."""

    def register(function: Callable[[], None]) -> Any:
        name = f"{function.__module__}.{function.__name__}"
        PERIODIC[name] = seconds
        return shared_task(name=name)(function)

    return register
