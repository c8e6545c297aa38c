"""A file that a dataset has taken stays unchanged there, though files are now read better and items have more fields.

Two rules keep it so, whatever is added later. A column that the dataset holds as metadata stays metadata, unless it is
mapped or has one of the first release's headings. And where an earlier way of reading a file gives other rows than
today's, and those are the rows that the dataset holds, the whole file is read that way.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice, zip_longest
from typing import Any

from django.db.models import QuerySet

from annotations.core.errors import BadInput
from annotations.datasets import items
from annotations.files import item_files
from annotations.files.base import columns
from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.files.formats.tables import Table
from annotations.files.meaning.totals import LaidOut
from annotations.files.media import Media
from annotations.files.sources import Source
from annotations.images import image_store
from annotations.models import Dataset, Item
from calibrant.importing.checking.readers import Readers

LOOKED_UP = 500  # of the rows that two readings give differently

Choose = Callable[[Source, Options], Readers]


def reading(dataset: Dataset | None, source: Source, options: Options, choose: Choose, rows: int | None) -> Readers:
    """How this dataset reads the file, going by its first `rows` or by all."""
    if not (dataset and options.kind in ("items", "all") and (stored := dataset.items.all()).exists()):
        return choose(source, options)
    usual = None
    with suppress(BadInput):
        usual = choose(source, options)
        usual.keeps = cache(partial(is_metadata, dataset))
    others: list[Callable[[], Readers]] = []
    with suppress(BadInput):
        if usual and usual.items and usual.kept():  # as an export is read, where only some items have the field
            others.append(lambda: choose(source, options))
    if _predates_accounts(dataset):
        others.append(lambda: _as_released(source, options, choose))
    for make in others:
        with suppress(BadInput):
            if _fits_better(other := make(), usual, stored, rows):
                return other
    return usual or choose(source, options)


def is_metadata(dataset: Dataset, column: str) -> bool:
    return dataset.items.filter(metadata__has_key=column).exists()


def _predates_accounts(dataset: Dataset) -> bool:
    """Imports have accounted for their columns for as long as files have been read in today's way."""
    return dataset.imports.exclude(published_at=None).exclude(summary__has_key="columns").exists()


def _as_released(source: Source, options: Options, choose: Choose) -> Readers:
    found = choose(source.as_released(), options)
    if table := found.items:
        mapping = {field: [one for one in given if _was_followed(table, one)] for field, given in options.map.items()}
        if mapping != options.map:
            found = choose(found.source, options.model_copy(update={"map": mapping}))
    found.keeps = lambda _: True
    return found


def _was_followed(table: Table, path: str) -> bool:
    """The first release followed a path through objects, and not through lists or JSON text."""
    name = path.partition(".")[0]
    rows = [] if path in table.columns else [{name: one} for one in table.examples.get(name, ())]
    finding = [row for row in rows if columns.cell(row, path) is not None]
    return not finding or any(columns.cell(row, path, objects_only=True) is not None for row in finding)


def _fits_better(other: Readers, usual: Readers | None, stored: QuerySet[Item], rows: int | None) -> bool:
    if other.items is None:
        return False
    media = Media(other.items.folder, image_store.name_of, other.options.encoding)
    pairs = zip_longest(islice(other.item_rows(Problems()), rows), islice(_rows(usual, rows), rows))
    differing = ((one, two) for one, two in pairs if one != two and _cells(one) != _cells(two))
    for one, two in islice(differing, LOOKED_UP):
        if (held := _is_held(one, stored, media)) != _is_held(two, stored, media):
            return held
    return False


def _rows(found: Readers | None, rows: int | None) -> Iterator[LaidOut]:
    """None from where this reading refuses the file."""
    with suppress(BadInput):
        if found and found.items:
            found.check_mapping(rows)
            yield from found.item_rows(Problems())


def _cells(one: LaidOut | None) -> list[Any]:
    if one is None:
        return []
    _, row, layout = one
    used = ((field, column) for field, some in layout.fields.items() if field != "ignore" for column in some)
    found = ((field, column, columns.cell(row, column)) for field, column in used)
    return [(field, column, type(cell), cell) for field, column, cell in found if cell is not None]


def _is_held(one: LaidOut | None, stored: QuerySet[Item], media: Media) -> bool:
    with suppress(BadInput):
        if one is not None:
            bare = item_files.record(one[1], one[2], None)
            if bare.key and not stored.filter(key=bare.key).exists():
                return False  # without fetching its images
            record = item_files.record(one[1], one[2], media)
            identity = items.identify(record)
            same = stored.filter(key=identity.key, content_hash=identity.content_hash)
            return (same.filter(reference__in=["", record.reference]) if record.reference else same).exists()
    return False
