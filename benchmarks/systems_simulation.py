"""How often `systems` is right: its corrected intervals' coverage, and the differences that it confirms by chance.

Every interval is the product's own. With `--data`, the folder of the ImagenHub editing set, labels are drawn from it.

python -m benchmarks.systems_simulation [--runs 1000] [--data FOLDER]
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np

from calibration.metrics.decisions import standings
from calibration.metrics.decisions.standings import Outcomes

PASS_OR_FAIL = np.array([0.0, 1.0])
PASSING_SCORE = {"follows": 5.5, "natural": 3.0}  # gpt-4o's, out of 10
Draw = Callable[[np.random.Generator], list[Outcomes]]


class Setting(NamedTuple):
    """Systems that answer the same inputs. The judge is the more lenient the later a system is listed."""

    rates: list[float]
    groups: int = 200
    per_group: int = 1
    labels: int = 40
    whole_groups: bool = False  # are labelled, and the same for every system
    failing: float = 0.0  # the share of bad outputs on which the judge fails

    def draw(self, random: np.random.Generator) -> list[Outcomes]:
        groups = np.repeat(np.arange(self.groups), self.per_group)
        ease, found = random.normal(size=self.groups)[groups], []
        for rate, lenience in zip(self.rates, np.linspace(-0.5, 1, len(self.rates)), strict=True):
            own = random.normal(size=self.groups)[groups]
            merit = (ease + own + random.normal(size=len(groups))) / 3**0.5 + NormalDist().inv_cdf(rate)
            judge = (merit + lenience + 0.6 * random.normal(size=len(groups)) > 0).astype(float)
            judge[(merit <= 0) & (random.random(len(groups)) < self.failing)] = np.nan
            whole = Outcomes(judge, (merit > 0).astype(float), groups, self.groups, PASS_OR_FAIL)
            found.append(with_labels(whole, self.labels, None if self.whole_groups else random))
        return found


SETTINGS = {
    "Four equal systems": Setting([0.6] * 4),
    "Four equal, 20 labels each": Setting([0.6] * 4, labels=20),
    "Four equal, all labelled": Setting([0.6] * 4, groups=100, labels=100),
    "Two equal, the same inputs labelled": Setting([0.5] * 2, labels=100, whole_groups=True),
    "Near the ends": Setting([0.03, 0.03, 0.97, 0.97]),
    "Five outputs to a group": Setting([0.5] * 4, groups=60, per_group=5, labels=100, whole_groups=True),
    "It fails on half the bad outputs": Setting([0.4, 0.4, 0.7, 0.7], groups=1_000, labels=80, failing=0.5),
}


class Tally(NamedTuple):
    raw: float  # the share of intervals that cover the people's rate
    corrected: float
    narrower: float  # than the labels alone
    false: float  # the share of runs in which any untrue difference holds
    found: float  # the share of true differences that hold


def with_labels(whole: Outcomes, labels: int, random: np.random.Generator | None) -> Outcomes:
    order = random.permutation(len(whole)) if random else np.arange(len(whole))
    return replace(whole, gold=np.where(order < labels, whole.gold, np.nan))


def tally(draw: Draw, truths: list[float], runs: int) -> Tally:
    random, seen, false, found = np.random.default_rng(0), [], 0, []
    pairs = [(a, b) for a, b in combinations(np.argsort(truths), 2)]
    for _ in range(runs):
        systems = draw(random)
        for one, truth in zip(systems, truths, strict=True):
            figures = [rate.figure for rate in (one.raw, one.corrected, one.people)]
            seen.append([*(f.low <= truth <= f.high for f in figures[:2]), *(f.high - f.low for f in figures[1:])])
        gaps = [
            (truths[b] > truths[a], standings.difference(systems[a].corrected, systems[b].corrected, len(pairs)))
            for a, b in pairs
        ]
        false += any(gap.high < 0 or (gap.low > 0 and not is_real) for is_real, gap in gaps)
        found += [gap.low > 0 for is_real, gap in gaps if is_real]
    raw, corrected, width, alone = np.mean(seen, axis=0)
    return Tally(raw, corrected, 1 - width / alone, false / runs, np.mean(found) if found else np.nan)


def imagenhub(folder: Path, criterion: str) -> list[Outcomes]:
    """Each system with all of its labels. Gold is the median of three, and the judge is gpt-4o."""
    items = [json.loads(line) for line in (folder / "items.jsonl").read_text().splitlines()]
    said = defaultdict(list)
    for name in ("labels", "verdicts"):
        for row in csv.DictReader((folder / f"{name}.csv").read_text().splitlines()):
            if row["criterion"] == criterion and row.get("judge", "gpt-4o") == "gpt-4o":
                said[name, row["item_id"]].append(float(row["value"] or "nan"))
    gold, score = (np.array([median(said[name, item["id"]]) for item in items]) for name in ("labels", "verdicts"))
    judge = np.where(np.isnan(score), np.nan, score >= PASSING_SCORE[criterion])
    names, groups = np.unique([item["group"] for item in items], return_inverse=True)
    systems = np.array([item["metadata"]["system"] for item in items])
    return [
        Outcomes(judge[own], (gold[own] >= 0.5).astype(float), groups[own], len(names), PASS_OR_FAIL)
        for own in (systems == name for name in np.unique(systems))
    ]


def on_real_data(systems: list[Outcomes], runs: int, labels: int = 40) -> Tally:
    truths = [one.gold.mean() for one in systems]
    return tally(lambda random: [with_labels(one, labels, random) for one in systems], truths, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000)
    parser.add_argument("--data", type=Path)
    args = parser.parse_args()
    print(
        "| Setting | Raw covers | Corrected covers | Narrower than labels alone | Any false difference | True found |"
    )
    print("|---" * 6 + "|")

    def show(name: str, found: Tally) -> None:
        print(f"| {name} | " + " | ".join("" if np.isnan(x) else f"{x:z.1%}" for x in found) + " |", flush=True)

    for criterion in PASSING_SCORE if args.data else []:
        show(f"ImagenHub, {criterion}", on_real_data(imagenhub(args.data, criterion), args.runs))
    for name, setting in SETTINGS.items():
        show(name, tally(setting.draw, setting.rates, args.runs))


if __name__ == "__main__":
    main()
