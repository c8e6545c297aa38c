"""Importing and exporting beside Label Studio, and Calibrant alone at ten times the size.

python -m benchmarks.files [--label-studio VIRTUAL_ENVIRONMENT] [--rows 100000]
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks import harness
from benchmarks.label_studio import LabelStudio
from benchmarks.ours import Calibrant


def export(product: Calibrant | LabelStudio, dataset: Any) -> harness.Usage:
    """From a server that has just started, so that the memory is the export's."""
    product.stop()
    product.start()
    return harness.watch(product.process.pid, lambda: [part.raise_for_status() for part in product.export(dataset)])


def ours(folder: Path, rows: int) -> tuple[harness.Usage, harness.Usage, float]:
    """An import by command, with its start-up; an export by API; and the milliseconds for a page of the item list."""
    product = Calibrant(folder)
    imported = harness.measure(product.import_command("large", rows), product.site.env)
    try:
        product.start()
        lead = product.api("lead")
        listed = median(harness.timed(lambda: lead("datasets/large/items")) for _ in range(9))
        return imported, export(product, product.dataset(rows // 10, labelled=1)), 1000 * listed
    finally:
        product.stop()


def theirs(product: LabelStudio, rows: int) -> tuple[harness.Usage, harness.Usage]:
    try:
        product.start()
        imported = harness.watch(product.process.pid, product.import_request(rows))
        return imported, export(product, product.dataset(rows // 10, labelled=1))
    finally:
        product.stop()


def labelling_meanwhile(folder: Path, rows: int) -> str:
    """Someone labels five items a second while the rows are imported into their dataset."""
    product, waits = Calibrant(folder), []
    try:
        product.start()
        dataset = product.dataset(5_000)
        label, command = product.annotator("annotator0", dataset), product.import_command(dataset, rows)
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(subprocess.run, command, env=product.site.env, check=True, capture_output=True)
            while not running.done():
                waits.append(harness.timed(label))
                time.sleep(0.2)
            running.result()
    finally:
        product.stop()
    return f"{len(waits)} labels, median {1000 * median(waits):.0f} ms, longest {max(waits):.2f} s"


def table(rows: int, imported: harness.Usage, exported: harness.Usage) -> dict[str, tuple[float, str]]:
    found = {}
    for name, usage in [(f"Import {rows:,} rows", imported), (f"Export {rows // 10:,} labelled items", exported)]:
        found[name] = (usage.seconds, f"{usage.seconds:.1f} s")
        found[f"{name}: peak memory"] = (usage.peak_mib, f"{usage.peak_mib:.0f} MiB")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--label-studio", type=Path, help="a virtual environment that holds label-studio")
    parser.add_argument("--rows", type=int, default=100_000)
    args = parser.parse_args()
    found, most = {}, 10 * args.rows
    with harness.scratch() as folder:
        for rows in (args.rows, most):
            imported, exported, listed = ours(folder / str(rows), rows)
            found |= table(rows, imported, exported) | {f"List a page of {rows:,} items": (0, f"{listed:.0f} ms")}
        found[f"Labelling during an import of {most:,}"] = (0, labelling_meanwhile(folder / "meanwhile", most))
        other = args.label_studio and table(args.rows, *theirs(LabelStudio(folder, args.label_studio), args.rows))
    harness.print_side_by_side(found, other or {})


if __name__ == "__main__":
    main()
