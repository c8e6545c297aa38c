"""Images as a model is sent them: upright, flat and within its limits."""

import base64
import hashlib
import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image, ImageOps

from annotations.images import image_store
from judging.calls.recording import Encoded
from judging.outcomes import ProviderFault

PATCH = 28  # pixels a side that one token covers

# Qwen's vision models refuse a side under 32 pixels, or one that is under a 200th of the other.
SHORTEST_SIDE = 40

# A large scan takes hundreds of megabytes while it is open, and a run opens many at once.
decoding = threading.Semaphore(2)


@dataclass(frozen=True)
class Limits:
    side: int
    bytes: int
    tokens: int | None = None

    def fit(self, width: int, height: int) -> tuple[int, int]:
        """The largest size of that shape within the limits. Nothing is enlarged."""
        longest = max(width, height)
        side = min(self.side, longest)
        while True:
            size = max(1, round(width * side / longest)), max(1, round(height * side / longest))
            if self.tokens is None or _tokens(*size) <= self.tokens:
                return size
            side -= 1


class Unstored(str):
    """The name of an image that is held in memory, and of which no copy is kept."""

    data: bytes

    def __new__(cls, name: str, data: bytes) -> Self:
        made = super().__new__(cls, name)
        made.data = data
        return made


@dataclass(frozen=True)
class SentImage:
    data: bytes
    media_type: str
    size: tuple[int, int]

    @property
    def tokens(self) -> int:
        return _tokens(*self.size)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def encoded(self, prefix: str = "") -> Encoded:
        text = Encoded(prefix + base64.b64encode(self.data).decode())
        text.stand_in = f"sha256:{self.sha256}"
        return text


def _tokens(width: int, height: int) -> int:
    return math.ceil(width / PATCH) * math.ceil(height / PATCH)


def _picture(data: bytes) -> SentImage:
    with Image.open(io.BytesIO(data)) as image:
        return SentImage(data, Image.MIME[image.format or ""], image.size)


@contextmanager
def _using_storage() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = "An item's image cannot be read from storage, and no item is judged without its images."
        raise ProviderFault(f"{message} Check the storage, or restore it from a backup.", "setup") from error


def original(name: str) -> bytes:
    with _using_storage():
        return name.data if isinstance(name, Unstored) else image_store.read(name)


def prepare(name: str, limits: Limits) -> SentImage:
    """A stored image, ready to send. One that needs changing is changed once, and the copy is kept."""
    path = f"{image_store.copies_folder(name)}/judge-{limits.side}-{limits.bytes}-{limits.tokens or 0}"
    stored = not isinstance(name, Unstored)
    with _using_storage():
        if stored and default_storage.exists(path):
            with default_storage.open(path) as file:
                return _picture(file.read())
    data = original(name)
    if _is_ready(data, limits):
        return _picture(data)
    with decoding:
        picture = encode(image_store.legible(data), limits, lossless=not name.endswith(".jpg"))
    if stored:
        with _using_storage():
            default_storage.save(path, ContentFile(picture.data))
    return picture


def _is_ready(data: bytes, limits: Limits) -> bool:
    with Image.open(io.BytesIO(data)) as image:
        return (
            image.format in ("JPEG", "PNG")
            and image.mode in ("RGB", "L")
            and len(data) <= limits.bytes
            and limits.fit(*image.size) == image.size
            and not image.has_transparency_data
            and not getattr(image, "is_animated", False)
            and not image.getexif()  # it may turn the image, and may say where a photo was taken
        )


def padded(picture: SentImage, limits: Limits) -> SentImage:
    """With grey to the right and below, where a side is too short for some models."""
    right, below = (max(0, SHORTEST_SIDE - side) for side in picture.size)
    if not right and not below:
        return picture
    with Image.open(io.BytesIO(picture.data)) as image:
        larger = ImageOps.expand(image.convert("RGB"), (0, 0, right, below), "grey")
    return encode(larger, Limits(max(larger.size), limits.bytes))


def encode(image: Image.Image, limits: Limits, *, lossless: bool = True) -> SentImage:
    """PNG where that is wanted and fits, then JPEG of falling quality, and only then fewer pixels."""
    size = limits.fit(*image.size)
    ways: list[dict[str, int | str]] = [{"format": "PNG"}] if lossless else []
    ways += [{"format": "JPEG", "quality": 92, "subsampling": 0}, {"format": "JPEG", "quality": 80}]
    while True:
        scaled = image.resize(size, Image.Resampling.LANCZOS)
        scaled.info.clear()
        for way in ways:
            file = io.BytesIO()
            scaled.save(file, **way)  # type: ignore[arg-type]
            if file.tell() <= limits.bytes:
                return _picture(file.getvalue())
        size = max(1, size[0] * 3 // 4), max(1, size[1] * 3 // 4)
