"""Checks a file's items against the dataset and each other, and writes the new ones."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from django.db import connection

from annotations import items, splits, standing, upkeep
from annotations.errors import Refused
from annotations.models import Dataset, Import, Item, Label, Opening, Split
from annotations.reading import cells, item_files
from annotations.reading.columns import Layout
from annotations.reading.media import Media
from annotations.reading.tables import Table
from calibrant.importing import locks
from calibrant.importing.plan import Plan
from calibrant.importing.spool import ITEM_COLUMNS

WRITTEN_AT_ONCE = 10_000
HELD_CHARACTERS = 8_000_000


class Known(NamedTuple):
    content_hash: str
    reference: str
    source_text: str
    frozen: Any = None
    row: int | None = None


def check(plan: Plan, table: Table, lay_out: Callable[[], Layout], repeats: bool) -> None:
    """With `repeats`, an item has a row for each answer, and those rows are not counted."""
    media = Media(table.folder, plan.spool.keep_image, plan.options.encoding)
    stored = Item.objects.filter(dataset=plan.dataset) if plan.dataset else Item.objects.none()
    stored = stored if stored.exists() else stored.none()
    count, done = plan.count("items"), 0
    for chunk in _chunks(item_files.records(table, lay_out, media, plan.problems)):
        found = [(number, record, items.identify(record)) for number, record in chunk]
        keys = {identity.key for _, _, identity in found}
        fields = ("key", "content_hash", "reference", "source_text")
        old = {r[0]: Known(*r[1:]) for r in stored.filter(key__in=keys).values_list(*fields, "split__frozen_at")}
        seen = plan.spool.among(f"SELECT {', '.join(fields)}, NULL, row FROM items WHERE key IN", keys)
        earlier = {row[0]: Known(*row[1:]) for row in seen}
        rows = []
        for number, record, identity in found:
            known = earlier.get(identity.key) or old.get(identity.key)
            if known and (cause := _conflict(record, identity, known, table.unit)):
                plan.problems.add(table.name, table.unit, number, cause)
            elif known and known.row is not None:
                count.unchanged += not repeats
            else:
                if known:
                    _supplement(plan, record, identity.key, known)
                earlier[identity.key] = Known(identity.content_hash, record.reference, record.source_text, None, number)
                rows.append((number, not known, *identity, *_stored(record)))
        plan.spool.insert("items", rows)
        plan.progress("Checking items", done := done + len(chunk), None)
    _sum_up(plan)


def _stored(record: item_files.Record) -> tuple[str, ...]:
    """The JSON encoder takes longer to start than to run, and image names need no escaping."""
    images = '["' + '", "'.join(record.images) + '"]' if record.images else "[]"
    return images, *record[2:-1], cells.as_json(record.metadata) if record.metadata else "{}"


def _chunks(records: Iterator[tuple[int, item_files.Record]]) -> Iterator[list[tuple[int, item_files.Record]]]:
    chunk, size = [], 0
    for numbered in records:
        chunk.append(numbered)
        size += sum(map(len, numbered[1][2:-1]))
        if len(chunk) == upkeep.CHUNK or size > HELD_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _conflict(record: item_files.Record, identity: items.Identity, known: Known, unit: str) -> str:
    other = "is already in the dataset" if known.row is None else f"is also on {unit} {known.row}"
    if known.content_hash != identity.content_hash:
        return f"the id {identity.key!r} {other} with other content. Items never change, so give this one a new id."
    for field in items.SUPPLEMENTS:
        new, old, name = getattr(record, field), getattr(known, field), field.replace("_", " ")
        if new and new != old and (old or known.row is not None):
            return f"the id {identity.key!r} {other} with another {name}."
        if new and not old and known.frozen:
            return f"{identity.key!r} is in a frozen split, so it cannot gain a {name}."
    return ""


def _supplement(plan: Plan, record: item_files.Record, key: str, known: Known) -> None:
    gains = [field for field in items.SUPPLEMENTS if getattr(record, field) and not getattr(known, field)]
    origins = {"reference": "", "source_text": record.source_text_origin}
    plan.spool.insert("supplements", [(key, field, getattr(record, field), origins[field]) for field in gains])
    plan.summary.supplemented += bool(gains)
    plan.count("items").unchanged += not gains


def _relatives(plan: Plan, dataset: Dataset | None) -> Iterator[Any]:
    """For each few pictures of the new items, the dataset's items that have them."""
    if dataset and Item.objects.filter(dataset=dataset).exists():
        for rows in plan.spool.batches("SELECT DISTINCT picture FROM items WHERE new", upkeep.CHUNK):
            yield Item.objects.filter(dataset=dataset, picture__in=[picture for (picture,) in rows])


def _sum_up(plan: Plan) -> None:
    spool, summary = plan.spool, plan.summary
    for relatives in _relatives(plan, plan.dataset):
        for hashes in upkeep.chunks(relatives.values_list("content_hash").iterator()):
            spool.insert("contents", hashes)
    added, summary.without_images, empty, distinct = spool.db.execute(
        "SELECT COUNT(*), COUNT(*) FILTER (WHERE images = '[]'), COUNT(*) FILTER (WHERE output = ''), "
        "COUNT(DISTINCT content_hash) FILTER (WHERE content_hash NOT IN contents) FROM items WHERE new"
    ).fetchone()
    plan.count("items").added, summary.duplicates = added, added - distinct
    plan.remarks["Items without an image, which are judged as text"] = summary.without_images
    plan.remarks["Items whose output is empty"] = empty
    plan.remarks["Items that gained a reference or source text"] = summary.supplemented
    if summary.duplicates:
        copies = spool.db.execute(
            "SELECT key FROM (SELECT key, content_hash, row, ROW_NUMBER() OVER (PARTITION BY content_hash ORDER BY row)"
            " AS n FROM items WHERE new) WHERE n > 1 OR content_hash IN contents ORDER BY row LIMIT 12"
        )
        sentence = f"Duplicates of another item under a new id, kept in the same split ({summary.duplicates:,})"
        plan.note(sentence, (key for (key,) in copies))


def write_hidden(plan: Plan, batch: Import, development: bool) -> None:
    """Each item joins its picture, or else goes where its hash says. Publishing the import shows them."""
    dataset, total, done = batch.dataset, plan.count("items").added, 0
    present = present_splits(dataset)
    for relatives in _relatives(plan, dataset):
        homes = relatives.exclude(split=present[Split.Kind.AUDIT]).values_list("picture", "split__kind").distinct()
        plan.spool.insert("homes", list(homes))
    names = ("dataset_id", "batch_id", "split_id", "hand_picked", "pilot", *ITEM_COLUMNS)
    columns = ", ".join(map(connection.ops.quote_name, names))
    insert = f"INSERT INTO {Item._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(names))})"
    longest = plan.spool.count("SELECT AVG(LENGTH(output) + LENGTH(source_text) + LENGTH(context)) FROM items")
    size = max(1, min(WRITTEN_AT_ONCE, int(HELD_CHARACTERS / (longest + 1))))
    select = f"SELECT kind, {', '.join(ITEM_COLUMNS)} FROM items LEFT JOIN homes USING (picture) WHERE new"
    sealed, opened, share = Split.Kind.SEALED.value, Split.Kind.DEVELOPMENT.value, dataset.sealed_share
    for chunk in plan.spool.batches(f"{select} ORDER BY items.rowid", size):
        rows = []
        for home, *fields in chunk:
            home = home or (sealed if not development and splits.is_sealed_by_hash(fields[1], share) else opened)
            rows.append((dataset.pk, batch.pk, present[home], development and home == opened, False, *fields))
            if development and home == sealed:
                plan.remarks["Items that joined their picture in the sealed split, not development"] += 1
        with upkeep.changing(dataset), connection.cursor() as cursor:
            cursor.executemany(insert, rows)
        locks.give_way()
        plan.progress("Saving items", done := done + len(rows), total)


def present_splits(dataset: Dataset) -> dict[str, int]:
    return dict(dataset.splits.filter(retired_at=None).values_list("kind", "pk"))


def write_supplements(batch: Import, rows: list[list[Any]]) -> None:
    found = Item.objects.filter(dataset=batch.dataset, key__in={row[0] for row in rows})
    by_key = {item.key: item for item in found.only("key", "dataset")}
    for key, field, text, origin in rows:
        by_key[key].dataset = batch.dataset
        with suppress(Refused):  # since the check, OCR gave it a text or an attempt froze it
            items.write_supplement(batch.created_by, by_key[key], field, text, origin)


def open_to_labellers(batch: Import, span: list[int]) -> None:
    """Queue the import's items between two ids. Those that came with labels were queued with them."""
    dataset = batch.dataset
    lane = standing.lane_name(pilot=False, filled=0, split_kind=Split.Kind.DEVELOPMENT)
    frozen = dataset.splits.filter(retired_at=None).exclude(frozen_at=None).values_list("pk", flat=True).first()
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {Opening._meta.db_table} (item_id, dataset_id, lane, position) "
            f"SELECT id, dataset_id, %s, position FROM {Item._meta.db_table} item "
            "WHERE batch_id = %s AND id BETWEEN %s AND %s AND split_id <> %s "
            f"AND NOT EXISTS (SELECT 1 FROM {Label._meta.db_table} WHERE item_id = item.id) ON CONFLICT DO NOTHING",
            [lane, batch.pk, *span, frozen or 0],
        )
