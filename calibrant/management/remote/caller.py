"""Whoever gave a command through the API: their files, and the way back to their terminal."""

import base64
import io
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any

from annotations.core.errors import Forbidden
from annotations.models import User
from calibrant.management.remote.sent_files import SentFiles

CHUNK_BYTES = 48 * 1024


class Left(Exception):
    """The caller has hung up, so there is no use in making more of a file."""


@dataclass
class Caller:
    person: User
    files: SentFiles
    is_terminal: bool = False
    events: queue.Queue[dict[str, Any]] = field(default_factory=lambda: queue.Queue(64))
    interruptions: list[int] = field(default_factory=list)  # hanging up counts as Ctrl-C

    def acting_as(self, name: str | None) -> User:
        if name and User.objects.named(name, imported=False) != self.person:
            raise Forbidden(f"This token is {self.person}'s, and acts as nobody else. Use {name[:150]}'s own.")
        return self.person

    def emit(self, event: str, **fields: Any) -> None:
        """Waits for a slow reader, so that a large export is never held in memory."""
        while not self.interruptions:
            with suppress(queue.Full):
                self.events.put({"event": event, **fields}, timeout=0.2)
                return

    @contextmanager
    def writing_file(self, path: str) -> Iterator[IO[bytes]]:
        self.emit("file", path=path)
        with io.BufferedWriter(_Bytes(self), CHUNK_BYTES) as file:
            yield file
        self.emit("file_end")


class _Bytes(io.RawIOBase):
    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self._caller.interruptions:
            raise Left
        chunk = bytes(data[:CHUNK_BYTES])
        self._caller.emit("data", data=base64.b64encode(chunk).decode())
        return len(chunk)


class Stream:
    """Stands in for standard output or standard error."""

    def __init__(self, caller: Caller, event: str) -> None:
        self._caller, self._event = caller, event
        self.buffer = io.BufferedWriter(_Bytes(caller), CHUNK_BYTES)

    def write(self, text: str) -> None:
        self._caller.emit(self._event, text=text)

    def flush(self) -> None:
        self.buffer.flush()

    def isatty(self) -> bool:
        return self._caller.is_terminal and self._event == "text"

    def drop(self) -> None:
        """What an error left unsent is not sent later, by the garbage collector."""
        self.buffer.raw.close()
