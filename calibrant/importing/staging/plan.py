"""What an import has found so far, and what it tells the user."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.models import Dataset, Definition, RubricVersion
from calibrant.importing.staging.spool import Spool

# Called with the step, the rows done and, once it is known, their total.
Progress = Callable[[str, int, int | None], None]

_NOUNS = {"items": "item", "labels": "label", "gold": "ruling", "verdicts": "verdict"}


class Count(BaseModel):
    added: int = 0
    unchanged: int = 0


class Summary(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    id: int | None = Field(default=None, alias="import", description="Its id. Null where nothing was saved.")
    added: int = Field(default=0, description="Of the kind asked for, or of every kind together.")
    unchanged: int = 0
    kinds: dict[str, Count] = {}
    supplemented: int = Field(default=0, description="Items that gained a reference, source text or images.")
    without_images: int = Field(default=0, description="New items that will be judged as text.")
    duplicates: int = Field(default=0, description="New items with the content of another item.")
    notes: list[str] = []
    dry_run: bool = False

    @property
    def sentences(self) -> list[str]:
        verb = "Would add" if self.dry_run else "Added"
        return [
            f"{verb} {count.added:,} {_NOUNS[kind]}{'s' * (count.added != 1)}"
            + (f"; {count.unchanged:,} already there." if count.unchanged else ".")
            for kind, count in self.kinds.items()
        ]


@dataclass
class Plan:
    """`dataset` and `rubric` are None where they are new, since nothing is saved until every row has passed."""

    dataset: Dataset | None
    rubric: RubricVersion | None
    criteria: Mapping[str, Definition]
    options: Options
    progress: Progress
    spool: Spool = field(default_factory=Spool)
    problems: Problems = field(default_factory=Problems)
    summary: Summary = field(default_factory=Summary)
    remarks: Counter[str] = field(default_factory=Counter)

    def count(self, kind: str) -> Count:
        return self.summary.kinds.setdefault(kind, Count())

    def note(self, sentence: str, names: Any) -> None:
        """Add a note that lists names, if there are any."""
        if names := list(names):
            more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
            self.summary.notes.append(f"{sentence}: {', '.join(name[:60] for name in names[:12])}{more}.")

    def sum_up(self) -> None:
        summary = self.summary
        summary.added = sum(count.added for count in summary.kinds.values())
        summary.unchanged = sum(count.unchanged for count in summary.kinds.values())
        summary.notes += [f"{remark}: {count:,}." for remark, count in self.remarks.items() if count]
