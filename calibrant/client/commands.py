"""A command that the server runs for the token's owner. `calibrant/management/running.py` is the other end.

The answer is a stream of events, one to a line. It ends with `exit`, or with `need`, which asks for a file of this
machine: the command has done nothing yet, and is given again with that file.
"""

import base64
import json
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import IO, Any

from calibrant.client.connection import CalibrantError, Connection
from calibrant.client.files import MIB, Parcel, whole_file

MOST_ROUNDS = 200
SECONDS_WHILE_BUSY = 5

Event = dict[str, Any]


@dataclass(frozen=True)
class Printer:
    """Where a command's standard output goes, as text or as bytes, and its messages."""

    text: Callable[[str], object]
    data: Callable[[bytes], object]
    message: Callable[[str], object]
    is_terminal: bool = False


def run(connection: Connection, arguments: Sequence[str], printer: Printer) -> int:
    """Gives the exit code."""
    with tempfile.TemporaryFile() as file:
        parcel = Parcel(file)
        for _ in range(MOST_ROUNDS):
            last = _ask(connection, arguments, printer, parcel)
            if last["event"] == "exit":
                return int(last["code"])
            if last["event"] == "need":
                _check_named(last["path"], arguments)
                parcel.add(last)
            elif last["code"] == "busy":
                printer.message(f"{last['error']} Waiting for a place.\n")
                time.sleep(SECONDS_WHILE_BUSY)
            else:
                raise CalibrantError.of(last)
    raise CalibrantError(f"The server did not take the command up in {MOST_ROUNDS} tries.", "busy")


def _ask(connection: Connection, arguments: Sequence[str], printer: Printer, parcel: Parcel) -> Event:
    command = json.dumps({"arguments": arguments, "is_terminal": printer.is_terminal, "files": parcel.listed}).encode()
    boundary = uuid.uuid4().hex
    part = f'--{boundary}\r\nContent-Disposition: form-data; name="{{0}}"; filename="{{0}}"\r\n\r\n'
    head = part.format("command").encode() + command + b"\r\n" + part.format("files").encode()
    foot = f"\r\n--{boundary}--\r\n".encode()

    def body() -> Iterator[bytes]:
        parcel.file.seek(0)
        yield head
        yield from iter(partial(parcel.file.read, MIB), b"")
        yield foot

    length = len(head) + parcel.file.seek(0, 2) + len(foot)
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(length)}
    follow = partial(_follow, connection, arguments, printer)
    last = connection.exchange("POST", "commands", body, headers, follow, repeatable=False)
    if isinstance(last, OSError):
        raise last
    return last


def _follow(
    connection: Connection, arguments: Sequence[str], printer: Printer, response: HTTPResponse
) -> Event | OSError:
    """The last event. A fault in writing on this machine is handed back, so that it is not taken for the network's."""
    with ExitStack() as writing:
        file: IO[bytes] | None = None
        for event in _events(response):
            try:
                match event["event"]:
                    case "text":
                        printer.text(connection.without_token(event["text"]))
                    case "message":
                        printer.message(connection.without_token(event["text"]))
                    case "data":
                        (file.write if file else printer.data)(base64.b64decode(event["data"]))
                    case "file":
                        _check_named(event["path"], arguments)
                        file = writing.enter_context(whole_file(event["path"]))
                    case "file_end":
                        writing.close()
                        file = None
                    case "exit" | "need" | "fault":
                        _drop_draft(writing)
                        return event
            except OSError as error:
                _drop_draft(writing)
                return error
    raise AssertionError


def _drop_draft(writing: ExitStack) -> None:
    """A file that was begun and not ended does not appear."""
    writing.__exit__(EOFError, EOFError(), None)


def _events(response: HTTPResponse) -> Iterator[Event]:
    try:
        for line in response:
            if not line.endswith(b"\n"):
                break
            event = json.loads(line)
            if not isinstance(event, dict) or "event" not in event:
                raise ValueError("this is no event")
            yield event
    except IncompleteRead:
        pass
    raise HTTPException("the connection was closed before the command had ended")


def _check_named(path: str, arguments: Sequence[str]) -> None:
    if not any(path == one or (one.startswith("--") and one.partition("=")[2] == path) for one in arguments[1:]):
        raise CalibrantError(f"The server asked for {path!r}, which the command does not name.", "not_calibrant")
