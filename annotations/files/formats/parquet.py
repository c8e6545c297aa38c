"""The reader of Parquet files. `isolated.stream` runs it."""

import json
from collections.abc import Iterator
from typing import IO, Any

from annotations.core.errors import BadInput
from annotations.files.base import limits


def rows(file: IO[bytes]) -> Iterator[dict[str, Any]]:
    from pyarrow import parquet

    table = parquet.ParquetFile(file, buffer_size=limits.MIB, pre_buffer=False)
    size = 0
    for batch in table.iter_batches(256, use_threads=False):
        size += batch.nbytes
        if size > limits.UNPACKED_BYTES:
            raise BadInput(f"a Parquet file is limited to {limits.UNPACKED_BYTES // limits.MIB:,} MiB when unpacked.")
        for row in batch.to_pylist(maps_as_pydicts="lossy"):
            yield {name: _unpadded(value) for name, value in row.items()}


def class_names(file: IO[bytes]) -> Iterator[tuple[str, list[str]]]:
    """Each column in which Hugging Face stored a class by its place in a list, with that list."""
    from pyarrow import parquet

    noted = json.loads((parquet.read_schema(file).metadata or {}).get(b"huggingface", "{}"))
    for column, feature in noted.get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            yield column, feature["names"]


def _unpadded(value: Any) -> Any:
    """pandas writes a gap as NaN, and turns a column of whole numbers that has a gap into floats."""
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value
