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
from calibration.models.shadow import ShadowScore, ShadowVerdict
from judging.models import JudgeVersion
from judging.outcomes import FAILURES

PAGE_SIZE = 50


class Period(Spec):
    days: int = Field(default=30, ge=1, le=366, description="Counting today.")
    judge: str = Field(
        default="", max_length=200, description="A version that has been live or in shadow, such as `sonnet@2`."
    )
    shadow: bool | None = Field(default=None, description="Whether its verdicts in shadow are meant, or those live.")


class Scope(Period):
    by: str = Field(default="", max_length=200, description="Split the figures, as by `metadata.system`.")


class Choice(Period):
    show: Literal["all", "passed", "not_passed", "faults", "audited", "disagreements", "differ"] = Field(
        default="all", description="`disagreements` are with people; `differ` is shadow against live."
    )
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
        named = JudgeVersion.objects.filter(judge__key=key, **{} if number is None else {"number": number})
        as_live, in_shadow = Q(version__in=named, by_shadow=None), Q(shadow_score__shadow__version__in=named)
        found = found.filter({True: in_shadow, False: as_live, None: as_live | in_shadow}[choice.shadow])
    if choice.id:
        found = found.filter(key=choice.id.strip())
    verdicts = ScoredVerdict.objects.filter(scored=OuterRef("pk"))
    shadows = ShadowVerdict.objects.filter(scored=OuterRef("pk"), level__isnull=False)
    gold = Gold.objects.filter(item=item, complete=True, level__isnull=False)
    if choice.criterion:
        verdicts = verdicts.filter(definition__key=choice.criterion)
        shadows = shadows.filter(definition__key=choice.criterion)
        gold = gold.filter(definition__key=choice.criterion)
    in_rubric = {"definition__criteria__version": OuterRef("version__rubric_version")}
    line = F("definition__criteria__pass_level")
    below = Exists(verdicts.filter(**in_rubric, level__lt=line))
    above = Exists(verdicts.filter(**in_rubric, level__gte=line))
    beside = {"scored": OuterRef(OuterRef("pk")), "definition": OuterRef("definition"), "level__isnull": False}
    unlike_live = ScoredVerdict.objects.filter(**beside).exclude(level=OuterRef("level"))
    labelled = Q(being_labelled=False)
    if choice.shadow:
        unlike = ShadowVerdict.objects.filter(**beside).exclude(level=OuterRef("level"))
        wrong = Exists(gold.filter(Q(Exists(unlike)) | Q(Exists(_failed_in_shadow(OuterRef(OuterRef("pk")))))))
    else:
        same = ScoredVerdict.objects.filter(**beside, level=OuterRef("level"))
        wrong = Exists(gold.filter(~Exists(same), **in_rubric))
    decided = labelled & Q(by_shadow=None)  # a shadow judge's verdict is never a pass or a fail
    conditions = {
        "all": Q(),
        "passed": decided & above & ~below,
        "not_passed": decided & below,
        "faults": labelled & Q(shadow_score__fault__gt="") if choice.shadow else ~Q(fault=""),
        "audited": Q(audit_item__isnull=False),
        "disagreements": labelled & wrong,
        "differ": labelled & Exists(shadows.filter(Exists(unlike_live))),
    }
    found = found.filter(conditions[choice.show]).select_related("version__judge", "audit_item__split")
    of_shadow = ["shadow_score__shadow__version__judge", "shadow_verdicts__definition"]
    return found.prefetch_related("verdicts__definition", "audit_item__gold", *of_shadow).order_by("-created_at", "-pk")


def _failed_in_shadow(scored: OuterRef) -> QuerySet[ShadowScore]:
    return ShadowScore.objects.filter(scored=scored, fault__in=FAILURES)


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
    verdicts = [_verdict(verdict, gold) | {"passed": verdict.passed} for verdict in scored.verdicts.all()]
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
        "by_shadow": scored.by_shadow_id is not None,
        "shadow": None if withhold or scored.by_shadow_id else _beside(scored, gold),
    }


def _verdict(verdict: ScoredVerdict | ShadowVerdict, gold: dict[int, int | None]) -> dict[str, Any]:
    return {
        "criterion": verdict.definition.key,
        "value": verdict.definition.value(verdict.level),
        "passed": None,
        "gold": verdict.definition.value(gold.get(verdict.definition_id)),
        "raw_score": verdict.raw_score,
        "explanation": verdict.explanation,
    }


def _beside(scored: ScoredItem, gold: dict[int, int | None]) -> dict[str, Any] | None:
    """What the shadow judge made of an item that the live one answered."""
    score: ShadowScore | None = getattr(scored, "shadow_score", None)
    if score is None:
        return None
    return {
        "judge": str(score.shadow.version),
        "waiting": score.pending,
        "cost": score.cost,
        "fault": score.fault or None,
        "fault_message": score.fault_message,
        "verdicts": [_verdict(verdict, gold) for verdict in scored.shadow_verdicts.all()],
    }
