from datetime import datetime
from typing import Any, cast

from django.urls import path, reverse
from pydantic import BaseModel, Field, create_model

from annotations import access
from annotations.api.label_review import HardMark, hard_marks
from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from annotations.datasets import splits
from annotations.http.rest import Api, operation
from annotations.labelling import adjudication, label_status
from annotations.models import Dataset, Item, Role, item_fields
from annotations.review import browsing
from judging.verdicts import item_answers
from judging.verdicts.verdict_detail import RawScore

_Texts: Any = create_model("Texts", **dict.fromkeys(item_fields.TEXTS, cast(Any, str)))


class Referral(Spec):
    criterion: str
    reason: str = ""
    shown: Shown = None


class ItemContent(BaseModel):
    id: str
    number: int
    images: list[str]
    instruction: str
    output: str
    metadata: dict[str, Any]
    pilot: bool


class ListedItem(ItemContent):
    state: browsing.State


class ItemPage(BaseModel):
    items: list[ListedItem]
    previous: int | None
    next: int | None


class WholeItem(_Texts, ItemContent):
    dataset: str
    split: str
    messages: list[dict[str, Any]]
    output_images: list[str]
    output_images_a: list[str]
    output_images_b: list[str]


class ItemGold(BaseModel):
    value: int | str | None
    state: str


class DatedValue(BaseModel):
    value: int | str | None
    created_at: datetime


class ItemLabel(DatedValue):
    annotator: str
    note: str
    status: str
    blind: bool


class ItemRuling(DatedValue):
    person: str | None
    kind: str
    reason: str
    third_person: bool


class ItemVerdict(DatedValue):
    id: int
    judge: str
    error: str | None
    trial: str
    raw_score: RawScore = None
    explanation: str
    stale: bool


class CriterionAnswers(BaseModel):
    criterion: str
    definition: int
    pinned: bool
    gold: ItemGold | None
    labels: list[ItemLabel]
    adjudications: list[ItemRuling]
    verdicts: list[ItemVerdict]
    state: str = Field(description="Send it as `shown` when you send the gold back.")


class ItemRecord(BaseModel):
    criteria: list[CriterionAnswers]
    hard_marks: list[HardMark]
    corrected_output: str | None


def _item(item: Item) -> dict[str, Any]:
    return {
        "id": item.key,
        "number": item.pk,
        "images": [reverse("item-image", args=[item.pk, n]) for n in range(1, len(item.images) + 1)],
        **{name: getattr(item, name) for name in ("instruction", "output", "metadata", "pilot")},
    }


def _answers(item: Item, found: item_answers.Answers) -> CriterionAnswers:
    value, gold = found.definition.value, found.gold

    def said(row: Any, *names: str) -> dict[str, Any]:
        return {"value": value(row.level)} | {name: getattr(row, name) for name in (*names, "created_at")}

    return CriterionAnswers(
        criterion=found.definition.key,
        definition=found.definition.number,
        pinned=found.pinned,
        gold=ItemGold(value=value(gold.level), state=gold.state) if gold else None,
        labels=[ItemLabel(annotator=str(one.person), **said(one, "note", "status", "blind")) for one in found.labels],
        adjudications=[
            ItemRuling(person=str(one.person) if one.person else None, **said(one, "kind", "reason", "third_person"))
            for one in found.rulings
        ],
        verdicts=[
            ItemVerdict(
                judge=str(one.version),
                error=one.failure or None,
                **said(one, "id", "trial", "raw_score", "explanation", "stale"),
            )
            for one in found.verdicts
        ],
        state=label_status.gold_state(item, found.definition).token,
    )


class Items(Api):
    @operation(Role.ENGINEER, query=browsing.ItemFilter, gives=ItemPage)
    def get(self, dataset: Dataset, query: browsing.ItemFilter) -> ItemPage:
        """A page of items outside the sealed split. Other routes take an item's `number`."""
        listing = browsing.browse(self.user, dataset, query)
        items = [ListedItem(**_item(item), state=state) for item, state in listing.rows]
        return ItemPage(items=items, previous=listing.previous, next=listing.next)


class OneItem(Api):
    @operation(Role.ENGINEER, gives=WholeItem)
    def get(self, pk: int) -> WholeItem:
        """An item outside the sealed split, without any answer."""
        item = access.get_item(self.user, pk)
        splits.record_study(self.user, item.dataset, [pk])
        numbers = {name: number for number, name in enumerate(item.all_images, 1)}
        content = item_fields.with_images(
            {name: getattr(item, name) for name in item_fields.NAMES},
            lambda name: reverse("item-image", args=[pk, numbers[name]]),
        )
        return WholeItem(**content | _item(item), dataset=item.dataset.name, split=item.split.kind)


class ItemAnswers(Api):
    @operation(Role.ENGINEER, gives=ItemRecord)
    def get(self, pk: int) -> ItemRecord:
        """An item's labels with their history, its gold and its verdicts. You are then no longer offered it."""
        item, record = access.get_item(self.user, pk), item_answers.reveal(self.user, pk)
        return ItemRecord(
            criteria=[_answers(item, one) for one in record.criteria],
            hard_marks=hard_marks(record.hard_marks),
            corrected_output=record.corrected_output,
        )


class SendBack(Api):
    @operation(Role.ENGINEER, takes=Referral, gives=None, status=204)
    def post(self, pk: int, body: Referral) -> None:
        """Send doubtful gold back for adjudication."""
        item = access.get_item(self.user, pk)
        definition = item.dataset.rubric_version.criterion(body.criterion).definition
        adjudication.refer(self.user, item, definition, body.reason, body.shown)


urlpatterns = [
    path("datasets/<name:d>/items", Items.as_view(), name="api-items"),
    path("items/<int:pk>", OneItem.as_view(), name="api-item"),
    path("items/<int:pk>/answers", ItemAnswers.as_view(), name="api-item-answers"),
    path("items/<int:pk>/send-back", SendBack.as_view(), name="api-item-send-back"),
]
