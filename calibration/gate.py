"""Attempts on the sealed split: reserving one, spending it, and retiring the split."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from annotations import access, audit, datasets, splits, upkeep, viewing
from annotations.errors import NotFound, Refused
from annotations.models import Actor, Dataset, Gold, Item, Label, Role, Split
from annotations.progress import item_counts
from calibration import needs, policy, promotions
from calibration.metrics.thresholds import ATTEMPTS
from calibration.models import Attempt, AttemptItem
from judging import runs
from judging.models import JudgeVersion, Run

WAITING = "waiting"
State = Attempt.State


@dataclass(frozen=True)
class Outcome:
    """An attempt, or what stood in the way of one."""

    version: JudgeVersion
    attempts_left: int
    attempt: Attempt | None = None
    obstacle: needs.Needs | None = None

    @property
    def result(self) -> str:
        if self.attempt is None:
            return self.obstacle.result if self.obstacle else needs.READY
        return WAITING if self.attempt.state == State.RESERVED else str(self.attempt.state)


def attempts(actor: Actor) -> QuerySet[Attempt]:
    access.require(actor, Role.ENGINEER)
    related = ["dataset__rubric_version__rubric", "split", "version__judge", "version__rubric_version__rubric"]
    found = Attempt.objects.filter(dataset__in=access.datasets_for(actor))
    return found.select_related(*related, "run", "requested_by").order_by("-pk")


def get_attempt(actor: Actor, pk: int) -> Attempt:
    attempt = attempts(actor).filter(pk=pk).first()
    if attempt is None:
        raise NotFound("There is no such attempt.")
    return conclude(attempt)


def outcome(attempt: Attempt) -> Outcome:
    return Outcome(attempt.version, ATTEMPTS - policy.attempts_on(attempt.split).count(), attempt)


def request(actor: Actor, dataset: Dataset, version: JudgeVersion, *, cap: float | None = None) -> Outcome:
    """Reserve an attempt and start judging. A version that has one gets its stored result, or is taken up again."""
    access.check_change(actor, dataset, Role.ENGINEER)
    with upkeep.changing(dataset):
        split = dataset.split(Split.Kind.SEALED)
        attempt = policy.attempts_on(split).filter(version=version).first()
        if attempt is None:
            status = needs.check(dataset, version)
            if status.result != needs.READY:
                return Outcome(version, status.attempts_left, obstacle=status)
            attempt = _reserve(actor, dataset, split, version)
        if attempt.state == State.RESERVED and not version.is_recorded:
            attempt.run = runs.start(actor, dataset, version, split=split, items=_items(attempt), cap=cap)
            attempt.save(update_fields=["run"])
    return outcome(conclude(attempt))


def _reserve(actor: Actor, dataset: Dataset, split: Split, version: JudgeVersion) -> Attempt:
    rules, earlier = policy.in_force(dataset), policy.attempts_on(split)
    frozen = [criterion.definition_id for criterion in dataset.rubric_version.criteria]
    attempt = Attempt(dataset=dataset, split=split, version=version, requested_by=actor)
    attempt.number = min(set(range(1, ATTEMPTS + 1)) - set(earlier.values_list("number", flat=True)))
    criteria = policy.criteria_of(version, rules.gated_criteria(dataset))
    attempt.terms = {
        "policy": rules.model_dump(exclude={"allow_self_approval"}) | {"criteria": rules.gated(dataset)},
        "weaker_policy": rules.weaknesses(dataset),
        "rubric": str(dataset.rubric_version),
        "overlap": dataset.overlap,
        "gated": [{"definition": each.definition_id, "pass_level": each.pass_level} for each in criteria],
        "frozen": frozen,
        "after_disclosure": earlier.filter(state=State.PASSED).exists(),
        "sealed_items": item_counts([split])[split.pk],
        "seen_by_author": viewing.sealed_items_seen(version.author, split),
    }
    attempt.terms["inputs"] = _inputs(_items(attempt))
    attempt.save()
    splits.freeze(dataset, frozen)
    datasets.settle(dataset)
    audit.record(actor, "gate.requested", dataset, **_facts(attempt), weaker_policy=attempt.terms["weaker_policy"])
    return attempt


def _items(attempt: Attempt) -> QuerySet[Item]:
    gated = [each["definition"] for each in attempt.terms["gated"]]
    golden = Gold.objects.filter(definition__in=gated, level__isnull=False).values("item")
    return needs.sealed_items(attempt.split, attempt.version).filter(pk__in=golden)


def _inputs(items: QuerySet[Item]) -> list[str]:
    """The kinds of input that every one of the items has."""
    lacking = {"images": Q(images=[]), "reference": Q(reference=""), "source_text": Q(source_text="")}
    return [name for name, without in lacking.items() if not items.filter(without).exists()]


def _facts(attempt: Attempt) -> dict[str, Any]:
    return {"judge": str(attempt.version), "attempt": attempt.pk, "sealed_split": attempt.split.number}


def conclude(attempt: Attempt) -> Attempt:
    """Spend a reserved attempt once every item has its verdict. Any door may call it, any number of times."""
    if attempt.state != State.RESERVED:
        return attempt
    if Run.objects.filter(pk=attempt.run_id or 0).exclude(state=Run.State.FINISHED).exists():
        return attempt
    from calibration import evidence

    found = evidence.gather(attempt)
    with upkeep.changing(attempt.dataset):
        attempt.refresh_from_db(fields=["state", "figures", "decided_at"])
        if found and attempt.state == State.RESERVED:
            attempt.state = State.PASSED if found.passed else State.NOT_PASSED
            attempt.figures, attempt.decided_at = found.figures, timezone.now()
            attempt.save(update_fields=["state", "figures", "decided_at"])
            AttemptItem.objects.bulk_create(found.items, batch_size=2_000)
            audit.record(None, f"gate.{attempt.state}", attempt.dataset, **_facts(attempt))
    return attempt


def conclude_all(found: QuerySet[Attempt]) -> None:
    for attempt in found.filter(state=State.RESERVED):
        conclude(attempt)


def cancel(actor: Actor, attempt: Attempt) -> None:
    """Give back an attempt that has shown nothing. Its verdicts stay, so asking again does not draw new ones."""
    dataset = attempt.dataset
    access.check_change(actor, dataset, Role.ENGINEER)
    with upkeep.changing(dataset):
        attempt.refresh_from_db(fields=["state", "run"])
        if attempt.state == State.CANCELLED:
            return
        if attempt.state != State.RESERVED:
            raise Refused("This attempt has shown its result, so it is spent.")
        attempt.state, attempt.decided_at = State.CANCELLED, timezone.now()
        attempt.save(update_fields=["state", "decided_at"])
        if attempt.run:
            runs.cancel(actor, attempt.run)
        others = policy.attempts_on(attempt.split).values_list("terms", flat=True)
        splits.thaw(dataset, keep=[definition for terms in others for definition in terms["frozen"]])
        audit.record(actor, "gate.cancelled", dataset, **_facts(attempt))


def retire(actor: Actor, dataset: Dataset, reason: str = "") -> dict[str, int]:
    """Open the sealed split for good. Its labelled pictures become development data, and the rest are sealed anew."""
    access.check_change(actor, dataset, Role.LEAD)
    promotions.check_reason(reason, needed=False)
    conclude_all(dataset.attempts.all())
    with upkeep.changing(dataset):
        split = dataset.split(Split.Kind.SEALED)
        if waiting := policy.attempts_on(split).filter(state=State.RESERVED).first():
            raise Refused(f"The attempt of {waiting.version} is under way. Let it finish, or cancel it.")
        if needs.import_under_way(dataset):
            raise Refused("An import is under way. Let it finish first.")
        if not Label.objects.filter(item__split=split).exists():
            raise Refused("No sealed item has a label, so there is nothing to open.")
        opened, sealed = splits.retire(dataset)
        counts = {"retired": split.number, "opened": opened, "still_sealed": sealed}
        audit.record(actor, "split.retired", dataset, reason=reason.strip(), **counts)
    return counts
