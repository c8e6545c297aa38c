"""Where a file's neighbours are found: in a folder of this machine, or inside a ZIP and nowhere else."""

import os
import posixpath
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from annotations.core.errors import BadInput
from annotations.files.base import advice, limits

_FILE_URL = re.compile(r"file:(?://(?:localhost(?=/))?)?(?:/(?=[a-z]:))?", re.IGNORECASE)
_FROM_THE_ROOT = re.compile(r"(?:[a-z]:)?/", re.IGNORECASE)
_DRIVE = re.compile(r"[a-z]:[\\/]", re.IGNORECASE)


class Folder:
    """A folder with nothing in it, as an API request has."""

    advice = "Upload a ZIP that holds both, or give the image as a data URL, base64 or an http(s) URL."

    def __init__(self) -> None:
        self._base = ""
        self._stood_for: dict[str, str] = {}

    def names(self) -> list[str]:
        return []

    def names_below(self) -> list[str]:
        """The files in its folders that `names` does not give."""
        return []

    def start_at(self, table: str, encoding: str) -> None:
        """From now on, paths are those of that table, whose text has that stated encoding."""
        self._base = posixpath.dirname(table)

    def find(self, path: str) -> str | None:
        """The name under which `open` gives the file at that path, if there is one.

        A path may be a `file:` URL. One from the root of another machine is known by its end.
        """
        url = _FILE_URL.match(path)
        if not url and not _DRIVE.match(path):
            return self._find(path)
        written = path[url.end() if url else 0 :].replace("\\", "/")
        for form in dict.fromkeys([written, unquote(written)]):
            steps = form.split("/")
            for at in range(len(steps) if _FROM_THE_ROOT.match(form) else 1):
                if found := self._exact("/".join(steps[at:])):
                    return self._standing_for(found, form) if at else found
            if found := self._find(form):
                return found
        return None

    def _find(self, path: str) -> str | None:
        return self._exact(path)

    def _exact(self, path: str) -> str | None:
        """The file at that path or, as on Windows and macOS, the only one that differs from it in letter case."""
        return None

    def _standing_for(self, name: str, path: str) -> str | None:
        """A file that is not quite at a path can stand for that one path only."""
        return name if self._stood_for.setdefault(name, _folded(path)) == _folded(path) else None

    def open(self, name: str) -> IO[bytes]:
        raise NotImplementedError


class Alone(Folder):
    """Holds one file, which no path leads to."""

    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        super().__init__()
        self._opener = opener

    def open(self, name: str) -> IO[bytes]:
        return self._opener()


class Local(Folder):
    """For the command line, whose user may read whatever their account can."""

    advice = "A path is read from the folder that the file is in."

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._root = root
        self._listed: dict[str, dict[str, list[str]]] = {}

    def names(self) -> list[str]:
        return sorted(path.name for path in self._root.iterdir() if path.is_file())

    def names_below(self) -> list[str]:
        found = (path for pattern in ("*/*", "*/*/*") for path in self._root.glob(pattern) if path.is_file())
        return sorted(path.relative_to(self._root).as_posix() for path in found)

    def _exact(self, path: str) -> str | None:
        for form in (path, *(unicodedata.normalize(form, path.replace("\\", "/")) for form in ("NFC", "NFD"))):
            if os.path.isfile(self._root / self._base / form):
                return posixpath.join(self._base, form)
        name = "/" if path.startswith("/") else self._base
        for step in filter(None, path.replace("\\", "/").split("/")):
            alike = [step] if step in (".", "..") else self._entries(name).get(_folded(step), [])
            if len(alike) != 1 and step not in alike:
                return None
            name = posixpath.join(name, step if step in alike else alike[0])
        return name if os.path.isfile(self._root / name) else None

    def _entries(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listed:
            self._listed[folder] = {}
            with suppress(OSError):
                self._listed[folder] = _by_folded(os.listdir(self._root / folder))
        return self._listed[folder]

    def open(self, name: str) -> IO[bytes]:
        try:
            return (self._root / name).open("rb")
        except OSError as error:
            raise BadInput(f"{error.strerror}.") from error


class Zipped(Folder):
    """Members are read in place and never unpacked, so no name can lead to a path of the server."""

    advice = "A path is read from the upload, starting where the file is."

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__()
        with zip_errors():
            self._zip = zipfile.ZipFile(file)
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if len(members) > limits.ZIP_ENTRIES:
            raise BadInput(f"a ZIP is limited to {limits.ZIP_ENTRIES:,} files.")
        if sum(member.file_size for member in members) > limits.UNPACKED_BYTES:
            raise BadInput(f"a ZIP is limited to {limits.UNPACKED_BYTES // limits.MIB:,} MiB when unpacked.")
        if any(member.header_offset < 0 for member in members):
            raise BadInput("the ZIP is damaged (part of it is missing).")
        if any(member.flag_bits & 1 for member in members):
            raise BadInput("the ZIP has a password. Pack it again without one.")
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise BadInput("the ZIP uses a compression other than Deflate. Pack it again with the standard method.")
        self._members = {_tidy(_name_of(member, "utf-8") or member.filename): member for member in members}
        self._alike = _by_folded(self._members)
        self._not_utf8 = [name for name, member in self._members.items() if not _name_of(member, "utf-8")]

    def names(self) -> list[str]:
        return sorted(name for name in self._members if not name.startswith("__MACOSX/"))

    def start_at(self, table: str, encoding: str) -> None:
        """Windows writes names in the encoding of its language, as Excel does a CSV file."""
        super().start_at(table, encoding)
        if not self._not_utf8:
            return
        self.advice = (
            f"Some names in the ZIP are not UTF-8, such as {self._not_utf8[0][-60:]!r}. If the table has their "
            f"encoding too, or is a workbook, state it, such as gb18030 or cp932 ({advice.option('encoding')}). "
            "Otherwise unpack the ZIP where it was made, and bring the files themselves."
        )
        self._alike = _by_folded(self._members)
        for name in self._not_utf8 if encoding else ():
            if stated := _name_of(self._members[name], encoding):
                self._alike.setdefault(_folded(_tidy(stated)), [name])
                self._base = posixpath.dirname(_tidy(stated)) if name == table else self._base

    def _find(self, path: str) -> str | None:
        if found := self._exact(path):
            return found
        # A browser sends chosen files without their folders.
        name = _tidy(posixpath.join(self._base, path))
        loose = self._exact(posixpath.basename(name))
        return loose and self._standing_for(loose, name)

    def _exact(self, path: str) -> str | None:
        name = _tidy(posixpath.join(self._base, path))
        alike = [name] if name in self._members else self._alike.get(_folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def open(self, name: str) -> IO[bytes]:
        with zip_errors():
            return self._zip.open(self._members[name])


def _name_of(member: zipfile.ZipInfo, encoding: str) -> str | None:
    """A name that is not flagged as UTF-8 may be so all the same, as those of macOS are."""
    if member.flag_bits & 0x800 or member.filename != member.orig_filename.replace(os.sep, "/"):
        return member.filename
    with suppress(UnicodeError, LookupError):
        return member.orig_filename.encode("cp437").decode(encoding)
    return None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _by_folded(names: Iterable[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in names:
        found.setdefault(_folded(name), []).append(name)
    return found


def _tidy(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


@contextmanager
def zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise BadInput(f"the ZIP is damaged ({error}).") from error
