"""Which item an id in a file of answers means."""

from collections.abc import Collection

from annotations.core.errors import BadInput
from annotations.files.meaning import ids
from annotations.labelling import derived_state
from annotations.models import Item
from calibrant.importing.staging.plan import Plan


class Keys:
    """For a few ids at a time. `items` has each key that they mean, with its primary key unless this import adds it."""

    def __init__(self, plan: Plan, written: Collection[str]) -> None:
        self._plan = plan
        self.items = self._among({form for one in written for form in (one, one.strip())})
        missing = {one.strip() for one in written if one not in self.items} - self.items.keys()
        spellings = {one: ids.spellings(one) for one in missing}
        self.items |= self._among(set().union(*spellings.values()))
        self._numbers = {one: sorted(some & self.items.keys()) for one, some in spellings.items()}

    def _among(self, keys: set[str]) -> dict[str, int | None]:
        found: dict[str, int | None] = {}
        for some in derived_state.chunks(keys):
            found |= {key: None for (key,) in self._plan.spool.among("SELECT key FROM items WHERE key IN", some)}
            if self._plan.dataset:
                found |= Item.objects.filter(dataset=self._plan.dataset, key__in=some).values_list("key", "pk")
        return found

    def meant(self, written: str) -> str:
        if written in self.items:
            return written
        if (written := written.strip()) in self.items:
            return written
        if len(found := self._numbers[written]) == 1:
            return found[0]
        if found:
            hint = f"As a number it could be {' or '.join(map(repr, found))}. Save the ids as text."
        elif ids.is_rounded(written):
            hint = "A spreadsheet seems to have rounded this id. Save the ids as text."
        else:
            hint = "Import the items first." if self._plan.options.kind != "all" else ""
        raise BadInput(f"the dataset has no item {written[:255]!r}. {hint}".strip())
