"""What an inspecting judge may call. A tool is one function of the item and its own validated arguments."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

from pydantic import Field, model_validator

from annotations.core.errors import BadInput
from annotations.core.specs import Spec, validate
from annotations.images import image_store
from judging.llm import image_input

MAX_TEXT = 4_000
AROUND = 300  # characters each side of a phrase


@dataclass
class Finding:
    text: str
    picture: image_input.SentImage | None = None
    region: dict[str, int] | None = None  # in pixels of the upright original, for the page that draws it


@dataclass
class Sight:
    """All that a tool can reach: the item's images and its source text, already redacted."""

    images: list[str]
    source_text: str
    limits: image_input.Limits


@dataclass
class Tool:
    function: Callable[[Sight, Any], Finding]
    arguments: type[Spec]
    reads: str

    @property
    def declaration(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        return {"name": self.function.__name__, "description": self.function.__doc__, "input_schema": schema}


TOOLS: dict[str, Tool] = {}


def tool(reads: str) -> Callable[[Callable[[Sight, Any], Finding]], Callable[[Sight, Any], Finding]]:
    """Register a function that reads that field of an `Item`. Its docstring is what the model is told."""

    def register(function: Callable[[Sight, Any], Finding]) -> Callable[[Sight, Any], Finding]:
        TOOLS[function.__name__] = Tool(function, get_type_hints(function)["arguments"], reads)
        return function

    return register


def run(allowed: list[str], name: str, arguments: Any, sight: Sight) -> Finding:
    """Raises `BadInput` with words for the model."""
    if name not in allowed:
        raise BadInput(f"There is no tool {name[:100]!r}. You have: {', '.join(allowed)}.")
    finding = TOOLS[name].function(sight, validate(arguments, TOOLS[name].arguments))
    if len(finding.text) > MAX_TEXT:
        finding.text = f"{finding.text[:MAX_TEXT]}\n[Cut at {MAX_TEXT:,} of {len(finding.text):,} characters.]"
    return finding


class Region(Spec):
    image: int = Field(default=1, ge=1, description="Which of the item's images, counted from 1.")
    left: float = Field(ge=0, le=1)
    top: float = Field(ge=0, le=1)
    right: float = Field(ge=0, le=1)
    bottom: float = Field(ge=0, le=1)

    @model_validator(mode="after")
    def _has_area(self) -> Self:
        if self.left >= self.right or self.top >= self.bottom:
            raise ValueError("left must be less than right, and top less than bottom")
        return self


@tool(reads="images")
def zoom(sight: Sight, arguments: Region) -> Finding:
    """See a region of an image at its full resolution. Edges are fractions, from 0 at the top left to 1."""
    if arguments.image > len(sight.images):
        raise BadInput(f"There is no image {arguments.image}; the item has {len(sight.images)}.")
    data = image_input.original(sight.images[arguments.image - 1])
    with image_input.decoding:
        image = image_store.legible(data)
        left, right = round(arguments.left * image.width), round(arguments.right * image.width)
        top, bottom = round(arguments.top * image.height), round(arguments.bottom * image.height)
        if left == right or top == bottom:
            raise BadInput("That region is less than one pixel across.")
        picture = image_input.encode(image.crop((left, top, right, bottom)), sight.limits)
    text = f"Image {arguments.image} ({image.width} x {image.height}), pixels ({left}, {top}) to ({right}, {bottom})."
    if picture.size != (right - left, bottom - top):
        text += " It was scaled down; choose a smaller region for full detail."
    region = {"image": arguments.image, "x": left, "y": top, "width": right - left, "height": bottom - top}
    return Finding(text, picture, region | {"image_width": image.width, "image_height": image.height})


class Phrase(Spec):
    phrase: str = Field(default="", max_length=200, description="Leave it out to read from the start.")


@tool(reads="source_text")
def read_text(sight: Sight, arguments: Phrase) -> Finding:
    """Read the item's source text, such as the transcript of a scan, or only the parts around a phrase."""
    text = sight.source_text
    if not text:
        raise BadInput("This item has no source text.")
    if not arguments.phrase.strip():
        return Finding(text)
    spans: list[list[int]] = []
    for match in re.finditer(r"\s+".join(map(re.escape, arguments.phrase.split())), text, re.IGNORECASE):
        if spans and match.start() - AROUND <= spans[-1][1]:
            spans[-1][1] = match.end() + AROUND
        else:
            spans.append([max(0, match.start() - AROUND), match.end() + AROUND])
    if not spans:
        raise BadInput("The source text does not hold that phrase.")
    return Finding("\n[…]\n".join(text[start:end] for start, end in spans))
