"""What scoring adds to a loopback provider's time, and what 32 calls in flight do to a labeller.

python -m benchmarks.scoring
"""

import base64
import io
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean, median
from typing import Any

from benchmarks import harness, workload
from benchmarks.judge_runs import CONCURRENCY, label_each_second, served
from tests.fake_provider import FakeProvider, Request

CALLS, LATENCY = 100, 0.1


def new_item(seed: int) -> dict[str, Any]:
    """With an image that the server has not seen, so that it is checked, stored and prepared."""
    file = io.BytesIO()
    workload.photo(1_000 + seed).save(file, "JPEG", quality=80)
    return {"output": f"It has {seed} squares.", "images": [base64.b64encode(file.getvalue()).decode()]}


def promote_judge() -> None:
    """Through the real gate, on simulated labels and verdicts."""
    from annotations.rubrics import rubric_versions
    from judging.versions import judges
    from tests import factories
    from tests.calibration.gate import helpers

    dataset = factories.dataset(name="live", version=rubric_versions.get_version("shapes"))
    helpers.make_live(dataset, judges.get_version("sonnet"), factories.user("approver", "lead"))


def main() -> None:
    items = [new_item(seed) for seed in range(CALLS + 1)]
    spent: list[float] = []

    def reply(request: Request) -> str:
        spent.append(time.monotonic() - request.at)
        return request.verdict()

    size = mean(len(item["images"][0]) for item in items) * 3 / 4
    with FakeProvider(LATENCY, keep=False) as provider, served(provider.environment, team=False) as product:
        harness.enter(product.site)
        promote_judge()
        lead, stop = product.api("lead"), threading.Event()
        provider.reply = reply
        added = [harness.timed(lambda item=item: lead("datasets/live/score", item)) - spent[-1] for item in items][1:]

        def keep_scoring(item: dict[str, Any]) -> None:
            caller = product.api("lead")
            while not stop.is_set():
                caller("datasets/live/score", item)

        label = product.annotator("annotator0", product.dataset(200))
        idle, provider.latency = label_each_second(label, lambda done: done < 15), 2.0
        with ThreadPoolExecutor(CONCURRENCY) as pool:
            callers = pool.map(keep_scoring, items[:CONCURRENCY])
            busy = label_each_second(label, lambda done: done < 25)
            stop.set()
            list(callers)
    rows = [
        [
            f"Added to the provider's time, median, {size / 1000:.0f} kB image",
            f"{1000 * median(added):.0f} ms",
        ],
        ["A label when idle, median", f"{median(idle):.0f} ms"],
        [f"With {provider.most_in_flight} calls in flight", f"{median(busy):.0f} ms; longest {max(busy):.0f} ms"],
    ]
    harness.print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
