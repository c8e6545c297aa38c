"""The server's side of `--server`: one command on a thread of its own, and its output as a stream of events."""

import json
import logging
import queue
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from django.core.management import get_commands, load_command_class
from django.db import connection

from annotations.core.errors import BadInput
from annotations.files import sources
from calibrant import worker
from calibrant.management import base, remote
from calibrant.management.remote.caller import Caller, Left, Stream
from calibrant.management.remote.sent_files import Need

MOST_AT_ONCE = 8  # each holds one of the threads that serve pages
SECONDS_BETWEEN_SIGNS = 1  # they keep a proxy from closing the line, and show when the caller has
LAST = ("exit", "need", "fault")

_places = threading.BoundedSemaphore(MOST_AT_ONCE)

logger = logging.getLogger(__name__)


def find(name: str) -> base.Command:
    if name not in get_commands():
        raise BadInput(f"This server has no command {name[:100]!r}. `calibrant help` lists them.")
    if name in remote.WITH_NO_DATABASE:
        raise BadInput(f"`calibrant {name}` needs no server. Give it on your own machine.")
    if get_commands()[name] != "calibrant" or name in remote.ON_THE_SERVERS_MACHINE:
        raise BadInput(remote.only_on_its_machine(name))
    command = load_command_class("calibrant", name)
    if not isinstance(command, base.Command) or not command.needs_database:  # with no actor, it has no permissions
        raise BadInput(remote.only_on_its_machine(name))
    return command


def stream(command: base.Command, arguments: Sequence[str], caller: Caller) -> Iterator[bytes]:
    """Nothing starts until this is read. Closing it early interrupts the command."""
    if not connection.in_atomic_block:
        connection.close()  # this thread only passes events on
    if not _places.acquire(blocking=False):
        yield _line({"event": "fault", "code": "busy", "error": f"The server is running {MOST_AT_ONCE} commands."})
        return
    thread = threading.Thread(target=_work, args=(command, arguments, caller), name="command", daemon=True)
    try:
        thread.start()
        event: dict[str, Any] = {"event": "alive"}
        while event["event"] not in LAST:
            try:
                event = caller.events.get(timeout=SECONDS_BETWEEN_SIGNS)
            except queue.Empty:
                event = {"event": "alive"}
            yield _line(event)
    finally:
        caller.interruptions.append(0)
        if thread.is_alive():
            thread.join()  # the request's files are closed after this
        _places.release()


def _line(event: dict[str, Any]) -> bytes:
    return f"{json.dumps(event)}\n".encode()


def _work(command: base.Command, arguments: Sequence[str], caller: Caller) -> None:
    out, err = Stream(caller, "text"), Stream(caller, "message")
    base.caller.set(caller)
    sources.in_place_of_disk.set(caller.files.source)
    worker.interruptions.set(caller.interruptions)
    try:
        parser: Any = command.create_parser("calibrant", arguments[0])
        parser.called_from_command_line = True  # so that a wrong flag gets the usage and exit 2
        parser._print_message = lambda message, _=None: err.write(message)
        options = vars(parser.parse_args(arguments[1:])) | {"traceback": False, "force_color": False, "no_color": True}
        command.execute(**options, stdout=out, stderr=err)
        caller.emit("exit", code=0)
    except SystemExit as stop:
        caller.emit("exit", code=stop.code or 0)
    except Need as need:
        caller.emit("need", **need.event)
    except Left:
        pass
    except Exception:
        logger.exception("The command %s failed", arguments[0])
        caller.emit("fault", code="error", error="The command met a fault in Calibrant. The server's log has more.")
    finally:
        out.drop()
        connection.close()
