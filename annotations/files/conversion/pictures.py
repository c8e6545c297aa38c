"""HEIC, AVIF, TIFF and BMP files as images that browsers and providers take. `isolated.stream` runs the reader."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

from PIL import ExifTags, Image, ImageMath, ImageOps, ImageSequence

from annotations.core.errors import BadInput
from annotations.files.base import limits

SUFFIXES = (".heic", ".heif", ".hif", ".avif", ".tif", ".tiff", ".bmp")

_STARTS = re.compile(rb"II[*+]\0|MM\0[*+]|BM|.{4}ftyp(?:hei|hev|avi|mif|msf|miaf)", re.DOTALL)
_GREY = {"1": "1", "L": "L", "LA": "LA", "La": "LA"}


def needs_converting(data: bytes) -> bool:
    return bool(_STARTS.match(data))


def converted(file: IO[bytes], max_pixels: str) -> Iterator[bytes]:
    """Each page, upright. A photo becomes a JPEG, and what is lossless or transparent a PNG."""
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    Image.MAX_IMAGE_PIXELS = None  # each page is measured before it is decoded
    try:
        image = Image.open(file, formats=["AVIF", "HEIF", "TIFF", "BMP"])
    except Image.UnidentifiedImageError as error:
        raise BadInput("the image is damaged, or of a kind that cannot be read. Save it as PNG or JPEG.") from error
    pages = [page.tell() for page in ImageSequence.Iterator(image) if not _is_thumbnail(page)]
    if not pages:
        raise BadInput("the file holds only a preview that can be read, as a camera's raw file does. Save it as JPEG.")
    if len(pages) > limits.PDF_PAGES:
        raise BadInput(f"an image is limited to {limits.PDF_PAGES} pages or frames, and this one has {len(pages):,}.")
    for number in pages:
        image.seek(number)
        width, height = _square_size(image)
        if width * height > int(max_pixels):
            raise BadInput(f"an image is limited to {int(max_pixels) // 10**6} million pixels.")
        yield _saved(image)


def _is_thumbnail(page: Any) -> bool:
    return page.format == "TIFF" and bool(page.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1)


def _square_size(page: Image.Image) -> tuple[int, int]:
    """A fax has twice as many dots across as down, and browsers would show it squashed."""
    across, down = map(float, page.info.get("dpi", (1, 1)))
    if page.mode == "1" and down > 0 and 1.5 < across / down < 4.5:
        return page.width, round(page.height * across / down)
    return page.size


def _saved(page: Image.Image) -> bytes:
    """Of all that the file says about itself, such as where a photo was taken, only its colour profile is kept."""
    lossy = page.format in ("HEIF", "AVIF") or page.info.get("compression") in ("jpeg", "tiff_jpeg")
    image = _plain(ImageOps.exif_transpose(page.resize(size) if (size := _square_size(page)) != page.size else page))
    profile = page.info.get("icc_profile") if page.mode in ("RGB", "RGBA") else None
    image.info, file = {}, io.BytesIO()
    image.save(file, "JPEG" if lossy and image.mode in ("RGB", "L") else "PNG", quality=92, icc_profile=profile)
    return file.getvalue()


def _plain(image: Any) -> Image.Image:
    """In at most 8 bits of grey or RGB, with transparency where there is any."""
    if image.mode.startswith(("I", "F")):  # measurements, which seldom fill their range
        low, high = (image := image.convert("F")).getextrema()
        low = min(low, 0)
        scale = 255 / (high - low or 1)
        return ImageMath.lambda_eval(lambda given: (given["dots"] - low) * scale + 0.5, dots=image).convert("L")
    image = image.convert(_GREY.get(image.mode, "RGBA" if image.has_transparency_data else "RGB"))
    is_opaque = image.mode == "RGBA" and image.getchannel("A").getextrema()[0] == 255
    return image.convert("RGB") if is_opaque else image
