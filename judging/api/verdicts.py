from datetime import datetime
from typing import Any

from django.urls import path
from pydantic import BaseModel, Field

from annotations.http.rest import Api, operation
from annotations.models import Role
from judging.models import Call
from judging.verdicts import verdict_detail


class CriterionVerdict(BaseModel):
    id: int
    criterion: str
    value: int | str | None
    raw_score: verdict_detail.RawScore = None
    explanation: str
    error: str | None = Field(description="The failure's name, where there is no value.")
    stale: bool
    member: str | None = Field(description="Who gave it, where the judge is routed.")
    gold: int | str | None


class CallRecord(BaseModel):
    member: str | None
    purpose: str
    request: Any = Field(description="With each image as its hash.")
    reply: Any
    steps: list[dict[str, Any]]
    error: str
    reported_model: str
    input_tokens: int
    cache_write_tokens: int
    cache_read_tokens: int
    output_tokens: int
    batched: bool
    cost: float | None = Field(description="US dollars; null where the model is unpriced.")
    seconds: float | None
    created_at: datetime


class VerdictDetail(BaseModel):
    judge: str
    dataset: str
    item: str
    trial: str
    verdicts: list[CriterionVerdict]
    calls: list[CallRecord]


def _criterion(row: verdict_detail.Row) -> CriterionVerdict:
    verdict, definition = row.verdict, row.criterion.definition
    return CriterionVerdict(
        id=verdict.pk,
        criterion=definition.key,
        value=definition.value(verdict.level),
        raw_score=verdict.raw_score,
        explanation=verdict.explanation,
        error=verdict.failure or None,
        stale=verdict.stale,
        member=str(verdict.member) if verdict.member else None,
        gold=definition.value(row.gold.level) if row.gold else None,
    )


def _call(call: Call) -> CallRecord:
    fields = {name: getattr(call, name) for name in CallRecord.model_fields}
    return CallRecord(**fields | {"member": str(call.member) if call.member else None})


def detail(record: verdict_detail.Record) -> VerdictDetail:
    return VerdictDetail(
        judge=str(record.verdict.version),
        dataset=record.item.dataset.name,
        item=record.item.key,
        trial=record.verdict.trial,
        verdicts=list(map(_criterion, record.rows)),
        calls=list(map(_call, record.calls)),
    )


class OneVerdict(Api):
    @operation(Role.ENGINEER, gives=VerdictDetail)
    def get(self, pk: int) -> VerdictDetail:
        """A verdict, the others from the same look at its item, and every call. You can then no longer label it."""
        return detail(verdict_detail.reveal(self.user, pk))


urlpatterns = [path("verdicts/<int:pk>", OneVerdict.as_view(), name="api-verdict")]
