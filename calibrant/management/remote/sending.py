"""The program's side. It loads neither Django nor the settings, so it makes no data folder."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field

from calibrant.client import commands
from calibrant.client.connection import CalibrantError, Connection
from calibrant.management import remote

REFUSED, BAD_INPUT, NO_RESULT, INTERRUPTED = 1, 2, 3, 130

# Exit 1 is a command's own answer, such as a judge that did not pass, so no trouble on the way there may end with it.
_EXIT_CODES = {
    "forbidden": REFUSED,  # as with --as
    **dict.fromkeys(("bad_input", "unreachable", "redirected", "not_calibrant"), BAD_INPUT),
    **dict.fromkeys(("authentication_failed", "not_authenticated"), BAD_INPUT),
}


@dataclass
class CommandLine:
    """The program's arguments, less `--server` and `--token`, which may stand anywhere among them."""

    arguments: list[str] = field(default_factory=list)
    flags: dict[str, str | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, words: Sequence[str]) -> "CommandLine":
        line, rest = cls(), list(words)
        while rest and rest[0] != "--":
            flag, equals, value = (word := rest.pop(0)).partition("=")
            if flag not in ("--server", "--token"):
                line.arguments.append(word)
            elif equals:
                line.flags[flag] = value
            else:
                line.flags[flag] = rest.pop(0) if rest and not rest[0].startswith("--") else None
        line.arguments += rest
        return line

    @property
    def is_remote(self) -> bool:
        """A flag with an empty value counts, lest a CI job with an unset variable act on a data folder of its own."""
        return bool(self.flags or os.environ.get("CALIBRANT_SERVER", "").strip())

    @property
    def needs_no_data(self) -> bool:
        asks_for_help = {"-h", "--help", "--version"} & set(self.arguments)
        return not self.arguments or self.arguments[0] in remote.WITH_NO_DATABASE or bool(asks_for_help)

    def connection(self) -> Connection:
        try:
            return Connection(self._setting("server", "the server's address"), self._setting("token", "an API token"))
        except ValueError as error:
            raise CalibrantError(str(error), "bad_input") from None

    def _setting(self, name: str, what: str) -> str:
        variable = f"CALIBRANT_{name.upper()}"
        value = self.flags.get(f"--{name}", os.environ.get(variable))
        if not value or not value.strip():
            raise ValueError(f"Give {what} with --{name} or {variable}.")
        return value


def send(line: CommandLine) -> int:
    """Gives the exit code."""
    printer = commands.Printer(sys.stdout.write, sys.stdout.buffer.write, sys.stderr.write, sys.stdout.isatty())
    try:
        if line.arguments[0] in remote.ON_THE_SERVERS_MACHINE:
            raise CalibrantError(remote.only_on_its_machine(line.arguments[0]), "bad_input")
        return commands.run(line.connection(), line.arguments, printer)
    except KeyboardInterrupt:
        print("Interrupted. The server pauses a run or a search, and finishes anything else.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(line, CalibrantError(f"This machine could not write a file: {error.strerror}.", "error"))
    except CalibrantError as error:
        return _fail(line, error)


def _fail(line: CommandLine, error: CalibrantError) -> int:
    print(error, file=sys.stderr)
    if "--json" in line.arguments:
        print(json.dumps({"error": str(error), "code": error.code}))
    return _EXIT_CODES.get(error.code, NO_RESULT)
