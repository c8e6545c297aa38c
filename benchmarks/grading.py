"""Time and memory of `calibrant grade` on simulated five-field invoices, each with a reference and a source text.

python -m benchmarks.grading [--items 100000]
"""

import argparse
import json
import random
from datetime import date, timedelta
from pathlib import Path

from benchmarks import harness

WORDS = ["Harbour", "Alder", "Northgate", "Lumen", "Quarry", "Meridian", "华东", "明远"]


def invoice(chance: random.Random, number: int) -> dict[str, object]:
    """Every answer respells the date and the total; one in five has a fault, and one in three a code fence."""
    day, total = date(2020, 1, 1) + timedelta(days=chance.randrange(2_500)), chance.randrange(10**7) / 100
    seller, buyer = (" ".join([*chance.sample(WORDS, 2), "Ltd"]) for _ in range(2))
    true = {"number": f"INV-{number:07}", "seller": seller, "buyer": buyer, "date": f"{day:%d %b %Y}"}
    true["total"] = f"${total:,.2f}"
    answer = true | {"seller": seller.upper(), "date": day.isoformat(), "total": total}
    if chance.random() < 0.2:
        answer |= chance.choice([{"total": round(total / 10, 2)}, {"buyer": "Invented Trading"}, {"date": None}])
    lines = [f"Part {chance.randrange(9_999)}  {chance.randint(1, 9)} x {chance.random() * 99:.2f}" for _ in range(5)]
    printed = [f"{name.title()}: {value}" for name, value in true.items()]
    return {
        "id": f"i{number}",
        "output": ("{}" if number % 3 else "```json\n{}\n```").format(json.dumps(answer, ensure_ascii=False)),
        "reference": true,
        "source_text": "\n".join(["TAX INVOICE", *printed[:4], *lines, printed[4], "Payment is due in 30 days."]),
        "metadata": {"model": f"model-{number % 3}"},
    }


def run(folder: Path, count: int) -> list[object]:
    chance, path, site = random.Random(0), folder / "items.jsonl", harness.new_site(folder / "home")
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(invoice(chance, number)) + "\n" for number in range(count))
    usage = harness.measure(site.command("grade", path, "--json"), site.env)
    return [f"{count:,}", f"{usage.seconds:.1f} s", f"{count / usage.seconds:,.0f}", f"{usage.peak_mib:.0f} MiB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000, help="it also runs a tenth as many")
    most = parser.parse_args().items
    with harness.scratch() as folder:
        rows = [run(folder, count) for count in (most // 10, most)]
    harness.print_table(["Items", "Time, with start-up", "Items a second", "Peak memory"], rows)


if __name__ == "__main__":
    main()
