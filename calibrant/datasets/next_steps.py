"""Where a dataset stands on the way to a live judge, and what its team should do next."""

from dataclasses import dataclass

from django.urls import reverse

from annotations.desk.waiting import Waiting
from annotations.models import Dataset, Split
from annotations.review import progress
from calibration import live_judge
from calibration.gate.readiness import counted
from calibration.models import Attempt
from judging.models import Verdict


@dataclass(frozen=True)
class Step:
    title: str
    detail: str
    done: bool
    action: str
    url: str


def steps(dataset: Dataset, labelling: progress.Progress, yours: Waiting) -> list[Step]:
    def step(title: str, detail: str, done: object, action: str, route: str) -> Step:
        return Step(title, detail, bool(done), action, reverse(route, args=[dataset.name]))

    def desk_step(title: str, detail: str, done: object, action: str, route: str, *, open_to_you: object) -> Step:
        """It leads to the desk only where that has something for the reader."""
        if open_to_you or not total.items:
            return step(title, detail, done, action, route)
        others = "" if done else " Nothing waits for you."
        return step(title, detail + others, done, "Progress", "quality")

    total, pilot = labelling.total, progress.pilot(dataset)
    held = (
        f"{counted(total.items, 'item')}." if total.items else "Images and outputs, from a spreadsheet, JSON or a ZIP."
    )
    found = [step("Import items", held, total.items, "Import", "files")]
    if pilot.items or not total.items:
        detail = "A first few items, to test the rubric before the rest is labelled."
        if pilot.items:
            detail = f"{pilot.labelled} of {pilot.items} labelled. Mend the rubric where people disagree, then go on."
        finished = pilot.items and pilot.labelled == pilot.items
        if finished:
            found.append(step("Label the pilot", detail, True, "Review", "pilot"))
        else:
            found.append(desk_step("Label the pilot", detail, False, "Label", "desk", open_to_you=yours.to_label))
    left = f"{counted(total.labels_left, 'label')} to go." if total.labels_left else "No label is due."
    left = left if total.items else "Blind, so that no one sees another's answer."
    labelled = total.items and not total.labels_left
    found.append(desk_step("Label the rest", left, labelled, "Label", "desk", open_to_you=yours.to_label))
    begun = total.labelled or total.disputed
    disputed = f"{counted(total.disputed, 'item')} in dispute." if begun else "A third person rules on each."
    settled, way = begun and not total.disputed, ("Settle", "adjudicate")
    found.append(desk_step("Settle disputes", disputed, settled, *way, open_to_you=yours.to_settle or not begun))

    live = live_judge.live(dataset)
    passed = dataset.attempts.filter(state=Attempt.State.PASSED).order_by("pk")
    waiting = passed.filter(promotions=None).last()
    if has_verdicts(dataset) or passed.exists():
        found.append(step("Run a judge", "See how well each agrees with the people.", True, "Results", "lab"))
    else:
        found.append(step("Run a judge", "Try it on the development split.", False, "Run", "runs"))
    best = waiting.version if waiting else live.version if live else None
    tested = f"{best} passed." if best else "Test your best judge on the sealed split."
    found.append(step("Pass the gate", tested, best, "Gate", "gate"))
    decision = f"{best} awaits a lead's decision." if waiting else f"{best} is live." if live else "A lead decides."
    found.append(step("Approve", decision, live and not waiting, "Evidence", "gate"))
    return found


def next_step(found: list[Step]) -> Step | None:
    """A judge that has passed waits for no more labelling."""
    gate, approval = found[-2:]
    return approval if gate.done and not approval.done else next((step for step in found if not step.done), None)


def has_verdicts(dataset: Dataset) -> bool:
    development = dataset.split(Split.Kind.DEVELOPMENT)
    return (
        development.runs.filter(judged__gt=0).exists()
        or Verdict.objects.filter(version__judge__dataset=dataset).exists()
    )
