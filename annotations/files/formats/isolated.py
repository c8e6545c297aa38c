"""Runs a reader of a binary format in a process of its own, under caps on memory and time.

A few kilobytes of PDF or Excel can ask for gigabytes, and their libraries then abort the process. This way the server
survives, and never loads them.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, TypeVar

from annotations.core.errors import BadInput
from annotations.files.base import limits

T = TypeVar("T")


def stream(reader: Callable[..., Iterator[T]], file: IO[bytes], *arguments: str) -> Iterator[T]:
    """What `reader(file, *arguments)` yields. Its module must not need Django."""
    command = [sys.executable, "-m", __name__, reader.__module__, reader.__name__, *arguments]
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.seek(0)
        pipes: dict[str, Any] = {"stdin": copy, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(command, cwd=Path(__file__).parents[3], env=env, **pipes) as child:
            try:
                while (value := pickle.load(child.stdout)) is not None:  # type: ignore[arg-type]
                    if isinstance(value, BadInput):
                        raise value
                    yield value
            except (EOFError, pickle.UnpicklingError) as error:
                raise _too_costly() from error
            finally:
                child.kill()


def _too_costly() -> BadInput:
    return BadInput(
        f"reading it takes more than {limits.CONVERSION_BYTES // limits.MIB:,} MiB of memory or "
        f"{limits.CONVERSION_SECONDS} seconds. Split it, or save a table as CSV."
    )


def _serve(module: str, name: str, *arguments: str) -> None:
    with suppress(ImportError, ValueError):  # Windows has no such caps, and a tighter one may be in force
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (limits.CONVERSION_SECONDS,) * 2)
        resource.setrlimit(resource.RLIMIT_DATA, (limits.CONVERSION_BYTES,) * 2)
    reader = getattr(import_module(module), name)
    ending = None
    try:
        for value in reader(sys.stdin.buffer, *arguments):
            pickle.dump(value, sys.stdout.buffer)
    except BadInput as error:
        ending = error
    except MemoryError:
        ending = _too_costly()
    except Exception as error:  # these libraries raise many kinds of error for a damaged file
        ending = BadInput(f"it is damaged, or is not what its name says ({str(error)[:200]}).")
    pickle.dump(ending, sys.stdout.buffer)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
