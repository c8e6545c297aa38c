import os
import tempfile
import threading
from pathlib import Path

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage


class Hurried(ContentFile):
    """Content that is needed at once. It reaches the disk a moment after it can be read."""


def _flush(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
                if isinstance(content, Hurried):
                    threading.Thread(target=_flush, args=[os.dup(descriptor)]).start()
                else:
                    os.fsync(descriptor)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
        return name
