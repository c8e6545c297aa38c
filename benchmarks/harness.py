"""What the benchmarks share. They start servers with `tests.servers`, as the tests do."""

import os
import platform
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.servers import Site

MIB = 2**20


class Usage(NamedTuple):
    seconds: float
    peak_mib: float


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="calibrant-benchmark-") as folder:
        yield Path(folder)


def new_site(folder: Path, **environment: str) -> Site:
    """The real program with its data in `folder`, on the embedded defaults unless `environment` says otherwise."""
    return Site(folder, migrated=False, **{"DATABASE_URL": "", "REDIS_URL": ""} | environment)


def enter(site: Site) -> None:
    """Set Django up in this process on the site's database, to seed or read it. A process can do so once."""
    import django

    from calibrant.home import prepare_database

    os.environ.update(site.env)
    django.setup()
    prepare_database()


def resident_mib(pid: int) -> float:
    """The memory of a process and its children."""
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]) / MIB


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def watch(pid: int, work: Callable[[], object]) -> Usage:
    """The time that the work takes, and that process's peak memory meanwhile, sampled every 50 ms."""
    peak = 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed, work)
        while not running.done():
            with suppress(psutil.Error):
                peak = max(peak, resident_mib(pid))
            wait([running], 0.05)
    return Usage(running.result(), peak)


def measure(command: Sequence[str], env: Mapping[str, str] | None = None) -> Usage:
    """Run a command to its end, with its output discarded."""
    process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL)
    usage = watch(process.pid, process.wait)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage


def print_side_by_side(ours: Mapping[str, tuple[float, str]], theirs: Mapping[str, tuple[float, str]]) -> None:
    """Each measure is a cost, or 0 where none compares, with the words for it."""
    rows = []
    for name, (cost, words) in ours.items():
        their_cost, their_words = theirs.get(name, (0, ""))
        rows.append([name, their_words, words, f"{their_cost / cost:.1f}" if cost and their_cost else ""])
    print_table(["Measure", "Label Studio", "Calibrant", "Times better"], rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, followed by the machine that produced it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    memory = psutil.virtual_memory().total / 2**30
    print(f"\n{os.cpu_count()} cores, {memory:.0f} GiB, {platform.machine()}, Python {platform.python_version()}\n")
