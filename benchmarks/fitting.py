"""Fitting five judges' raw scores by command, with the storing of the fitted verdicts.

python -m benchmarks.fitting [--items 100000]
"""

import argparse
from pathlib import Path

from benchmarks import harness, workload
from benchmarks.ours import Calibrant

JUDGES = [f"j{n}" for n in range(5)]

# Each judge sits high and adds noise of its own, so nearly every score differs.
_VERDICTS = """
DELETE FROM judging_verdict;
INSERT INTO judging_verdict (version_id, item_id, definition_id, trial, raw_score, explanation, failure, input_hash,
    stale, created_at)
  SELECT v.id, item_id, definition_id, 'main', 4 + level + item_id * (7919 + 104729 * v.id * v.id) % 10007 / 3000.0,
    'The squares that it names are in the picture, and its count agrees with them.', '', '', 0, datetime()
  FROM annotations_gold CROSS JOIN judging_judgeversion v
"""


def run(folder: Path, items: int) -> list[list[object]]:
    product = Calibrant(folder)
    (folder / "rubric.yaml").write_text(workload.RUBRIC.strip().rpartition("\n")[0])
    try:
        product.start()
        dataset, lead = product.dataset(items, labelled=1), product.api("lead")
        first = lead(f"datasets/{dataset}/items")["items"][0]["id"]
        rows = [{"item_id": first, "judge": name, "criterion": "quality", "value": 1} for name in JUDGES]
        lead(f"datasets/{dataset}/imports", {"kind": "verdicts", "rows": rows})
    finally:
        product.stop()
    product.sql(_VERDICTS)
    table: list[list[object]] = []
    for key, words, options in [("all", "All five", []), ("three", "The best three", ["--keep", 3])]:
        command = product.site.command("fit", *JUDGES, "--dataset", dataset, "--key", key, *options)
        used = harness.measure(command, product.site.env)
        table.append([f"{items:,}", words, f"{used.seconds:.1f} s", f"{used.peak_mib:.0f} MiB"])
    reported = product.site.json("report", "--dataset", dataset)["judges"]
    assert [row["items"] for row in reported if row["provider"] == "fitted"] == [items] * 2
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    with harness.scratch() as folder:
        harness.print_table(
            ["Items", "Members", "Time", "Peak memory"], run(folder / "site", parser.parse_args().items)
        )


if __name__ == "__main__":
    main()
