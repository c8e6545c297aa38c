"""What was brought: one file, or a ZIP or folder of them, and the table in it for each kind of row."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from copy import copy
from functools import partial
from pathlib import Path

from pydantic import ConfigDict

from annotations.core.errors import BadInput, naming
from annotations.core.specs import MAX_YAML_CHARACTERS, Spec, SpecT, read_yaml
from annotations.files import media, shards
from annotations.files.base import advice, columns
from annotations.files.base.cells import plain, several
from annotations.files.base.folders import Alone, Folder, Local, Zipped
from annotations.files.base.options import Options
from annotations.files.base.parts import Part
from annotations.files.base.reading import Wanted, holds_files
from annotations.files.chats import langfuse, opentelemetry, traces
from annotations.files.formats import argilla, label_studio, strands, tables, texts
from annotations.files.formats.tables import Table
from annotations.models import Definition, item_fields
from annotations.rubrics.rubric_spec import RubricSpec

KINDS = ("items", "labels", "gold", "verdicts")
RUBRIC = "rubric.yaml"
ABOUT = "about.yaml"

# Hugging Face's own files in a dataset's folder, and the columns by which its `metadata` table names images.
_BOOKKEEPING = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json")
_FILE_NAME = re.compile(r"(.+_)?file_names?")


class About(Spec):
    """What an exported ZIP says of itself."""

    model_config = ConfigDict(extra="ignore")

    note: str = ""
    split: str = ""
    items: int = 0
    left_out: dict[str, int] = {}
    overlap: int | None = None


class Source:
    def __init__(self, name: str, folder: Folder, files: list[str]) -> None:
        self.name, self.folder = name, folder
        self._shards = shards.grouped(files)
        self.files = list(self._shards)
        self.released = False

    def as_released(self) -> "Source":
        """The same files, read as the first release read them: cell by cell, and from the first list."""
        earlier = copy(self)
        earlier.released = True
        return earlier

    @classmethod
    def of_folder(cls, name: str, folder: Folder) -> "Source":
        """Its tables are those nearest the top. Deeper ones may be attachments."""
        found = list(filter(_is_table, folder.names())) or list(filter(_is_table, folder.names_below()))
        if not found:
            raise BadInput(f"{name}: it holds no CSV, TSV, Excel, JSON, JSON Lines or Parquet file.")
        return cls(name, folder, sorted(found, key=lambda one: one.count("/")))

    def _named(self, kind: str) -> list[str]:
        depth = self.files[0].count("/")
        return [one for one in self.files if one.count("/") == depth and shards.stem(one).lower() == kind]

    @property
    def is_set(self) -> bool:
        """Whether it has a file for each kind of row, named `items`, `labels` and so on."""
        return len(self.files) > 1 and any(map(self._named, KINDS))

    @property
    def is_export(self) -> bool:
        return self.is_set and bool(self._named("gold")) and self._beside(RUBRIC) is not None

    def _beside(self, file: str) -> str | None:
        name = posixpath.join(posixpath.dirname(self.files[0]), file)
        return name if self.is_set and name in self.folder.names() else None

    def rubric(self) -> RubricSpec | None:
        return self._yaml(RUBRIC, RubricSpec)

    def about(self) -> About:
        return (self._yaml(ABOUT, About) if self.is_export else None) or About()

    def _yaml(self, file: str, model: type[SpecT]) -> SpecT | None:
        name = self._beside(file)
        if name is None:
            return None
        with naming(name), texts.decoded(partial(self.folder.open, name), "") as text:
            return read_yaml(text.read(MAX_YAML_CHARACTERS + 1), model)

    def file_for(self, kind: str, options: Options) -> str | None:
        if options.table:
            found = self._asked_for(options.table)
        elif self.is_set and (self._named(kind) or options.kind == "all"):
            found = self._named(kind)
        else:
            found = [one for one in self.files if one.count("/") == self.files[0].count("/")]
        if len(found) > 1:
            how = advice.option("table")
            raise BadInput(f"{self.name}: say which file holds the {kind} ({how}): {', '.join(found[:20])}.")
        return found[0] if found else None

    def _asked_for(self, table: str) -> list[str]:
        """By its name, which may be one shard's, or by its split, as `train` is of `train/metadata.csv`."""
        names = [*self.files, *(shard for some in self._shards.values() for shard in some)]
        found = [one for one in names if table == one] or [one for one in names if table == posixpath.basename(one)]
        splits = [one for one in self.files if table in (shards.stem(one), posixpath.basename(posixpath.dirname(one)))]
        if not found and not splits:
            raise BadInput(f"{self.name}: it holds no table {table!r}.")
        return found[:1] or splits

    def table(self, kind: str, options: Options, criteria: Mapping[str, Definition]) -> Table | None:
        name = self.file_for(kind, options)
        if name is None:
            return None
        self.folder.start_at(name, options.encoding)
        with naming(self.name):
            pieces = shards.complete(self._shards.get(name, []))
        table = tables.open_table(self.folder, name, _wanted(kind, options, criteria, self.released), pieces)
        table.parts += self._others(name)
        if shards.stem(name).lower() == "metadata" and not self.released and (named := _image_files(table)):
            table.implied["images"] = [*filter(columns.holds_images, table.columns), *named]
        if label_studio.wrote(table):
            return label_studio.view(table, kind, self.released)
        if not self.released and argilla.wrote(table, options):
            return argilla.view(table, kind, options, criteria, partial(self.folder.open, [*pieces, name][0]))
        values = partial(texts.json_values, partial(self.folder.open, name), options.encoding)
        if not (self.released or traces.is_mapped_as_it_stands(options.map)):
            if langfuse.wrote(table):
                return langfuse.view(table, kind, values)
            if opentelemetry.wrote(table):
                return opentelemetry.view(table, kind)
        if strands.wrote(table):
            return strands.view(table, kind, values, criteria, options.criterion)
        return table

    def _others(self, name: str) -> list[Part]:
        """The tables beside it that no kind of row is read from."""
        beside = [one for one in self.files if one.count("/") == name.count("/") and one != name]
        named = {one for kind in KINDS for one in self._named(kind)}
        how = f"unless an item attaches it; it can be chosen: {advice.option('table')}"
        return [Part("file", one, False, how) for one in beside if one not in named and not self.is_export][:20]


def _wanted(kind: str, options: Options, criteria: Mapping[str, Definition], released: bool) -> Wanted:
    def headings(of: str, field: str) -> set[str]:
        given = options.map.get(field) or (field, *columns.FIELDS[of][field])
        return {plain(name) for one in given for name in (one, one.partition(".")[0])}

    def means_link(heading: str, link: str) -> bool:
        if plain(heading) in files or holds_files(heading):
            return True
        return plain(heading) not in known and media.is_image_name(link)

    mapped = {plain(column) for given in options.map.values() for column in given}
    known = (columns.HEADINGS | mapped | set(map(plain, criteria))) - {""}
    files = {plain(one) for name, given in options.map.items() if re.search("image|attachment", name) for one in given}
    if kind == "items" or options.kind == "all":
        fields = ("output",) if options.map.get("output") else ("output", *item_fields.OTHER_OUTPUTS)
        needed = [known if options.map.get("output") == [] else {one for f in fields for one in headings("items", f)}]
    else:
        ids = headings(kind, "item_id")
        needed = [ids, (headings(kind, "value") | mapped | set(map(plain, criteria))) - ids]
    return Wanted(known, needed, means_link, options.encoding, options.sheet, released)


def _image_files(table: Table) -> list[str]:
    """The columns of a Hugging Face image folder's table that name its images."""

    def is_image(name: object) -> bool:
        return isinstance(name, str) and media.is_image_name(name) and table.folder.find(name) is not None

    named = filter(_FILE_NAME.fullmatch, table.columns)
    return [one for one in named if any(is_image(name) for cell in table.examples[one] for name in several(cell))]


def _is_table(name: str) -> bool:
    hidden = any(step.startswith((".", "~$")) and step != ".." for step in name.split("/"))
    listed = tables.suffix(name) in tables.SUFFIXES and tables.suffix(name) != ".txt"
    return listed and not hidden and posixpath.basename(name) not in _BOOKKEEPING


@contextmanager
def uploaded(name: str, opener: texts.Opener) -> Iterator[Source]:
    """A file that can reach nothing but itself and, if it is a ZIP, its members."""
    if tables.suffix(name) != ".zip":
        yield Source(name, Alone(opener), [name])
        return
    with opener() as file:
        with naming(name):
            folder = Zipped(file)
        yield Source.of_folder(name, folder)


# A server that runs a command for someone else sets this to what they sent. Its own disk is then never looked at.
in_place_of_disk: ContextVar[Callable[[str], AbstractContextManager[Source]]] = ContextVar("in_place_of_disk")


@contextmanager
def on_disk(name: str | Path) -> Iterator[Source]:
    """A file or folder named on the command line."""
    path = Path(name)
    if sent := in_place_of_disk.get(None):
        with sent(str(name)) as source:
            yield source
    elif path.is_dir():
        yield Source.of_folder(str(name), Local(path))
    elif not path.is_file():
        raise BadInput(f"{name}: there is no such file.")
    elif tables.suffix(path.name) == ".zip":
        with uploaded(path.name, partial(Local(path.parent).open, path.name)) as source:
            yield source
    else:
        yield Source(path.name, Local(path.parent), [path.name])
