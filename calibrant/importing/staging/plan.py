"""What an import has found so far, and what it tells the user."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from annotations.files.base.options import Options
from annotations.files.base.problems import Problems
from annotations.models import Dataset, Definition, RubricVersion
from calibrant.importing.staging.spool import Spool

# Called with the step, the rows done and, once it is known, their total.
Progress = Callable[[str, int, int | None], None]

_FATES = {True: "Read", False: "Left out"}
KEPT = "Columns kept as metadata"
_NOUNS = {"items": "item", "labels": "label", "gold": "ruling", "verdicts": "verdict"}


class Count(BaseModel):
    added: int = 0
    unchanged: int = 0


class ColumnUse(BaseModel):
    file: str
    name: str
    use: Literal["used", "metadata", "left_out"] = Field(description="Labellers and judges never see metadata.")
    field: str = Field(default="", description="What it is used as: a key of `map`.")
    who: str = Field(default="", description="The annotator or judge, where the column is one's own.")
    detail: str = Field(default="", description="Why it is left out, or which parts of it are read.")

    @property
    def fate(self) -> str:
        if self.use != "used":
            return "metadata" if self.use == "metadata" else "left out"
        role = self.field.removeprefix("criterion.")
        if self.who == self.name:
            return "a rater"
        return f"{self.who}'s {role}" if self.who else role


class PartUse(BaseModel):
    """A sheet, a list, a file, some rows or some pictures."""

    kind: str
    name: str
    used: bool
    detail: str = ""


def in_words(parts: Iterable[PartUse]) -> list[str]:
    """A sentence for all those of one kind that met the same fate."""
    alike = defaultdict(list)
    for part in parts:
        alike[part.used, part.kind, part.detail].append(part.name)
    return [
        f"{_FATES[used]}: {kind}{'s' * (len(names) > 1 and kind[-1] != 's')} {_some(names, 12)}"
        + (f" ({detail})." if detail else ".")
        for (used, kind, detail), names in alike.items()
    ]


class Summary(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    id: int | None = Field(default=None, alias="import", description="Its id. Null where nothing was saved.")
    added: int = Field(default=0, description="Of the kind asked for, or of every kind together.")
    unchanged: int = 0
    kinds: dict[str, Count] = {}
    supplemented: int = Field(default=0, description="Items that gained a reference, source text or images.")
    without_images: int = Field(default=0, description="New items that will be judged as text.")
    groups: int = Field(default=0, description="Among the new items. A group stays in one split.")
    duplicates: int = Field(default=0, description="New items with the content of another item.")
    warnings: list[str] = Field(default=[], description="What may have been misread, and how to read it otherwise.")
    columns: list[ColumnUse] = Field(default=[], description="What became of each column.")
    parts: list[PartUse] = Field(default=[], description="What became of all else in the file.")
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

    @property
    def account(self) -> list[str]:
        """The columns, parts and notes in words. The notes already name the metadata."""
        used = [one.name if one.name == one.fate else f"{one.name} as {one.fate}" for one in self._columns("used")]
        left = [f"{one.name} ({one.detail})" if one.detail else one.name for one in self._columns("left_out")]
        hidden = " Labellers and judges never see them."
        return [
            *(
                _listing(what, names, 40)
                for what, names in (("Columns read", used), ("Columns left out", left))
                if names
            ),
            *(note + hidden * note.startswith(KEPT) for note in self.notes),
            *(sentence for sentence in in_words(self.parts) if sentence not in self.warnings),
        ]

    def _columns(self, use: str) -> list[ColumnUse]:
        return [column for column in self.columns if column.use == use]


def _listing(sentence: str, names: list[str], most: int) -> str:
    return f"{sentence}: {_some(names, most)}."


def _some(names: list[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(dict.fromkeys(names[:most])) + more


@dataclass
class Plan:
    """`dataset` and `rubric` are None where they are new, since nothing is saved until every row has passed."""

    dataset: Dataset | None
    rubric: RubricVersion | None
    criteria: Mapping[str, Definition]
    options: Options
    progress: Progress
    is_export: bool = False
    spool: Spool = field(default_factory=Spool)
    problems: Problems = field(default_factory=Problems)
    summary: Summary = field(default_factory=Summary)
    remarks: Counter[str] = field(default_factory=Counter)

    def count(self, kind: str) -> Count:
        return self.summary.kinds.setdefault(kind, Count())

    def note(self, sentence: str, names: Any) -> None:
        """Add a note that lists names, if there are any."""
        if names := [name[:60] for name in names]:
            self.summary.notes.append(_listing(sentence, names, 12))

    def sum_up(self) -> None:
        summary = self.summary
        summary.added = sum(count.added for count in summary.kinds.values())
        summary.unchanged = sum(count.unchanged for count in summary.kinds.values())
        summary.notes += [f"{remark}: {count:,}." for remark, count in self.remarks.items() if count]
