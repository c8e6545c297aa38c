"""Reads English and Chinese text from an image with RapidOCR, on this machine and with no download."""

import threading
import time
from functools import cache
from importlib import metadata, util
from pathlib import Path
from typing import Any

from PIL import ImageOps

from annotations.core.errors import CalibrantError
from annotations.images import image_store

LONGEST_SIDE = 2_000
SHORTEST_SIDE = 200
MARK = "OCR"
NOT_INSTALLED = "Reading scans needs the `ocr` extra. Install `calibrant[ocr]` on the server and its workers."

# One image keeps every core busy, and takes hundreds of megabytes.
_reading = threading.Lock()


class OcrUnavailable(CalibrantError):
    code, title, status = "ocr_unavailable", "OCR is not installed", 503


def is_installed() -> bool:
    return all(util.find_spec(package) for package in ("rapidocr", "onnxruntime"))


def _require() -> None:
    if not is_installed():
        raise OcrUnavailable(NOT_INSTALLED)


def name() -> str:
    _require()
    return f"{MARK}: RapidOCR {metadata.version('rapidocr')}"


def read(data: bytes, deadline: float | None = None) -> str:
    """The text of an image, one line for each piece found, from the top down.

    Whoever is still in line at the `deadline`, a monotonic time, gets a TimeoutError and is not read.
    """
    with _reading:
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError
        image = image_store.legible(data)
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        # The engine enlarges the shorter side, which would make a thin strip enormous.
        margins = [max(0, SHORTEST_SIDE - side) for side in image.size]
        found = _engine()(ImageOps.expand(image, (0, 0, *margins), "white"))
    return "\n".join(getattr(found, "txts", None) or ()).strip()


@cache
def _engine() -> Any:
    """Unless it is given the path of each model, RapidOCR fetches whichever it lacks."""
    _require()
    import rapidocr

    folder = Path(rapidocr.__file__).parent / "models"
    paths = {}
    for stage in ("Det", "Cls", "Rec"):
        bundled = sorted(folder.glob(f"*_{stage.lower()}_*.onnx"))
        if not bundled:
            raise OcrUnavailable(f"RapidOCR's models are missing from {folder}. Install `calibrant[ocr]` again.")
        paths[f"{stage}.model_path"] = str(bundled[0])
    return rapidocr.RapidOCR(params={"Global.log_level": "error", **paths})
