"""A run at concurrency 32 against a loopback provider, while someone submits a label every second.

python -m benchmarks.judge_runs [--items 1000]
"""

import argparse
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from statistics import median

from benchmarks import harness
from benchmarks.ours import Calibrant
from tests import servers
from tests.fake_provider import FakeProvider, Request

CONCURRENCY, LATENCY = 32, 1.0
JUDGE = "{key: sonnet, rubric: shapes@1, provider: anthropic, model: claude-sonnet-5-6}"


@contextmanager
def served(environment: dict[str, str], team: bool, judge: str = JUDGE) -> Iterator[Calibrant]:
    """With `team`, on PostgreSQL and Redis with two worker processes."""
    with ExitStack() as stack:
        environment = dict(environment)
        if team:
            environment["DATABASE_URL"] = servers.new_database(stack.enter_context(servers.postgres()))
            environment["REDIS_URL"] = stack.enter_context(servers.redis())
        product = Calibrant(stack.enter_context(harness.scratch()), **environment)
        (product.folder / "judge.yaml").write_text(judge)
        for kind in ("rubric", "judge"):
            product.site.json(kind, "add", product.folder / f"{kind}.yaml")
        for _ in range(2 * team):
            stack.enter_context(product.site.start("worker", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        stack.callback(product.stop)
        product.start()
        yield product


def label_each_second(label: Callable[[], bool], goes_on: Callable[[int], bool]) -> list[float]:
    """Milliseconds for each label."""
    waits: list[float] = []
    while goes_on(len(waits)):
        waits.append(1000 * harness.timed(label))
        time.sleep(1)
    return waits


def start_run(product: Calibrant, dataset: str, judge: str = "sonnet") -> Callable[[], bool]:
    """Gives a function that says whether it has finished."""
    lead = product.api("lead")
    run = lead(f"datasets/{dataset}/runs", {"judge": judge, "concurrency": CONCURRENCY})["id"]
    return lambda: lead(f"runs/{run}")["state"] == "finished"


def throughput(items: int, team: bool) -> list[str]:
    """The steady state is the middle eight tenths of the calls."""
    ends: list[float] = []

    def reply(request: Request) -> str:
        ends.append(time.monotonic())
        return request.verdict()

    with FakeProvider(LATENCY, keep=False) as provider, served(provider.environment, team) as product:
        provider.reply, dataset, edge = reply, product.dataset(items), items // 10
        label = product.annotator("annotator0", dataset)
        idle = label_each_second(label, lambda done: done < 15)
        finished = start_run(product, dataset)
        servers.wait_for(lambda: len(ends) > edge)
        busy = label_each_second(label, lambda _: len(ends) < items - edge)
        servers.wait_for(finished)
    share = (items - 2 * edge) / (ends[items - edge] - ends[edge]) * LATENCY / CONCURRENCY
    name = "PostgreSQL, Redis, two workers" if team else "SQLite, embedded worker"
    return [name, f"{share:.0%}", f"{median(idle):.0f} ms", f"{median(busy):.0f} ms"]


def peak_memory(items: int) -> float:
    """Of the server with its embedded worker. The provider answers at once, to save time."""
    with FakeProvider(keep=False) as provider, served(provider.environment, team=False) as product:
        start_run(product, product.dataset(items))
        return harness.watch(product.process.pid, lambda: servers.wait_for(lambda: provider.count >= items, 3600))[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000, help="memory is also measured at ten times as many")
    items = parser.parse_args().items
    rows = [throughput(items, team) for team in (False, True)]
    harness.print_table(["Set-up", "Share of the limit reached", "A label when idle", "During the run"], rows)
    print("Peak memory: " + "; ".join(f"{peak_memory(n):.0f} MiB at {n:,} items" for n in (items, 10 * items)))


if __name__ == "__main__":
    main()
