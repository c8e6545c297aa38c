from typing import Any

from django.urls import path, reverse

from annotations import access, adjudication, browsing, splits
from annotations.models import Dataset, Item, Role
from annotations.rest import Api, operation
from annotations.specs import Spec
from judging import answers

TEXTS = ("context", "reference", "source_text", "source_text_origin", "environment_state")


class Referral(Spec):
    criterion: str
    reason: str = ""


def _item(item: Item) -> dict[str, Any]:
    return {
        "id": item.key,
        "number": item.pk,
        "images": [reverse("item-image", args=[item.pk, n]) for n in range(1, len(item.images) + 1)],
        **{name: getattr(item, name) for name in ("instruction", "output", "metadata", "pilot")},
    }


def _answers(found: answers.Answers) -> dict[str, Any]:
    value, gold = found.definition.value, found.gold

    def rows(these: list[Any], *names: str) -> list[dict[str, Any]]:
        return [{"value": value(x.level)} | {name: getattr(x, name) for name in (*names, "created_at")} for x in these]

    labels = zip(found.labels, rows(found.labels, "note", "status", "blind"), strict=True)
    rulings = zip(found.rulings, rows(found.rulings, "kind", "reason", "third_person"), strict=True)
    verdicts = zip(found.verdicts, rows(found.verdicts, "id", "trial", "explanation", "stale"), strict=True)
    return {
        "criterion": found.definition.key,
        "definition": found.definition.number,
        "pinned": found.pinned,
        "gold": {"value": value(gold.level), "state": gold.state} if gold else None,
        "labels": [{"annotator": str(label.person)} | row for label, row in labels],
        "adjudications": [{"person": ruling.person and str(ruling.person)} | row for ruling, row in rulings],
        "verdicts": [{"judge": str(one.version), "error": one.failure or None} | row for one, row in verdicts],
    }


class Items(Api):
    @operation(Role.ENGINEER, query=browsing.ItemFilter)
    def get(self, dataset: Dataset, query: browsing.ItemFilter) -> dict[str, Any]:
        """A page of items outside the sealed split. Other routes take an item's `number`."""
        listing = browsing.browse(self.user, dataset, query)
        items = [_item(item) | {"state": state} for item, state in listing.rows]
        return {"items": items, "previous": listing.previous, "next": listing.next}


class OneItem(Api):
    @operation(Role.ENGINEER)
    def get(self, pk: int) -> dict[str, Any]:
        """An item outside the sealed split, without any answer."""
        item = access.get_item(self.user, pk)
        splits.record_study(self.user, item.dataset, [pk])
        place = {"dataset": item.dataset.name, "split": item.split.kind}
        return _item(item) | {name: getattr(item, name) for name in TEXTS} | place


class ItemAnswers(Api):
    @operation(Role.ENGINEER)
    def get(self, pk: int) -> dict[str, Any]:
        """An item's labels with their history, its gold and its verdicts. You are then no longer offered it."""
        record = answers.reveal(self.user, pk)
        return {
            "criteria": [_answers(one) for one in record.criteria],
            "hard_marks": [{"annotator": str(mark.person), "reason": mark.hard_reason} for mark in record.hard_marks],
            "corrected_output": record.corrected_output,
        }


class SendBack(Api):
    @operation(Role.ENGINEER, takes=Referral, gives=None, status=204)
    def post(self, pk: int, body: Referral) -> None:
        """Send doubtful gold back for adjudication."""
        item = access.get_item(self.user, pk)
        adjudication.refer(
            self.user, item, item.dataset.rubric_version.criterion(body.criterion).definition, body.reason
        )


urlpatterns = [
    path("datasets/<name:d>/items", Items.as_view(), name="api-items"),
    path("items/<int:pk>", OneItem.as_view(), name="api-item"),
    path("items/<int:pk>/answers", ItemAnswers.as_view(), name="api-item-answers"),
    path("items/<int:pk>/send-back", SendBack.as_view(), name="api-item-send-back"),
]
