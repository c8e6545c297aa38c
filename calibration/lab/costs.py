"""What a judge version costs and how long it takes: from its calls, or as stated for a recorded judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from django.db.models import Case, Count, F, Q, QuerySet, Sum, When

from annotations import access, audit_trail
from annotations.core.errors import BadInput
from annotations.core.locking import writing
from annotations.models import Actor, Dataset, Item, Role
from calibration.lab.queries import Price
from calibration.models.lab import StatedPrice
from judging import providers
from judging.calls import prices
from judging.calls.money import dollars
from judging.models import MAIN_TRIAL, Call, JudgeVersion, Verdict
from judging.versions import judges

SAMPLE = 2_000


@dataclass(frozen=True)
class Cost:
    per_thousand: float | None  # US dollars, without the batch discount; None where it is unpriced or not measured
    stated: bool = False
    seconds: float | None = None  # the median for one item; None where no call was timed
    measured: bool = True  # false where it takes calls to tell, and there are none yet

    def __str__(self) -> str:
        return dollars(self.per_thousand) if self.measured else "not measured yet"

    def as_json(self) -> dict[str, Any]:
        return {
            "cost_per_thousand": self.per_thousand,
            "cost_is_stated": self.stated,
            "cost_is_measured": self.measured,
            "seconds": self.seconds,
        }


def of(dataset: Dataset, version: JudgeVersion, items: QuerySet[Item] | None = None) -> Cost:
    """From the version's calls on `items`, which are the development split's by default."""
    if version.is_recorded:
        [(_, price)] = stated([version])
        return Cost(price, stated=price is not None)
    if (provider := providers.of(version)).reuses_members:
        return total([of(dataset, member, items) for member in provider.members(version)])
    looks = list(_looks(access.development_items(dataset) if items is None else items, version, SAMPLE))
    if not looks:
        makes_calls = provider.endpoints(version)
        return Cost(None, measured=False) if makes_calls else Cost(0.0)
    timed = [look["time"] for look in looks if look["time"] is not None]
    priced = not any(look["unpriced"] for look in looks)
    mean = 1000 * fmean(look["dollars"] for look in looks) if priced else None
    return Cost(mean, seconds=median(timed) if timed else None)


def total(parts: Sequence[Cost]) -> Cost:
    """Of judges that are all asked, one after another."""
    amounts, times = [one.per_thousand for one in parts], [one.seconds for one in parts if one.seconds is not None]
    amount = None if None in amounts else float(sum(filter(None, amounts)))
    is_stated = amount is not None and any(one.stated for one in parts)
    return Cost(amount, is_stated, sum(times) if times else None, all(one.measured for one in parts))


def stated(versions: Iterable[JudgeVersion]) -> list[tuple[JudgeVersion, float | None]]:
    """The recorded judges among them, each with its stated price or None."""
    recorded = [version for version in versions if version.is_recorded]
    known = dict(StatedPrice.objects.filter(version__in=recorded).values_list("version", "per_thousand"))
    return [(version, known.get(version.pk)) for version in recorded]


def by_item(dataset: Dataset, version: JudgeVersion) -> dict[int, float]:
    """US dollars for each development item that has priced calls."""
    if not version.is_recorded and (provider := providers.of(version)).reuses_members:
        first, *others = (by_item(dataset, member) for member in provider.members(version))
        shared = set(first).intersection(*others)
        return {item: first[item] + sum(other[item] for other in others) for item in shared}
    looks = _looks(access.development_items(dataset), version)
    return {look["item"]: look["dollars"] for look in looks if not look["unpriced"]}


def _looks(items: QuerySet[Item], version: JudgeVersion, limit: int | None = None) -> QuerySet[Any, Any]:
    """The calls behind each standing verdict, repairs and tool rounds included, summed by item."""
    first = version.rubric_version.criteria[0].definition_id
    verdicts = Verdict.objects.filter(version=version, trial=MAIN_TRIAL, definition=first, item__in=items)
    judgements = verdicts.order_by("-item").values("call__judgement")[:limit]
    calls = Call.objects.filter(Q(version=version) | Q(member=version), judgement__in=judgements, error="")
    return calls.values("item").annotate(
        dollars=Sum(Case(When(batched=True, then=F("cost") / prices.BATCH_SHARE), default=F("cost"))),
        time=Sum("seconds", filter=Q(batched=False)),
        unpriced=Count("pk", filter=Q(cost=None)),
    )


def state(actor: Actor, dataset: Dataset, price: Price) -> JudgeVersion:
    """Say what a recorded judge costs, or take its price away."""
    access.check_change(actor, dataset, Role.ENGINEER)
    version = judges.get_version(price.judge, dataset)
    if not version.is_recorded:
        raise BadInput(f"The cost of {version} comes from its calls. Only a recorded judge takes a stated price.")
    with writing():
        if stated([version]) == [(version, price.per_thousand)]:
            return version
        if price.per_thousand is None:
            StatedPrice.objects.filter(version=version).delete()
        else:
            StatedPrice.objects.update_or_create(version=version, defaults={"per_thousand": price.per_thousand})
        audit_trail.record(actor, "judge.priced", dataset, judge=str(version), per_thousand=price.per_thousand)
    return version
