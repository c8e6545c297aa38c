"""Which column fills which field: as the user maps them, and otherwise by their headings."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from annotations.core.errors import BadInput
from annotations.files.base.cells import parse, plain
from annotations.models import item_fields

# Each field, with other headings that are read as it where no column has its own name.
ITEM_FIELDS = {"id": ("item_id",), "images": (), "attachments": ()} | {
    name: one.synonyms for name, one in item_fields.FIELDS.items()
}
_ANSWER = {"item_id": ("id", "item"), "criterion": ("dimension",), "value": ("label", "rating", "score", "verdict")}
FIELDS: dict[str, Mapping[str, tuple[str, ...]]] = {
    "items": ITEM_FIELDS,
    "labels": _ANSWER | {"annotator": ("rater",), "note": ("notes", "comment"), "cannot_judge": (), "blind": ()},
    "verdicts": _ANSWER
    | {"judge": (), "explanation": ("reason",), "error": (), "trial": (), "raw_score": (), "shown_first": ()},
    "gold": _ANSWER | {"state": (), "reason": ()},
}
WHO = {"labels": "annotator", "verdicts": "judge", "gold": "state"}
# For each part of an `Answer` that a rater may have a column of their own for, the field that it fills.
COMPANIONS = {"labels": {"text": "note"}, "verdicts": {"text": "explanation", "error": "error"}, "gold": {}}
HEADINGS = {plain(name) for fields in FIELDS.values() for one, others in fields.items() for name in (one, *others)}
HEADINGS |= {"image", "attachment"}

_SEVERAL = {
    "images": re.compile(r"(image|pdf)s?(url|path|file)?s?\d*"),
    "output_images": re.compile(r"(output|generated|edited)images?(url|path|file)?s?\d*"),
    "output_images_a": re.compile(r"(output|generated|edited)?images?(url|path|file)?s?a"),
    "output_images_b": re.compile(r"(output|generated|edited)?images?(url|path|file)?s?b"),
    "attachments": re.compile(r"attachments?\d*"),
    "metadata": re.compile("metadata"),
}
MEDIA = (*item_fields.IMAGES, "attachments")
# What the first release read as an item's field without being told. It never changes: see `is_newly_read`.
_FIRST_HEADINGS = re.compile(
    r"id|itemid|instruction|prompt|output|actualoutput|modeloutput|context|reference|expectedoutput|sourcetext|"
    r"sourcetextorigin|environmentstate|(image|pdf)s?(url|path|file)?s?\d*|attachments?\d*"
)
_NO_RATER = re.compile(r"note|comment|reason|explanation|(?<![^\W_])error$", re.IGNORECASE)
_ROW_NUMBER = re.compile(r"Unnamed: \d+|\.\.\.\d+|__index_level_\d+__|[#№]|N[or]\.|N°|(?i:index|row)|序号")
_SAME = {"id": "item_id", "item_id": "id", "images": "image", "attachments": "attachment"}
_TARGETS = {name for fields in FIELDS.values() for name in fields} | {*_SAME.values(), "ignore"}

Map = Mapping[str, Sequence[str]]


def check_map(mapping: Map) -> None:
    for target in mapping:
        if target not in _TARGETS and not re.fullmatch(r"(criterion|annotator|judge)\..+", target):
            fields = ", ".join(sorted(_TARGETS - {"image", "attachment", "state", "reason"}))
            raise ValueError(f"there is no field {target[:100]!r}; use {fields}, criterion.KEY or annotator.NAME")


def cell(row: Mapping[str, Any], column: str, objects_only: bool = False) -> Any:
    """A cell, or with `reply.text` or `turns.0.content` a part of one that holds JSON. The place -1 is the last."""
    if column in row or "." not in column:
        return row.get(column)
    name, _, rest = column.partition(".")
    inner = row.get(name)
    if not objects_only:
        if isinstance(inner, str) and inner.startswith(("{", "[")):
            with suppress(ValueError):
                inner = parse(inner)
        place = rest.partition(".")[0]
        if isinstance(inner, list) and re.fullmatch(r"-?[0-9]{1,9}", place) and -len(inner) <= int(place) < len(inner):
            inner = {place: inner[int(place)]}
    return cell(inner, rest, objects_only) if isinstance(inner, dict) else None


def is_newly_read(field: str, column: str, mapping: Map) -> bool:
    """Whether the column fills this item field unasked, where it was once kept as metadata."""
    asked = field in mapping or _SAME.get(field, "") in mapping
    return not (asked or field in ("metadata", "ignore") or _FIRST_HEADINGS.fullmatch(plain(column)))


class Answer(NamedTuple):
    """A column of values, with whose they are and for which criterion where its heading or the mapping says so.

    `text` and `error` are the columns that go with these values alone.
    """

    column: str
    who: str = ""
    criterion: str = ""
    text: str = ""
    error: str = ""


@dataclass
class Layout:
    fields: dict[str, list[str]]
    answers: list[Answer] = field(default_factory=list)

    @property
    def used(self) -> set[str]:
        return {column for columns in self.fields.values() for column in columns} | {a.column for a in self.answers}

    @property
    def clashes(self) -> dict[str, list[str]]:
        """The fields that have more columns than they can take."""
        return {name: some for name, some in self.fields.items() if len(some) > 1 and name not in (*_SEVERAL, "ignore")}

    def check(self) -> None:
        for name, (one, other, *_) in self.clashes.items():
            raise BadInput(f"both {one!r} and {other!r} would be the {name}. Map one of them.")

    def get(self, row: Mapping[str, Any], name: str) -> Any:
        columns = self.fields.get(name)
        return cell(row, columns[0]) if columns else None


def _named(wanted: str, columns: Sequence[str]) -> str:
    for found in (column for column in columns if column == wanted), (c for c in columns if plain(c) == plain(wanted)):
        for column in found:
            return column
    if wanted.partition(".")[0] in columns:
        return wanted
    raise BadInput(f"there is no column {wanted[:100]!r}. {listing(columns)}")


def unmapped(implied: Map, mapping: Map) -> Map:
    """What is left of a mapping that the file implies, once the user's own has taken its fields and columns."""
    taken = {plain(column) for given in mapping.values() for column in given}
    free = {field: [one for one in some if plain(one) not in taken] for field, some in implied.items()}
    return {field: some for field, some in free.items() if some and not {field, _SAME.get(field)} & mapping.keys()}


def listing(columns: Sequence[str]) -> str:
    return f"The columns are {', '.join(repr(column[:40]) for column in columns[:40])}."


def _fields(kind: str, columns: Sequence[str], mapping: Map, kept: Collection[str] = ()) -> dict[str, list[str]]:
    """Under `ignore` are the columns that the mapping gives to no field of this kind."""
    mapped = {plain(column) for given in mapping.values() for column in given}
    ignored = set(map(plain, mapping.get("ignore", ())))
    free = [column for column in columns if plain(column) not in mapped and column not in kept]
    fields = {}
    for name, others in FIELDS[kind].items():
        given = mapping.get(name, mapping.get(_SAME.get(name, "")))
        if given is not None:
            fields[name] = [_named(column, columns) for column in given]
        elif name in _SEVERAL:
            fields[name] = [column for column in free if _SEVERAL[name].fullmatch(plain(column))]
        else:
            among = (
                [c for c in columns if plain(c) not in ignored and c not in kept] if name in ("id", "item_id") else free
            )
            matches = ([column for column in among if plain(column) == plain(one)] for one in (name, *others))
            fields[name] = next(filter(None, matches), [])
    used = {column for given in fields.values() for column in given}
    return fields | {"ignore": [column for column in columns if plain(column) in mapped and column not in used]}


def for_items(
    columns: Sequence[str], mapping: Map, spoken_for: Collection[str] = (), kept: Collection[str] = ()
) -> Layout:
    """Each column that is left and not `spoken_for` becomes metadata, unless the mapping leaves that field out.

    Those that are `kept` are left, whatever their headings.
    """
    layout = Layout(_fields("items", columns, mapping, kept))
    if mapping.get("metadata", True):
        used = layout.used
        layout.fields["metadata"] += [c for c in columns if c not in used and (c not in spoken_for or c == "metadata")]
    return layout


def for_answers(kind: str, columns: Sequence[str], mapping: Map, criteria: Sequence[str]) -> Layout:
    """A `value` column, or a wide sheet's columns that are mapped or are headed with a criterion."""
    layout = Layout(_fields(kind, columns, mapping))
    answers: dict[str, Answer] = {}
    for target, given in mapping.items():
        part, _, name = target.partition(".")
        for column in (_named(one, columns) for one in given if name and part in ("criterion", WHO[kind])):
            known = answers.get(column, Answer(column))
            answers[column] = known._replace(criterion=name) if part == "criterion" else known._replace(who=name)
    beside = {column for name in COMPANIONS[kind].values() for column in layout.fields[name]}
    answers = {column: one for column, one in answers.items() if column not in beside or one.criterion}
    values = layout.fields.pop("value")
    if "value" in mapping or (values and plain(values[0]) == "value" and not answers):
        answers = {column: Answer(column) for column in values} | answers
    else:
        used = layout.used
        headed = (_headed(column, criteria) for column in columns if column not in used and not _is_item_field(column))
        mapped = {plain(answer.criterion) for answer in answers.values() if not answer.who}
        if not any(answer.who for answer in answers.values()):
            answers = {one.column: one for one in headed if one and plain(one.criterion) not in mapped} | answers
        answers = answers or {column: Answer(column) for column in values}
    if layout.fields[WHO[kind]]:  # `quality_note` is no rater's column where each row names its rater
        named = {target.partition(".")[2] for target in mapping}
        answers = {column: one for column, one in answers.items() if not one.who or one.who in named}
    layout.answers = list(answers.values())
    return layout


def spare(layout: Layout, columns: Sequence[str]) -> list[str]:
    """The columns that could be raters'."""
    used = layout.used
    return [one for one in columns if one not in used and not (_is_item_field(one) or _ROW_NUMBER.fullmatch(one))]


def holds_images(column: str) -> bool:
    return bool(_SEVERAL["images"].fullmatch(plain(column)))


def _is_item_field(column: str) -> bool:
    names = {plain(name) for one, others in ITEM_FIELDS.items() for name in (one, *others)}
    return plain(column) in names or any(pattern.fullmatch(plain(column)) for pattern in _SEVERAL.values())


def _headed(column: str, criteria: Sequence[str]) -> Answer | None:
    """Reads `correct`, `Ana correct` and `correct (Ana)`."""
    for key in sorted(criteria, key=len, reverse=True):
        if plain(column) == plain(key):
            return Answer(column, criterion=key)
        words = r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", key)))
        if found := re.fullmatch(rf"(.+?)[\W_]+{words}\W*|{words}[\W_]+(.+?)\W*", column[:300], re.IGNORECASE):
            who = found[1] or found[2]
            return None if _NO_RATER.search(who) else Answer(column, who, key)
    return None
