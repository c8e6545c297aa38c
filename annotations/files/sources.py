"""What was brought: one file, or a ZIP or folder of them, and the table in it for each kind of row."""

import posixpath
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path

from pydantic import ConfigDict

from annotations.core.errors import BadInput, naming
from annotations.core.specs import MAX_YAML_CHARACTERS, Spec, SpecT, read_yaml
from annotations.files.base import advice, columns
from annotations.files.base.cells import plain
from annotations.files.base.folders import Alone, Folder, Local, Zipped
from annotations.files.base.options import Options
from annotations.files.formats import label_studio, strands, tables, texts
from annotations.files.formats.tables import Table
from annotations.models import Definition
from annotations.rubrics.rubric_spec import RubricSpec

KINDS = ("items", "labels", "gold", "verdicts")
RUBRIC = "rubric.yaml"
ABOUT = "about.yaml"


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
        self.files = files
        self.released = False

    def as_released(self) -> "Source":
        """The same files, read as the first release read them: cell by cell, and from the first list."""
        earlier = copy(self)
        earlier.released = True
        return earlier

    @classmethod
    def of_folder(cls, name: str, folder: Folder) -> "Source":
        """Its tables are those nearest the top. Deeper ones may be attachments."""
        found = [one for one in folder.names() if _is_table(one)]
        if not found:
            raise BadInput(f"{name}: it holds no CSV, TSV, Excel, JSON, JSON Lines or Parquet file.")
        return cls(name, folder, sorted(found, key=lambda one: one.count("/")))

    def _named(self, kind: str) -> list[str]:
        depth = self.files[0].count("/")
        return [one for one in self.files if one.count("/") == depth and Path(one).stem.lower() == kind]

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
            found = [one for one in self.files if options.table in (one, posixpath.basename(one))]
            if not found:
                raise BadInput(f"{self.name}: it holds no table {options.table!r}.")
            return found[0]
        if self.is_set and (self._named(kind) or options.kind == "all"):
            found = self._named(kind)
        else:
            found = [one for one in self.files if one.count("/") == self.files[0].count("/")]
        if len(found) > 1:
            how = advice.option("table")
            raise BadInput(f"{self.name}: say which file holds the {kind} ({how}): {', '.join(found[:20])}.")
        return found[0] if found else None

    def table(self, kind: str, options: Options, criteria: Mapping[str, Definition]) -> Table | None:
        name = self.file_for(kind, options)
        if name is None:
            return None
        if isinstance(self.folder, Zipped):
            self.folder.base = posixpath.dirname(name)
        mapped = (column for given in options.map.values() for column in given)
        known = columns.HEADINGS | {plain(heading) for heading in (*criteria, *mapped)}
        table = tables.open_table(self.folder, name, known - {""}, options.encoding, options.sheet)
        if label_studio.wrote(table):
            return label_studio.view(table, kind)
        if strands.wrote(table):
            values = partial(texts.json_values, partial(self.folder.open, name), options.encoding)
            return strands.view(table, kind, values, criteria, options.criterion)
        return table


def _is_table(name: str) -> bool:
    hidden = posixpath.basename(name).startswith((".", "~$"))
    return tables.suffix(name) in tables.SUFFIXES and tables.suffix(name) != ".txt" and not hidden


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


@contextmanager
def on_disk(name: str | Path) -> Iterator[Source]:
    """A file or folder named on the command line."""
    path = Path(name)
    if path.is_dir():
        yield Source.of_folder(str(name), Local(path))
    elif not path.is_file():
        raise BadInput(f"{name}: there is no such file.")
    elif tables.suffix(path.name) == ".zip":
        with uploaded(path.name, partial(Local(path.parent).open, path.name)) as source:
            yield source
    else:
        yield Source(path.name, Local(path.parent), [path.name])
