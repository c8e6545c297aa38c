"""What is sent to be scored, and what comes back."""

import base64
import io
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from calibrant.client.connection import CalibrantError

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = "str | os.PathLike[str] | bytes | PIL.Image.Image"
Images: TypeAlias = "Image | Sequence[Image]"
Text: TypeAlias = str | Mapping[str, Any] | list[Any]


@dataclass(frozen=True)
class Item:
    """An image is a path, bytes, base64, a data URL, an http(s) URL or a PIL image.

    Any one kind of output is enough: `output`, `output_images`, a pair, or `messages` that hold an assistant's turn.
    """

    output: Text | None = None
    _: KW_ONLY
    images: Images = ()
    id: str | None = None
    instruction: Text | None = None
    context: Text | None = None
    reference: Text | None = None
    source_text: Text | None = None
    environment_state: Text | None = None
    metadata: Mapping[str, Any] | None = None
    group: str | None = None
    messages: Sequence[Mapping[str, Any]] | None = None
    output_images: "Images | None" = None
    output_a: Text | None = None
    output_b: Text | None = None
    output_images_a: "Images | None" = None
    output_images_b: "Images | None" = None
    # For a live judge that runs elsewhere, such as {"correct": {"value": "yes", "explanation": "..."}}
    verdicts: Mapping[str, Mapping[str, Any]] | None = None

    def as_json(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {name: _encode_all(value) for name, value in given.items() if "images" in name}


@dataclass(frozen=True)
class Verdict:
    criterion: str
    value: int | str | None
    score: float | None
    passed: bool | None
    calibrated: bool
    explanation: str
    why_not_calibrated: str | None = None
    raw_score: float | None = None


@dataclass(frozen=True)
class Score:
    """`score["correct"]` gives that criterion's verdict. Only in a batch can one have an `error` in their place."""

    id: str
    judge: str
    cost: float | None
    verdicts: list[Verdict] = field(default_factory=list)
    error: CalibrantError | None = None

    def __getitem__(self, criterion: str) -> Verdict:
        if self.error:
            raise self.error
        return {verdict.criterion: verdict for verdict in self.verdicts}[criterion]


def read_score(row: dict[str, Any]) -> Score:
    verdicts = [Verdict(**{one.name: told.get(one.name) for one in fields(Verdict)}) for told in row["verdicts"]]
    error = CalibrantError(row["error"], row["code"]) if row.get("error") else None
    return Score(row["id"], row["judge"], row["cost"], verdicts, error)


def _encode_all(images: Any) -> list[str]:
    several = isinstance(images, Sequence) and not isinstance(images, str | bytes | bytearray)
    return [_encode(image) for image in (images if several else [images])]


def _encode(image: Image) -> str:
    if isinstance(image, str):
        # A JPEG in base64 starts with /9j/, as a path might, so it is a path only where there is such a file.
        if not os.path.isfile(image) and re.fullmatch(r"(?is)(https?://|data:).*|[\w+/\s-]{32,}=*\s*", image):
            return image
        image = Path(image)
    if isinstance(image, os.PathLike):
        image = Path(image).read_bytes()
    elif not isinstance(image, bytes | bytearray):
        file = io.BytesIO()
        storable = image if image.mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA") else image.convert("RGB")
        storable.save(file, "PNG", exif=image.getexif())  # the EXIF says which way is up
        image = file.getvalue()
    return f"data:;base64,{base64.b64encode(image).decode()}"
