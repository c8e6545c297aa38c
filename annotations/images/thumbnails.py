"""Smaller copies of images for pages, made on first use and stored."""

import io
import threading

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotations.images import image_store

LONGEST_SIDE = {"thumb": 240, "display": 1600}
MEDIA_TYPE = "image/jpeg"

# A page of thumbnails asks for many at once, and a large scan takes hundreds of megabytes while it is open.
_making = threading.Semaphore(2)


def read(name: str, size: str) -> bytes:
    path = f"{image_store.copies_folder(name)}/{size}.jpg"
    if default_storage.exists(path):
        with default_storage.open(path) as file:
            return file.read()
    with _making:
        image = image_store.legible(image_store.read(name))
        image.thumbnail((LONGEST_SIDE[size], LONGEST_SIDE[size]))
        copy = io.BytesIO()
        image.save(copy, "JPEG", quality=90, subsampling=0)  # full colour detail keeps thin chart lines legible
    default_storage.save(path, ContentFile(copy.getvalue()))
    return copy.getvalue()
