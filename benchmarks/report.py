"""The full report for five judges, beside a resampling loop over scikit-learn and SciPy.

python -m benchmarks.report [--items 100000]
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from benchmarks import harness, workload
from benchmarks.ours import Calibrant
from calibration.metrics.intervals import DRAWS

JUDGES, LOOPED = 5, 20

# Each judge copies gold but for a share of the items that grows with its number.
_VERDICTS = """
DELETE FROM judging_verdict;
INSERT INTO judging_verdict (version_id, item_id, definition_id, trial, level, explanation, failure, input_hash, stale,
    created_at)
  SELECT v.id, item_id, definition_id, 'main',
    CASE WHEN item_id * 7919 % 101 < 4 * v.id THEN abs(level - 1) ELSE level END,
    'The squares that it names are in the picture, and its count agrees with them.', '', '', 0, datetime()
  FROM annotations_gold CROSS JOIN judging_judgeversion v
"""


def run(folder: Path, items: int, criteria: int) -> list[object]:
    product = Calibrant(folder)
    if criteria == 1:
        (folder / "rubric.yaml").write_text(workload.RUBRIC.strip().rpartition("\n")[0])
    try:
        product.start()
        dataset, lead = product.dataset(items, labelled=1), product.api("lead")
        first = lead(f"datasets/{dataset}/items")["items"][0]["id"]
        rows = [{"item_id": first, "judge": f"j{n}", "criterion": "quality", "value": 1} for n in range(JUDGES)]
        lead(f"datasets/{dataset}/imports", {"kind": "verdicts", "rows": rows})
        product.sql(_VERDICTS)
        product.stop()
        product.start()
        lead, found = product.api("lead"), {}
        served = harness.watch(product.process.pid, lambda: found.update(lead(f"datasets/{dataset}/report")))
    finally:
        product.stop()
    assert [row["items"] for row in found["judges"]] == [items] * JUDGES * criteria
    command = harness.measure(product.site.command("report", "--dataset", dataset, "--json"), product.site.env)
    loop = loop_seconds(items) * criteria
    figures = [f"{served.seconds:.1f} s", f"{served.peak_mib:.0f} MiB", f"{command.seconds:.1f} s", f"{loop:,.0f} s"]
    return [f"{items:,}", criteria, *figures, f"{loop / served.seconds:,.0f}"]


def loop_seconds(items: int) -> float:
    """Kappa's and Spearman's intervals alone. A few resamples are timed, and scaled to as many as the report draws."""
    random = np.random.default_rng(0)
    gold, judge = random.integers(5, size=(2, items))

    def resample() -> None:
        chosen = random.integers(items, size=items)
        cohen_kappa_score(gold[chosen], judge[chosen], labels=range(5), weights="quadratic")
        spearmanr(gold[chosen], judge[chosen])

    return min(harness.timed(resample) for _ in range(LOOPED)) * DRAWS * JUDGES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000, help="it also runs a tenth as many")
    most = parser.parse_args().items
    with harness.scratch() as folder:
        rows = [run(folder / str(size), *size) for size in [(most // 10, 1), (most, 1), (most, 2)]]
    harness.print_table(
        [
            "Items",
            "Criteria",
            "A server's first report",
            "Peak memory",
            "By command",
            "The loop, scaled up",
            "Times faster",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
