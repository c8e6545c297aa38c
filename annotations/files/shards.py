"""A table that was saved as several files, as Hugging Face, Spark and Dask do."""

import posixpath
import re
from collections.abc import Sequence

from annotations.core.errors import BadInput

_COUNTED = re.compile(r"(?P<stem>.*?)[-_.]?(?P<number>\d{1,6})-of-(?P<total>\d{1,6})(?:-[0-9a-f]+)?(?P<end>\.\w+)")
_PART = re.compile(r"(?P<stem>part)[-_.](?P<number>\d{1,6})(?:-[\w.-]+)?(?P<end>\.\w+)")
_NUMBERED = re.compile(r"(?P<stem>.*?)[-_.]?(?<!\d)(?P<number>0\d{2,5})(?P<end>\.parquet)")


def _match(name: str) -> re.Match[str] | None:
    return next(filter(None, (one.fullmatch(posixpath.basename(name)) for one in (_COUNTED, _PART, _NUMBERED))), None)


def grouped(files: Sequence[str]) -> dict[str, list[str]]:
    """Each table's name with its shards, such as `train*.parquet`. A table that is one file has none."""
    groups: dict[str, list[tuple[int, str]]] = {}
    for name in files:
        found = _match(name)
        whole = posixpath.join(posixpath.dirname(name), f"{found['stem']}*{found['end']}") if found else name
        groups.setdefault(whole, []).append((int(found["number"]) if found else 0, name))
    return {
        whole if len(some) > 1 else some[0][1]: [name for _, name in sorted(some) if len(some) > 1]
        for whole, some in groups.items()
    }


def stem(table: str) -> str:
    return posixpath.splitext(posixpath.basename(table))[0].removesuffix("*")


def complete(shards: list[str]) -> list[str]:
    """Refuses those whose names count more or fewer than are there."""
    counted = [found for found in map(_COUNTED.fullmatch, map(posixpath.basename, shards)) if found]
    totals = {int(found["total"]) for found in counted}
    if len(totals) > 1 or len({int(found["number"]) for found in counted}) < len(counted):
        raise BadInput(f"the shards beside {shards[0]} come from more than one saving. Keep those of one.")
    if counted and len(counted) < (total := totals.pop()):
        raise BadInput(f"{shards[0]} is one of {total:,} shards, and only {len(counted):,} are there.")
    return shards
