"""What waits for one person on a dataset. A page calls them to a desk only where that desk has something for them."""

from dataclasses import dataclass

from annotations.desk import disputes
from annotations.labelling import queue
from annotations.models import Dataset, User

MOST_DISPUTES = 99


@dataclass(frozen=True)
class Waiting:
    to_label: int
    to_settle: int  # counted no further than one past `MOST_DISPUTES`

    @property
    def disputes(self) -> str:
        count = f"{MOST_DISPUTES}+" if self.to_settle > MOST_DISPUTES else self.to_settle
        return f"{count} dispute{'' if self.to_settle == 1 else 's'}"


def for_person(person: User, dataset: Dataset) -> Waiting:
    return Waiting(queue.queued(dataset, person), disputes.count_open_to(person, dataset, limit=MOST_DISPUTES + 1))
