"""What a file holds besides columns, and whether it is read."""

from typing import Literal, NamedTuple


class Part(NamedTuple):
    """`detail` says why it is left out and how to bring it in, or how it is read. It may be empty.

    One that is `doubtful` may have been misread, and is a warning.
    """

    kind: Literal["sheet", "list", "object", "shard", "file", "pictures", "rows", "column"]
    name: str
    used: bool
    detail: str = ""
    doubtful: bool = False
