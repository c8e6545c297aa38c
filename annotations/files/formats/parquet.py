"""The reader of Parquet files. `isolated.stream` runs it."""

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


def _unpadded(value: Any) -> Any:
    """pandas writes a gap as NaN, and turns a column of whole numbers that has a gap into floats."""
    if isinstance(value, float):
        return None if value != value else int(value) if value.is_integer() else value
    return value
