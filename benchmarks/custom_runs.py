"""A custom judge's run at concurrency 32, over HTTP and as a function, against what its latency allows.

python -m benchmarks.custom_runs [--items 1000] [--latency 1]
"""

import argparse
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime
from typing import Any

from benchmarks import harness
from benchmarks.judge_runs import CONCURRENCY, LATENCY, served, start_run
from tests import servers
from tests.judging.providers.custom.own_judge import OwnJudge

JUDGE = "{key: mine, rubric: shapes@1, provider: custom, endpoint: mine, revision: v1}"
SECONDS = "BENCHMARK_LATENCY"  # in the environment, so that the function finds it in the server's process too
REPLY = {"verdicts": {"quality": {"value": 4}, "correct": {"value": "yes"}}, "revision": "v1", "cost": 0}


def judge(request: dict[str, Any]) -> dict[str, Any]:
    time.sleep(float(os.environ[SECONDS]))
    return REPLY


def share_of_limit(items: int, latency: float, environment: dict[str, str]) -> str:
    """Over the middle eight tenths of the items, by when their verdicts were stored."""
    with served(environment, team=False, judge=JUDGE) as product:
        finished = start_run(product, product.dataset(items), "mine")
        servers.wait_for(lambda: time.sleep(1) or finished(), 3600)
        with closing(sqlite3.connect(product.folder / "home/calibrant.sqlite3")) as database:
            rows = database.execute("SELECT MAX(created_at) FROM judging_verdict WHERE failure = '' GROUP BY item_id")
            ends = sorted(datetime.fromisoformat(at).timestamp() for (at,) in rows)
    assert len(ends) == items
    # Items end in waves of 32, so a count that is no whole number of waves would flatter or wrong the rate.
    edge, counted = items // 10, items * 8 // 10 // CONCURRENCY * CONCURRENCY
    return f"{counted / (ends[edge + counted] - ends[edge]) * latency / CONCURRENCY:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000)
    parser.add_argument("--latency", type=float, default=LATENCY, help="seconds for each reply")
    args = parser.parse_args()
    os.environ[SECONDS] = str(args.latency)
    with OwnJudge() as server:
        server.answer = judge
        ways = {
            "HTTP": server.environment,
            "A function": {"CALIBRANT_ENDPOINT_MINE_FUNCTION": "benchmarks.custom_runs:judge"},
        }
        rows = [[name, share_of_limit(args.items, args.latency, environment)] for name, environment in ways.items()]
    harness.print_table(["Custom judge", "Share of the limit reached"], rows)


if __name__ == "__main__":
    main()
