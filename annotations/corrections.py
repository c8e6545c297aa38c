"""People's corrections to the fields of JSON outputs."""

from collections.abc import Iterable

from annotations import fields, upkeep
from annotations.models import Dataset, Split
from annotations.models.corrections import CorrectedOutput


def settled(dataset: Dataset, item_ids: Iterable[int]) -> dict[int, str]:
    """The corrected output, as JSON text, of each unsealed item whose fields are agreed or adjudicated."""
    rows = CorrectedOutput.objects.filter(item__dataset=dataset).exclude(state=CorrectedOutput.State.DISPUTED)
    rows = rows.exclude(item__split__kind=Split.Kind.SEALED)
    return {
        item: fields.corrected(output, changes)
        for chunk in upkeep.chunks(item_ids)
        for item, output, changes in rows.filter(item__in=chunk).values_list("item", "item__output", "changes")
    }
