"""The refusals that services raise. Each door turns them into a page, a status or an exit code."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any


class CalibrantError(Exception):
    code = "error"
    title = "That did not work"
    status = 500
    exit_code = 1

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.problems = list(problems)

    def full_text(self) -> str:
        return "\n".join([self.message, *self.problems])

    def __str__(self) -> str:
        return self.full_text()

    def as_json(self) -> dict[str, Any]:
        return {"error": self.message, "code": self.code} | ({"problems": self.problems} if self.problems else {})


class BadInput(CalibrantError):
    code, title, status, exit_code = "bad_input", "That could not be used", 400, 2


class Forbidden(CalibrantError):
    code, title, status = "forbidden", "Not open to you", 403


class NotFound(CalibrantError):
    code, title, status, exit_code = "not_found", "Not found", 404, 2


class Refused(CalibrantError):
    """The request is well formed, but the present state does not allow it."""

    code, title, status = "refused", "Not possible now", 409


class Changed(Refused):
    """What the person was shown is no longer so."""

    code, title = "changed", "This has changed"


class OtherPerson(Refused):
    """The request names the person whose work it is, and someone else is signed in."""

    code, title = "other_person", "Someone else is signed in"


class TooManyTries(Refused):
    code, title, status = "too_many_tries", "Too many tries", 429


class DiskFull(CalibrantError):
    code, title, status = "disk_full", "The disk is full", 507


def explain(exception: BaseException) -> CalibrantError | None:
    """The error to show a person, or None where the exception is a fault in the program."""
    if isinstance(exception, CalibrantError):
        return exception
    cause = exception.__cause__ or exception
    if (
        getattr(exception, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    ):
        return DiskFull("The server's disk is full, so this was not saved. Free some space and try again.")
    return None


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put a file's name, or a row's number, in front of any bad input found inside."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{source}: {error.message}", error.problems) from error
