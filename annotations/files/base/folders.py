"""Where a file's neighbours are found: in a folder of this machine, or inside a ZIP and nowhere else."""

import posixpath
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from annotations.core.errors import BadInput
from annotations.files.base import limits


class Folder:
    """A folder with nothing in it, as an API request has."""

    advice = "Upload a ZIP that holds both, or give the image as a data URL, base64 or an http(s) URL."

    def names(self) -> list[str]:
        return []

    def find(self, path: str) -> str | None:
        """The name under which `open` gives the file at that path, if there is one."""
        return None

    def open(self, name: str) -> IO[bytes]:
        raise NotImplementedError


class Alone(Folder):
    """Holds one file, which no path leads to."""

    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        self._opener = opener

    def open(self, name: str) -> IO[bytes]:
        return self._opener()


class Local(Folder):
    """For the command line, whose user may read whatever their account can."""

    advice = "A path is read from the folder that the file is in."

    def __init__(self, base: Path) -> None:
        self._base = base

    def names(self) -> list[str]:
        return sorted(path.name for path in self._base.iterdir() if path.is_file())

    def find(self, path: str) -> str | None:
        for form in (path, *(unicodedata.normalize(form, path.replace("\\", "/")) for form in ("NFC", "NFD"))):
            with suppress(OSError):
                if (self._base / form).is_file():
                    return form
        return None

    def open(self, name: str) -> IO[bytes]:
        try:
            return (self._base / name).open("rb")
        except OSError as error:
            raise BadInput(f"{error.strerror}.") from error


class Zipped(Folder):
    """Members are read in place and never unpacked, so no name can lead to a path of the server."""

    advice = "A path is read from the upload, starting where the file is."

    def __init__(self, file: IO[bytes]) -> None:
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
        self._members = {_tidy(_name_of(member)): member for member in members}
        self._stood_for: dict[str, str] = {}
        self.base = ""

    def names(self) -> list[str]:
        return sorted(name for name in self._members if not name.startswith("__MACOSX/"))

    def find(self, path: str) -> str | None:
        name = _tidy(posixpath.join(self.base, path))
        if name in self._members:
            return name
        # A browser sends chosen files without their folders. Each can stand for one path only.
        loose = _tidy(posixpath.join(self.base, posixpath.basename(name)))
        return loose if loose in self._members and self._stood_for.setdefault(loose, name) == name else None

    def open(self, name: str) -> IO[bytes]:
        with zip_errors():
            return self._zip.open(self._members[name])


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without setting the flag that says so."""
    if not member.flag_bits & 0x800:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _tidy(path: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))


@contextmanager
def zip_errors() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError) as error:
        raise BadInput(f"the ZIP is damaged ({error}).") from error
