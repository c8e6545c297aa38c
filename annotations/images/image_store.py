"""Images, stored once under their content hash.

An image that no row names may be deleted at any moment. So its row is saved first, after `hold`, and its file second.
"""

import hashlib
import io
import threading
import weakref
from tempfile import SpooledTemporaryFile

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image, ImageOps

from annotations.core import locking
from annotations.core.errors import BadInput
from annotations.images.storage import Hurried

MAX_BYTES = 50 * 1024 * 1024
MAX_PIXELS = 120_000_000
EXTENSIONS = {"JPEG": "jpg", "MPO": "jpg", "PNG": "png", "GIF": "gif", "WEBP": "webp"}
MEDIA_TYPES = {"jpg": "image/jpeg", "png": "image/png", "gif": "image/gif", "webp": "image/webp"}
LOCK = "images"

Image.MAX_IMAGE_PIXELS = MAX_PIXELS


def name_of(data: bytes) -> str:
    """Check that the bytes are a whole image, and give the name under which they are stored."""
    if not data:
        raise BadInput("the image file is empty.")
    if len(data) > MAX_BYTES:
        raise BadInput(f"an image is limited to {MAX_BYTES // 2**20} MiB.")
    too_large = BadInput(f"an image is limited to {MAX_PIXELS // 10**6} million pixels.")
    try:
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "GIF", "WEBP"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            image.draft(None, (64, 64))
            image.load()
            return f"{hashlib.sha256(data).hexdigest()}.{EXTENSIONS[image.format or '']}"
    except Image.DecompressionBombError as error:
        raise too_large from error
    except Image.UnidentifiedImageError as error:
        raise BadInput("this is not a JPEG, PNG, GIF, WebP, HEIC, AVIF, TIFF or BMP image.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise BadInput(f"the image is damaged ({error}).") from error


def path(name: str) -> str:
    """Where an image is in storage. Copies made from it go under `copies_folder`."""
    return f"images/{name[:2]}/{name}"


def copies_folder(name: str) -> str:
    return f"copies/{name[:2]}/{name}"


def store(data: bytes, *, hurried: bool = False) -> str:
    name = name_of(data)
    save(name, data, hurried=hurried)
    return name


def save(name: str, data: bytes, *, hurried: bool = False) -> None:
    """Store bytes that `name_of` has checked. A hurried file that a power cut left short is written again."""
    if not default_storage.exists(path(name)) or default_storage.size(path(name)) != len(data):
        default_storage.save(path(name), (Hurried if hurried else ContentFile)(data))


def hold() -> None:
    """Call it in the transaction that adds rows which name images, so that no deletion can miss those rows."""
    locking.share(LOCK)


class Arrivals:
    """Images that wait for their rows to be saved. Those of a request that is refused never reach the store."""

    IN_MEMORY = 8 * 2**20

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(self.IN_MEMORY)  # noqa: SIM115
        self._spans: dict[str, tuple[int, int]] = {}
        self._fetchers = threading.Lock()
        weakref.finalize(self, self._file.close)  # a fetch can outlast the request that gave up on it

    def keep(self, data: bytes) -> str:
        name = name_of(data)
        with self._fetchers:
            if name not in self._spans:
                self._spans[name] = (self._file.seek(0, io.SEEK_END), self._file.write(data))
        return name

    def store(self, *, hurried: bool = False) -> None:
        for name, (start, size) in self._spans.items():
            self._file.seek(start)
            save(name, self._file.read(size), hurried=hurried)


def read(name: str) -> bytes:
    with default_storage.open(path(name)) as file:
        return file.read()


def media_type(name: str) -> str:
    return MEDIA_TYPES[name.rpartition(".")[2]]


def legible(data: bytes) -> Image.Image:
    """The image as people and judges should see it: upright, in 8-bit RGB, with transparency flattened on white."""
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    if image.mode.startswith("I"):
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
