"""A team that arrives with its labels and three judges' verdicts in files. No judge would pass until it is fitted."""

import csv
import io
from collections.abc import Iterable
from random import Random

from annotations.files import sources
from annotations.files.base.options import Kind, Options
from annotations.models import Actor, Dataset
from calibrant.demo import labellers
from calibrant.demo.samples import Sample
from calibrant.importing import engine
from calibration.lab import costs
from calibration.lab.queries import Price

CRITERION = "quality"
# Each judge's lean and noise, in steps of the scale, and its dollars for 1,000 items.
JUDGES = {
    "simulated-strict": (-1.15, 0.4, 4.0),
    "simulated-kind": (1.55, 0.5, 9.0),
    "simulated-small": (0.9, 2.1, 0.5),
}


def bring_files(actor: Actor, dataset: Dataset, drawn: list[Sample]) -> None:
    labels = [
        (one.item.key, person, labellers.values(person, one, Random(f"{person}-{one.item.key}"))[CRITERION])
        for one in drawn
        for person in labellers.HABITS
    ]
    _import(actor, dataset, "labels", "annotator", labels)
    _import(actor, dataset, "verdicts", "judge", [(o.item.key, name, _said(name, o)) for o in drawn for name in JUDGES])
    for name, (*_, price) in JUDGES.items():
        costs.state(actor, dataset, Price(judge=name, per_thousand=price))


def _said(judge: str, sample: Sample) -> str:
    lean, noise, _ = JUDGES[judge]
    score = int(sample.deserved[CRITERION]) + Random(f"{judge}-{sample.item.key}").gauss(lean, noise)
    return str(min(max(round(score), 1), 5))


def _import(actor: Actor, dataset: Dataset, kind: Kind, who: str, rows: Iterable[tuple[str, str, str]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([("item", who, "value"), *rows])
    with sources.uploaded(f"simulated-{kind}.csv", lambda: io.BytesIO(text.getvalue().encode())) as source:
        engine.run(actor, dataset.name, source, Options(kind=kind, criterion=CRITERION))
