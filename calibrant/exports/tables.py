"""The rows of each export, under the import's field names."""

import base64
from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

from django.db.models import OuterRef, Q, QuerySet, Subquery

from annotations.files.formats.spreadsheets import EXPORT_COLUMNS
from annotations.images import image_store
from annotations.labelling import corrections, derived_state
from annotations.models import Adjudication, Dataset, Definition, Gold, Item, Label, item_fields
from judging import orders
from judging.models import MEASURED_LEVEL, NO_ANSWER, Verdict
from judging.orders import OneOrder
from judging.providers import fitted
from judging.versions import version_names

Row = tuple[Any, ...]


class Table(NamedTuple):
    columns: tuple[str, ...]
    rows: Iterator[Row]


def image_path(name: str) -> str:
    return f"images/{name}"


def _data_url(name: str) -> str:
    return f"data:{image_store.media_type(name)};base64,{base64.b64encode(image_store.read(name)).decode()}"


def items(dataset: Dataset, chosen: QuerySet[Item], *, embed_images: bool = False) -> Table:
    """An item without a reference takes the output as people corrected it, once they have settled that."""
    unused = {name for name in item_fields.ADDED if not chosen.exclude(item_fields.empty(name)).exists()}
    if not unused.issuperset(item_fields.SIDES):
        unused -= {*item_fields.SIDES}  # an empty side is still a side
    columns = tuple(name for name in EXPORT_COLUMNS["items"] if name not in unused)
    address = _data_url if embed_images else image_path

    def rows() -> Iterator[Row]:
        stored = chosen.order_by("pk").values("pk", "key", *columns[1:])
        for chunk in derived_state.chunks(stored.iterator(derived_state.CHUNK)):
            corrected = corrections.agreed_outputs(dataset, [row["pk"] for row in chunk])
            for row in chunk:
                pk = row.pop("pk")
                row["reference"] = row["reference"] or corrected.get(pk, "")
                yield tuple(item_fields.with_images(row, address).values())

    return Table(columns, rows())


def labels(dataset: Dataset, chosen: QuerySet[Item]) -> Table:
    """The labels that count under the pinned rubric version."""
    definitions = _pinned(dataset)
    stored = Label.objects.filter(item__in=chosen, definition__in=definitions, status=Label.Status.VOTE)
    fields = stored.order_by("pk").values_list("item__key", "person__username", "definition", "level", "note", "blind")
    rows = (
        (item, person, definitions[pk].key, definitions[pk].value(level), note, level is None, blind)
        for item, person, pk, level, note, blind in fields.iterator()
    )
    return Table(EXPORT_COLUMNS["labels"], rows)


def label_history(chosen: QuerySet[Item]) -> Table:
    """Every answer ever stored: revised, spare and set-aside ones, and those under earlier definitions."""
    definitions = Definition.objects.in_bulk()
    stored = Label.objects.filter(item__in=chosen).order_by("pk")
    fields = stored.values_list(
        "item__key",
        "person__username",
        "definition",
        "level",
        "note",
        "status",
        "assignment__hard_reason",
        "created_at",
    )

    def rows() -> Iterator[Row]:
        for item, person, pk, level, note, status, hard, when in fields.iterator():
            meaning = definitions[pk]
            value = meaning.value(level)
            yield item, person, meaning.key, meaning.number, value, note, status, hard or "", when.isoformat()

    columns = ("item_id", "annotator", "criterion", "definition", "value", "note", "status", "hard", "created_at")
    return Table(columns, rows())


def gold(dataset: Dataset, chosen: QuerySet[Item]) -> Table:
    definitions = _pinned(dataset)
    ruling = Adjudication.objects.filter(item=OuterRef("item"), definition=OuterRef("definition")).order_by("-pk")[:1]
    stored = Gold.objects.filter(item__in=chosen, definition__in=definitions).annotate(
        adjudicator=Subquery(ruling.values("person__username")), reason=Subquery(ruling.values("reason"))
    )
    fields = stored.order_by("item", "definition").values_list(
        "item__key", "definition", "level", "state", "votes", "adjudicator", "reason"
    )
    rows = (
        (item, definitions[pk].key, definitions[pk].value(level), state, votes, person or "", reason or "")
        for item, pk, level, state, votes, person, reason in fields.iterator()
    )
    return Table(EXPORT_COLUMNS["gold"], rows)


def verdicts(dataset: Dataset, chosen: QuerySet[Item]) -> Table:
    """Verdicts of every trial under the pinned definitions. A failure has no value, and names its error.

    There is a column of raw scores, and one of orders, where any has one. Each order of a pair is a row.
    A fitted version's values are those that its figures count.
    """
    definitions = _pinned(dataset)
    names = {version.pk: name for version, name in version_names.exported(dataset).items()}
    stored = Verdict.objects.filter(item__in=chosen, definition__in=definitions, stale=False)
    optional = {"raw_score": Q(raw_score__isnull=False), "shown_first": Q(by_order__isnull=False)}
    used = [name not in optional or stored.filter(optional[name]).exists() for name in EXPORT_COLUMNS["verdicts"]]
    answer = (MEASURED_LEVEL, "explanation", "failure", "by_order", "order_rows")
    fields = stored.order_by("pk").values_list("item__key", "version", "definition", "trial", "raw_score", *answer)

    def rows() -> Iterator[Row]:
        for item, version, pk, trial, raw_score, *said in fields.iterator():
            meaning = definitions[pk]
            for side, level, explanation, failure in _orders(*said):
                if level == NO_ANSWER:
                    level, failure, raw_score = None, failure or fitted.TOO_FEW, None
                value, error = meaning.value(level), failure if level is None and failure else None
                row = (item, names[version], meaning.key, value, explanation, error, trial, raw_score, side or None)
                yield tuple(compress(row, used))

    return Table(tuple(compress(EXPORT_COLUMNS["verdicts"], used)), rows())


def _orders(level: int | None, explanation: str, failure: str, by_order: Any, imported: Any) -> list[OneOrder]:
    if imported:
        return [OneOrder(**row) for row in imported]
    return orders.apart(by_order, explanation, failure) if by_order else [OneOrder("", level, explanation, failure)]


def _pinned(dataset: Dataset) -> dict[int, Definition]:
    return {criterion.definition_id: criterion.definition for criterion in dataset.rubric_version.criteria}
