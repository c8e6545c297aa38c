"""Reads whole columns into arrays. A row at a time, half a million verdicts take seconds."""

from typing import Any

import numpy as np
from django.db.models import Aggregate, IntegerField, QuerySet, TextField, Value
from django.db.models.functions import Cast, Coalesce

from calibration.metrics.tables import Array

NULL = -1


class _Joined(Aggregate):
    function = "GROUP_CONCAT"
    template = "%(function)s(%(expressions)s, ',')"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "STRING_AGG((%(expressions)s)::text, ',')"
        return self.as_sql(compiler, connection, template=template, **context)


def read(rows: QuerySet[Any], *numbers: Any, text: str | None = None) -> list[Array]:
    """An array for each whole-number or boolean field, with `NULL` for null, and last the field `text` as bytes.

    One statement reads them all, so they line up. The text holds no comma.
    """
    columns = [Coalesce(Cast(field, IntegerField()), Value(NULL)) for field in numbers]
    wanted = [*columns, text] if text else columns
    joined = list(rows.aggregate(**{f"c{at}": _Joined(column) for at, column in enumerate(wanted)}).values())
    arrays = [np.fromstring(column or "", dtype=np.int64, sep=",") for column in joined[: len(numbers)]]
    return [*arrays, np.array(joined[-1].encode().split(b",") if joined[-1] else [], "S")] if text else arrays


def positions(known: Array, wanted: Array) -> tuple[Array, Array]:
    """A mask of the `wanted` ids that the sorted array `known` holds, and where it holds those."""
    at = np.searchsorted(known, wanted)
    found = at < len(known)
    found[found] = known[at[found]] == wanted[found]
    return found, at[found]
