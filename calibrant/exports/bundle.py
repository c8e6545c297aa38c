"""A split with its rubric and images as one ZIP file, which imports again."""

import zipfile
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from annotations.core.specs import write_yaml
from annotations.files import sources
from annotations.images import image_store
from annotations.models import Dataset, Item
from annotations.rubrics.rubric_spec import RubricSpec
from calibrant.exports import formats, tables
from calibrant.exports.about import about
from calibration.scoring import image_use


def bundle(dataset: Dataset, chosen: QuerySet[Item], split: str) -> Iterator[bytes]:
    pipe = formats.Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, parts in _texts(dataset, chosen, split):
            with archive.open(name, "w", force_zip64=True) as member:
                for part in parts:
                    member.write(part)
                    yield pipe.drain()
        for name in sorted(image_use.named_by(chosen)):
            archive.writestr(tables.image_path(name), image_store.read(name), zipfile.ZIP_STORED)
            yield pipe.drain()
    yield pipe.drain()


def _texts(dataset: Dataset, chosen: QuerySet[Item], split: str) -> Iterator[tuple[str, Iterable[bytes]]]:
    yield sources.ABOUT, [write_yaml(about(dataset, split).model_dump()).encode()]
    yield sources.RUBRIC, [write_yaml(RubricSpec.of(dataset.rubric_version).model_dump()).encode()]
    for table in (tables.items, tables.labels, tables.gold, tables.verdicts):
        yield f"{table.__name__}.jsonl", formats.jsonl(table(dataset, chosen))
