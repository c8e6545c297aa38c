"""What every Calibrant command shares: `--json`, `--as`, a ready database and the exit codes."""

import json
import os
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.core.management.base import BaseCommand
from django.core.serializers.json import DjangoJSONEncoder

from annotations.core import doors
from annotations.core.errors import BadInput, explain
from annotations.models import SYSTEM, Actor
from annotations.people import accounts
from calibrant.home import prepare_database
from calibrant.importing.writing.publish import recover


@dataclass
class Result:
    """`data` is printed under `--json`, and `text` otherwise."""

    data: Any
    text: str
    exit_code: int = 0


class Command(BaseCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--no-color",
        "--force-color",
    }
    needs_database = True

    def arguments(self, parser: ArgumentParser) -> None:
        """Declare the command's own arguments."""

    def run(self, args: Namespace, actor: Actor) -> Result | None:
        """Call the service. `actor` is the person named with `--as`, or `SYSTEM` for whoever holds the database."""
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.arguments(parser)
        parser.add_argument("--json", action="store_true", help="print one JSON document")
        if self.needs_database:
            parser.add_argument("--as", dest="acting_as", metavar="NAME", help="act as this person, with their role")

    @doors.through("command")
    def handle(self, *_: Any, **options: Any) -> None:
        args = Namespace(**options)
        try:
            actor: Actor = SYSTEM
            if self.needs_database:
                prepare_database()
                recover()
                actor = accounts.get_account(args.acting_as) if args.acting_as else SYSTEM
            result = self.run(args, actor)
        except BrokenPipeError:  # as in `calibrant export … | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except Exception as exception:
            error = explain(exception)
            if error is None or args.traceback:
                raise
            self.stderr.write(error.full_text())
            result = Result(error.as_json(), "", error.exit_code)
        if result is None:
            return
        if args.json:
            self.stdout.write(json.dumps(result.data, cls=DjangoJSONEncoder, allow_nan=False))
        elif result.text:
            self.stdout.write(result.text)
        if result.exit_code:
            sys.exit(result.exit_code)

    def say(self, message: str) -> None:
        """Progress and remarks, which go to standard error."""
        self.stderr.write(message, style_func=str)


def mapping(pairs: list[str]) -> dict[str, list[str]]:
    """What `--map` says: for each field, its columns."""
    columns: dict[str, list[str]] = {}
    for pair in pairs:
        field, equals, column = pair.partition("=")
        if not equals:
            raise BadInput(f"--map takes FIELD=COLUMN, such as output=answer, not {pair!r}.")
        columns.setdefault(field.strip(), []).extend([column] if column else [])
    return columns


def read_text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def writing_file(path: str) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all, so that a failure spares an earlier one of that name."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise BadInput(f"{path}: this is not a file.")
    try:
        descriptor, draft = tempfile.mkstemp(dir=target.parent, suffix=".part")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}.") from error
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
