"""Which door the present work came through, so that a message can name a control that its reader has."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Door = Literal["page", "api", "command"]

_present: ContextVar[Door] = ContextVar("door", default="api")


def present() -> Door:
    return _present.get()


@contextmanager
def through(door: Door) -> Iterator[None]:
    """Pages and commands enter this. Other work is the API's, unless it goes on with what one of them began."""
    token = _present.set(door)
    try:
        yield
    finally:
        _present.reset(token)


def wording(*, page: str, api: str, command: str) -> str:
    """The words for the present door. Call it when the message is made, not when its module loads."""
    return {"page": page, "api": api, "command": command}[present()]
