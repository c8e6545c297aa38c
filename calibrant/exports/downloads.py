"""Who may export what. No export holds anything of a sealed split."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from django.db.models import QuerySet
from pydantic import Field

from annotations import access, audit_trail
from annotations.core.errors import BadInput
from annotations.core.locking import snapshot, writing
from annotations.core.specs import Spec
from annotations.labelling import derived_state
from annotations.models import Actor, Dataset, Item, Role
from calibrant.exports import formats, tables
from calibrant.exports.bundle import bundle


class Export(Spec):
    table: Literal["items", "labels", "gold", "verdicts", "history", "all"] = Field(
        description="`history` is every answer ever given. `all` is a ZIP with the rubric and images."
    )
    format: Literal["jsonl", "csv", "parquet"] = "jsonl"
    split: Literal["development", "audit"] = "development"
    embed_images: bool = Field(default=False, description="Give items' images as data URLs, not as paths.")
    excel: bool = Field(default=False, description="Start a CSV file with the mark that tells Excel it is UTF-8.")


class Download(NamedTuple):
    name: str
    media_type: str
    content: Iterator[bytes]


def start(actor: Actor, dataset: Dataset, export: Export) -> Download:
    access.check(actor, dataset, Role.ENGINEER)
    if export.table == "all" and export.format != "jsonl":
        raise BadInput("The ZIP holds JSON Lines. For another format, export one table at a time.")
    with writing(dataset.lock_name):
        derived_state.fix_splits(dataset)
        audit_trail.record(actor, "dataset.exported", dataset, table=export.table, split=export.split)
    stem = dataset.name.translate(str.maketrans("/:", "--"))
    if export.table == "all":
        return Download(f"{stem}.zip", "application/zip", _content(dataset, export))
    name = f"{stem}-{export.table}.{export.format}"
    return Download(name, formats.MEDIA_TYPES[export.format], _content(dataset, export))


def _content(dataset: Dataset, export: Export) -> Iterator[bytes]:
    with snapshot():
        chosen = Item.objects.filter(split=dataset.split(export.split))
        if export.table == "all":
            yield from bundle(dataset, chosen, export.split)
        elif export.format == "csv":
            yield from formats.comma_separated(_table(dataset, chosen, export), excel=export.excel)
        else:
            write = formats.jsonl if export.format == "jsonl" else formats.parquet
            yield from write(_table(dataset, chosen, export))


def _table(dataset: Dataset, chosen: QuerySet[Item], export: Export) -> tables.Table:
    if export.table == "items":
        return tables.items(dataset, chosen, embed_images=export.embed_images)
    if export.table == "history":
        return tables.label_history(chosen)
    return {"labels": tables.labels, "gold": tables.gold, "verdicts": tables.verdicts}[export.table](dataset, chosen)
