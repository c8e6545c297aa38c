import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage


class Hurried(ContentFile):
    """Content that is needed at once. It reaches the disk a moment after it can be read."""


def _flush(path: Path) -> None:
    with suppress(FileNotFoundError), path.open("r+b") as file:  # Windows flushes only what is open for writing
        os.fsync(file.fileno())


def _put_in_place(draft: Path, path: Path) -> None:
    """Windows renames no file that is open, and replaces none. One that is being read already has this content."""
    try:
        os.replace(draft, path)
    except PermissionError:
        if not path.is_file() or path.stat().st_size != draft.stat().st_size:
            raise


class WholeFileStorage(FileSystemStorage):
    """A folder in which a file appears whole or not at all.

    Files are named by their content, so one cut short by a crash or a full disk would be trusted for ever.
    """

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.writelines(content.chunks())
                file.flush()
                if not isinstance(content, Hurried):
                    os.fsync(descriptor)
            _put_in_place(Path(draft), path)
        finally:
            Path(draft).unlink(missing_ok=True)
        if isinstance(content, Hurried):
            threading.Thread(target=_flush, args=[path]).start()
        return name
