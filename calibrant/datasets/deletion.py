"""Deleting a dataset, with all that every layer holds about it."""

from django.db.models import QuerySet

from annotations import access, audit_trail
from annotations.core.errors import BadInput, Refused
from annotations.core.locking import writing
from annotations.core.shown_state import State
from annotations.datasets import dataset_settings
from annotations.labelling import derived_state
from annotations.models import Actor, Dataset, Import, Item, Label, Role, Split
from calibration.gate.readiness import counted
from calibration.models.scoring import ScoredItem
from calibration.models.searches import Search
from calibration.scoring import image_use
from judging.models import Call, JudgeVersion, Run


def contents(dataset: Dataset) -> dict[str, int]:
    """Counts of what would be lost."""
    return {
        "items": Item.objects.filter(dataset=dataset).count(),
        "labels": Label.objects.filter(item__dataset=dataset, status=Label.Status.VOTE).count(),
        "calls": Call.objects.filter(dataset=dataset).count(),
    }


def unexported(dataset: Dataset) -> dict[str, int]:
    """Counts of what only a backup can hold."""
    sealed = dataset.split(Split.Kind.SEALED)
    return {
        "items": Item.objects.filter(split=sealed).count(),
        "labels": Label.objects.filter(item__split=sealed, status=Label.Status.VOTE).count(),
    }


def state(dataset: Dataset, counts: dict[str, int]) -> State:
    """Calls are left out, since a live judge adds some all the time."""
    held = f"{dataset} now holds {counted(counts['items'], 'item')} and {counted(counts['labels'], 'label')}."
    return State([dataset.pk, counts["items"], counts["labels"]], lambda: held)


def delete(actor: Actor, dataset: Dataset, typed_name: str, shown: str | None = None) -> dict[str, int]:
    """It is archived first and emptied in short steps, so that work on others goes on and a second try can finish."""
    access.check(actor, dataset, Role.LEAD)
    if typed_name.strip() != dataset.name:
        raise BadInput(f"To delete it, type its name exactly: {dataset.name}")
    with writing(dataset.lock_name):
        state(dataset, contents(dataset)).confirm(shown)
        _check_nothing_needs(dataset)
        dataset_settings.set_archived(actor, dataset, True)
    counts, names = contents(dataset), image_use.in_use(dataset)
    for rows in (ScoredItem.everything, Item.including_hidden, Call.objects):
        _delete_in_steps(rows.filter(dataset=dataset))
    with writing(dataset.lock_name):
        audit_trail.record(actor, "dataset.deleted", dataset, **counts)
        dataset.delete()
    return counts | {"images": image_use.discard(names)}


def _check_nothing_needs(dataset: Dataset) -> None:
    if dataset.runs.filter(state=Run.State.RUNNING).exists():
        raise Refused("A judge is running on this dataset. Cancel the run first.")
    if dataset.searches.filter(state=Search.State.RUNNING).exists():
        raise Refused("A search for guidance is running on this dataset. Cancel it first.")
    if Import.objects.filter(published_at=None).exists():
        raise Refused("An import is under way, and may share images with this dataset. Let it finish first.")
    taught = JudgeVersion.objects.filter(studied_items__dataset=dataset)
    if elsewhere := Run.objects.filter(version__in=taught).exclude(dataset=dataset).first():
        raise Refused(
            f"The judge {elsewhere.version} takes examples from this dataset and has run on another. "
            "Archive this one instead."
        )


def _delete_in_steps(rows: QuerySet) -> None:
    for chunk in derived_state.chunks(list(rows.values_list("pk", flat=True))):
        with writing():
            rows.filter(pk__in=chunk).delete()
