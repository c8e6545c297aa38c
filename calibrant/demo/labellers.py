"""Simulated people, who take items from the real queue and now and then slip."""

from collections.abc import Iterable
from random import Random

from annotations.labelling import adjudication, label_status, labels, queue
from annotations.models import SYSTEM, Assignment, Dataset, Role, Split, User
from annotations.people import accounts
from calibrant.demo.samples import Sample

# Each labeller's chance of a slip on one criterion, and their usual seconds for an item.
HABITS = {"simulated-ada": (0.02, 9), "simulated-bo": (0.03, 14), "simulated-cy": (0.07, 6)}
ADJUDICATOR = "simulated-dee"


def values(person: str, sample: Sample, random: Random) -> dict[str, str]:
    given, (slips, _) = sample.deserved, HABITS[person]
    if random.random() < slips:
        given["faithful"] = "no" if given["faithful"] == "yes" else "yes"
    if random.random() < slips:
        given["quality"] = "4" if given["quality"] == "5" else str(int(given["quality"]) + 1)
    return given


class Labellers:
    def __init__(self) -> None:
        self.people = [accounts.add_user(SYSTEM, name=name, role=Role.ANNOTATOR) for name in HABITS]
        self.adjudicator = accounts.add_user(SYSTEM, name=ADJUDICATOR, role=Role.ANNOTATOR)
        accounts.change(SYSTEM, self.adjudicator, may_adjudicate=True)
        self.samples: dict[str, Sample] = {}

    def study(self, samples: Iterable[Sample]) -> None:
        self.samples |= {sample.item.key: sample for sample in samples}

    def label_all(self, dataset: Dataset) -> None:
        while sum(self.label_some(dataset, person, 5) for person in self.people):
            pass

    def label_some(self, dataset: Dataset, person: User, count: int) -> int:
        taken = queue.take(dataset, person, count)
        for assignment in taken:
            self._answer(person, assignment)
        return len(taken)

    def _answer(self, person: User, assignment: Assignment) -> None:
        sample = self.samples[assignment.item.key]
        random, (_, seconds) = Random(f"{person}-{sample.item.key}"), HABITS[person.username]
        given = values(person.username, sample, random)
        note = " ".join(sample.faults) if random.random() < 0.4 else ""
        labels.submit(person, assignment, given, note=note, seconds=seconds * random.lognormvariate(0, 0.4))

    def settle(self, dataset: Dataset, leave: int = 0) -> None:
        """Every dispute but `leave` of those in the development split."""
        disputes = list(
            label_status.criterion_disputes(dataset).select_related("item__split", "definition").order_by("-item")
        )
        left = [gold for gold in disputes if gold.item.split.kind == Split.Kind.DEVELOPMENT][:leave]
        for gold in disputes:
            if gold not in left:
                value = self.samples[gold.item.key].deserved[gold.definition.key]
                adjudication.rule(self.adjudicator, gold.item, gold.definition, value=value)
