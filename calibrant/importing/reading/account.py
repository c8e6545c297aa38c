"""What became of everything in a file, and what may have been misread. The preview and the summary both give it."""

import posixpath
from collections.abc import Collection, Iterator
from typing import Literal

from annotations.core import doors
from annotations.core.names import fold
from annotations.files import answer_files, media
from annotations.files.base import advice, columns
from annotations.files.base.columns import Layout
from annotations.files.formats.tables import Table
from annotations.files.meaning import looks
from calibrant.importing.checking.readers import Readers
from calibrant.importing.staging.plan import ColumnUse, PartUse, in_words

_LOOKS = {"images": "images", "instruction": "an instruction", "reference": "a reference"}
_NAMED = 5


class Account:
    """`opened` holds the files that rows named, once all the rows have been read."""

    def __init__(self, found: Readers, opened: Collection[str] | None = None) -> None:
        self._found = found
        self._items = found.item_layout() if found.items else None
        self.layouts: list[tuple[str, Table, Layout]] = [(one.kind, one.table, one.layout()) for one in found.answers]
        if found.items and self._items:
            self.layouts.insert(0, ("items", found.items, self._items))
        self._columns: dict[tuple[str, str], ColumnUse] = {}
        for kind, table, layout in self.layouts:
            self._list(kind, table, layout)
        for name in found.kept() if found.items else ():
            self._columns[found.tables[0].name, name].detail = "as in this dataset's earlier items"
        self.columns = list(self._columns.values())
        self.suggested = list(self._unused_looks())
        parts = dict.fromkeys(part for table in found.tables for part in table.parts)
        self.parts = [PartUse(**part._asdict()) for part in parts]
        doubtful = in_words(use for use, part in zip(self.parts, parts, strict=True) if part.doubtful)
        self.warnings = [*doubtful, *self._about_items(), *self._about_answers()]
        if self._items and found.source.name not in found.source.files:  # a ZIP or a folder, not one file
            self._image_files(self._items, opened)

    def _list(self, kind: str, table: Table, layout: Layout) -> None:
        def use(column: str, field: str, who: str = "") -> None:
            known = self._columns.get((table.name, column))
            if known is None or known.use != "used" or who:
                how: Literal["metadata", "used"] = "metadata" if field == "metadata" else "used"
                self._columns[table.name, column] = ColumnUse(
                    file=table.name, name=column, use=how, field=field, who=who
                )

        for name in table.columns:
            self._columns.setdefault((table.name, name), ColumnUse(file=table.name, name=name, use="left_out"))
        for answer in layout.answers:
            use(answer.column, f"criterion.{answer.criterion}" if answer.criterion else "value", answer.who)
            for role, field in columns.COMPANIONS[kind].items():
                if companion := getattr(answer, role):
                    use(companion, field, answer.who)
        for field, column in ((field, one) for field, some in layout.fields.items() for one in some):
            if field != "ignore":
                use(column, field)

    def _unused_looks(self) -> Iterator[tuple[ColumnUse, str, str]]:
        """Each unused column that looks like a field, with that field and the path that would fill it."""
        table, mapping = self._found.items, self._found.options.map
        if not (table and self._items):
            return
        # The page maps every column, so there metadata is not always a choice.
        decided = [*mapping.get("ignore", ()), *(mapping.get("metadata", ()) if doors.present() != "page" else ())]
        refused = {"images" if field == "image" else field for field, given in mapping.items() if not given}
        for column in self.columns:
            name = column.name
            if column.file != table.name or column.use == "used" or name in decided or name.lower() == "metadata":
                continue
            examples = table.examples.get(name) or table.later.get(name, [])
            for field, path in looks.fields(name, examples).items():
                further = field == "images" and looks.leads_to_images(name, examples, table.folder)
                filled = self._items.fields[field]
                if field not in refused and path not in filled and (further or not filled):
                    yield column, field, path

    def _about_items(self) -> Iterator[str]:
        for column, field, path in self.suggested:
            fate = "kept as metadata, which labellers and judges never see" if column.use == "metadata" else "left out"
            how = advice.mapping(field, path)
            yield f"{path[:100]!r} looks like {_LOOKS[field]}, but it is {fate}. To use it, map it ({how})."
        if self._found.source.released:
            yield (
                "The dataset holds rows of this file as an earlier release read them, so the file is read that way "
                "again. To read it anew, take that import back or use another dataset."
            )

    def _about_answers(self) -> Iterator[str]:
        for reader, (_, table, layout) in zip(self._found.answers, self.layouts[bool(self._items) :], strict=True):
            who = columns.WHO[reader.kind]
            naming = advice.mapping(f"{who}.NAME")
            for name, (reason, sure) in reader.doubts.items():
                column = self._columns[table.name, name]
                if column.use == "used":
                    yield (
                        f"{name[:100]!r} is read as a rater, but it may be worked out from the others: it is {reason}. "
                        f"If so, leave it out ({advice.mapping('ignore', name)})."
                    )
                elif sure:
                    column.detail = reason
                    yield (
                        f"{name[:100]!r} is left out, since it is worked out from the other columns: it is {reason}. "
                        f"If it is a rater after all, name the {who} of each column ({naming})."
                    )
            if len({answer.who for answer in layout.answers}) > 1:
                for name in layout.fields[answer_files.TEXT[reader.kind]]:
                    yield (
                        f"{name!r} does not say whose it is, so it is kept only on rows that one {who} answered. "
                        f"If it is one {who}'s, name them ({naming})."
                    )

    def _image_files(self, layout: Layout, opened: Collection[str] | None) -> None:
        present = [name for name in self._found.source.folder.names() if media.is_image_name(name)]
        is_read = any(layout.fields[field] for field in columns.MEDIA)
        if present and not is_read:
            self.warnings.insert(
                0,
                f"No column is read as images, so {len(present):,} image file{'s are' if present[1:] else ' is'} "
                f"unused and the items are text only. Map the column that names them ({advice.mapping('images')}).",
            )
        if opened is None and is_read:
            return
        read = {fold(posixpath.normpath(name)) for name in opened or ()}
        unused = [name for name in present if fold(name) not in read]
        if used := len(present) - len(unused):
            self.parts.append(PartUse(kind="pictures", name=_files(used), used=True))
        if unused:
            names = ", ".join(name[-100:] for name in unused[:_NAMED]) + " and more" * (len(unused) > _NAMED)
            self.parts.append(
                PartUse(kind="pictures", name=_files(len(unused)), used=False, detail=f"no row names {names}")
            )


def _files(count: int) -> str:
    return f"in {count:,} file{'s' * (count > 1)}"
