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

Row = tuple[str, ...]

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
    bring(actor, dataset, "labels", ("item", "annotator", "value"), labels)
    verdicts = [(one.item.key, name, _said(name, one)) for one in drawn for name in JUDGES]
    bring(actor, dataset, "verdicts", ("item", "judge", "value"), verdicts)
    for name, (*_, price) in JUDGES.items():
        costs.state(actor, dataset, Price(judge=name, per_thousand=price))


def _said(judge: str, sample: Sample) -> str:
    lean, noise, _ = JUDGES[judge]
    score = int(sample.deserved[CRITERION]) + Random(f"{judge}-{sample.item.key}").gauss(lean, noise)
    return str(min(max(round(score), 1), 5))


def bring(actor: Actor, dataset: Dataset, kind: Kind, header: Row, rows: Iterable[Row]) -> None:
    """Import the rows as a file, on the dataset's only criterion."""
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    with sources.uploaded(f"simulated-{kind}.csv", lambda: io.BytesIO(text.getvalue().encode())) as source:
        engine.run(actor, dataset.name, source, Options(kind=kind))
