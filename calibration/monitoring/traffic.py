"""The items that production sent to be scored, for people to look through."""

from datetime import datetime, timedelta
from typing import Any, Literal

from django.core.paginator import Page, Paginator
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone
from pydantic import Field

from annotations import access
from annotations.core.errors import NotFound
from annotations.core.names import split_version
from annotations.core.specs import Spec
from annotations.labelling import blindness, queue
from annotations.models import Actor, Dataset, Gold, Opening, Role
from calibration.models.scoring import ScoredItem, ScoredVerdict

PAGE_SIZE = 50


class Period(Spec):
    days: int = Field(default=30, ge=1, le=366, description="Counting today.")
    judge: str = Field(default="", max_length=200, description="A version that has been live, such as `sonnet@2`.")


class Choice(Period):
    show: Literal["all", "passed", "not_passed", "faults", "audited", "disagreements"] = "all"
    criterion: str = Field(default="", max_length=100)
    id: str = Field(default="", max_length=255, description="The id that the item was scored under.")
    page: int = Field(default=1, ge=1, le=1_000_000)


def start_of(days: int) -> datetime:
    return timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days - 1)


def browse(actor: Actor, dataset: Dataset, choice: Choice) -> tuple[Page, list[dict[str, Any]]]:
    """One page, newest first. Verdicts are withheld while an item is being labelled, so that a list bars no one."""
    access.check(actor, dataset, Role.ENGINEER)
    listed = Paginator(_matching(dataset, choice), PAGE_SIZE).get_page(choice.page)
    shown = [scored.audit_item_id for scored in listed if scored.audit_item_id and not scored.being_labelled]
    blindness.record(actor, dataset, shown, verdicts=True)
    return listed, [_row(scored, withhold=scored.being_labelled) for scored in listed]


def _matching(dataset: Dataset, choice: Choice) -> QuerySet[Any]:
    """A filter by verdict leaves out the items that people are still to label, or it would tell."""
    found = ScoredItem.objects.filter(dataset=dataset, created_at__gte=start_of(choice.days))
    item = OuterRef("audit_item")
    wanted, disputed = Opening.objects.filter(item=item), Gold.objects.filter(item=item, state=Gold.State.DISPUTED)
    found = found.annotate(
        being_labelled=Q(Exists(wanted)) | Q(Exists(disputed)) | Q(Exists(queue.held(dataset).filter(item=item)))
    )
    if choice.judge:
        key, number = split_version(choice.judge)
        found = found.filter(version__judge__key=key, **{} if number is None else {"version__number": number})
    if choice.id:
        found = found.filter(key=choice.id.strip())
    verdicts = ScoredVerdict.objects.filter(scored=OuterRef("pk"))
    gold = Gold.objects.filter(item=item, complete=True, level__isnull=False)
    if choice.criterion:
        verdicts = verdicts.filter(definition__key=choice.criterion)
        gold = gold.filter(definition__key=choice.criterion)
    in_rubric = {"definition__criteria__version": OuterRef("version__rubric_version")}
    line = F("definition__criteria__pass_level")
    below = Exists(verdicts.filter(**in_rubric, level__lt=line))
    above = Exists(verdicts.filter(**in_rubric, level__gte=line))
    same = ScoredVerdict.objects.filter(
        scored=OuterRef(OuterRef("pk")), definition=OuterRef("definition"), level=OuterRef("level")
    )
    labelled = Q(being_labelled=False)
    conditions = {
        "all": Q(),
        "passed": labelled & above & ~below,
        "not_passed": labelled & below,
        "faults": ~Q(fault=""),
        "audited": Q(audit_item__isnull=False),
        "disagreements": labelled & Exists(gold.filter(~Exists(same), **in_rubric)),
    }
    found = found.filter(conditions[choice.show]).select_related("version__judge", "audit_item__split")
    return found.prefetch_related("verdicts__definition", "audit_item__gold").order_by("-created_at", "-pk")


def get(actor: Actor, pk: int) -> ScoredItem:
    access.require(actor, Role.ENGINEER)
    found = ScoredItem.objects.filter(pk=pk, dataset__in=access.datasets_for(actor))
    scored = found.select_related("dataset", "version__judge", "audit_item__split").first()
    if scored is None:
        raise NotFound("There is no such scored item.")
    return scored


def detail(actor: Actor, scored: ScoredItem) -> dict[str, Any]:
    """With its verdicts, so whoever opens an audited item is no longer offered it."""
    access.check(actor, scored.dataset, Role.ENGINEER)
    if scored.audit_item_id:
        blindness.record(actor, scored.dataset, [scored.audit_item_id], verdicts=True)
    return _row(scored, withhold=False) | {"content": scored.content}


def _row(scored: ScoredItem, *, withhold: bool) -> dict[str, Any]:
    item = scored.audit_item
    gold = {row.definition_id: row.level for row in item.gold.all() if row.complete} if item else {}
    verdicts = [
        {
            "criterion": verdict.definition.key,
            "value": verdict.definition.value(verdict.level),
            "passed": verdict.passed,
            "gold": verdict.definition.value(gold.get(verdict.definition_id)),
            "raw_score": verdict.raw_score,
            "explanation": verdict.explanation,
        }
        for verdict in scored.verdicts.all()
    ]
    return {
        "scored": scored.pk,
        "id": scored.key,
        "at": scored.created_at,
        "images": len(scored.images),
        "judge": str(scored.version),
        "model": scored.reported_model,
        "cost": scored.cost,
        "fault": scored.fault or None,
        "fault_message": "" if withhold else scored.fault_message,
        "audit_item": scored.audit_item_id,
        "split": item.split.kind if item else None,
        "verdicts": None if withhold else verdicts,
    }
