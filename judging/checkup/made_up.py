"""What a checkup sends. Of a dataset it takes only the measurements: no item and no example is in it."""

import io
import random
from copy import copy
from dataclasses import dataclass

from django.db.models import Expression, TextField, Value
from django.db.models.functions import Cast, Length
from PIL import Image

from annotations import access
from annotations.models import Dataset, Item, item_fields
from annotations.models.field_kinds import Use
from judging.judge_spec import ModelSpec
from judging.llm import image_input, prompts
from judging.llm.conversation import Part, Prompt, Turn
from judging.models import JudgeVersion

CARD = (336, 168)
IMAGE_WEIGHT = 40  # an image's name has some 70 characters, and the image counts as much as some 2,800 of text

_SYSTEM = 'Answer with one JSON object and nothing else: {"number": ...}'
_SCHEMA = prompts.closed_object({"number": {"type": "integer"}})
# Short words, so that it takes more tokens than prose of its length, as JSON and tables do.
_FILLER = "The day was calm, and we sat by the old oak to see the sun go up. "


@dataclass(frozen=True)
class Measurements:
    """Of a prompt."""

    images: tuple[tuple[int, int], ...] = (CARD,)
    text_bytes: int = 0

    @classmethod
    def of(cls, prompt: Prompt) -> "Measurements":
        parts = [prompt.system, *(part for turn in prompt.turns for part in turn.parts)]
        sizes = tuple(part.size for part in parts if not isinstance(part, str))
        return cls(sizes, sum(len(part.encode()) for part in parts if isinstance(part, str)))


def longest_item(dataset: Dataset, spec: ModelSpec) -> Item | None:
    """The development item that gives this judge the most to read."""
    weight: Expression = Value(0)
    for name in {"images", *spec.shown_fields, *item_fields.OTHER_OUTPUTS}:
        weight += Length(Cast(name, TextField())) * Value(IMAGE_WEIGHT if name in item_fields.IMAGES else 1)
    items = access.development_items(dataset)
    pk = items.order_by(weight.desc()).values_list("pk").first()
    return items.get(pk=pk[0]) if pk else None


def has_images(dataset: Dataset) -> bool:
    return access.development_items(dataset).exclude(item_fields.WITHOUT_IMAGES).exists()


def without_examples(version: JudgeVersion) -> JudgeVersion:
    """A copy that must never be saved."""
    bare = copy(version)
    bare.settings, bare.example_gold = version.settings | {"examples": []}, []
    return bare


def number() -> str:
    """Three different digits: a small model reads them, and a guess is right once in 504."""
    return "".join(random.sample("123456789", 3))


def _answered(version: JudgeVersion, item: Item, right: str, wrong: str) -> Item:
    """A preference needs a pair."""
    if version.rubric_version.compares_pairs:
        item.output_a, item.output_b = right, wrong
    else:
        item.output = right
    return item


def plain_item(version: JudgeVersion) -> Item:
    return _answered(version, Item(instruction="Name the day that comes after Monday."), "Tuesday.", "Friday.")


def full_item(version: JudgeVersion) -> Item:
    """For a judge that could need any of an item's texts, or its image."""
    item = Item(images=[card("12", CARD)])
    for name in item_fields.texts(Use.INPUT):
        setattr(item, name, "What number is shown?")
    item.reference = item.source_text = "12"
    return _answered(version, item, "12", "47")


def tool_item(secret: str) -> Item:
    return Item(images=[card(secret, CARD)], source_text=f"The number is {secret}.")


def question(secret: str, spec: ModelSpec, limits: image_input.Limits, size: Measurements) -> Prompt:
    """Asks for a number that stands at the very front, where a server that cuts prompts takes it away."""
    filler = _FILLER * -(-size.text_bytes // len(_FILLER))
    if not size.images:
        return _prompt(spec, [f"The number is {secret}.\n\n{filler}\n\nWhat number was given at the start?"])
    first, *others = size.images
    cards = [card(secret, first if min(first) >= min(CARD) else CARD), *(card("", other) for other in others)]
    text = f"{filler}\n\nWhat number is written in the {'first ' * bool(others)}image?".strip()
    return _prompt(spec, [*(image_input.prepare(card, limits) for card in cards), text])


def tool_question(item: Item, spec: ModelSpec, limits: image_input.Limits) -> Prompt:
    text = f"This is a test of your tools. First call {spec.tools[0]} once. Then give the number that it shows you."
    shown = [image_input.prepare(name, limits) for name in item.images if spec.tools[0] == "zoom"]
    return _prompt(spec, [*shown, text])


def _prompt(spec: ModelSpec, parts: list[Part]) -> Prompt:
    return Prompt(_SYSTEM, [Turn("user", parts)], _SCHEMA, max_tokens=spec.max_tokens)


def card(text: str, size: tuple[int, int]) -> image_input.Unstored:
    from PIL import ImageDraw, ImageFont

    image, file = Image.new("RGB", size, "white"), io.BytesIO()
    font = ImageFont.load_default(max(min(size[0] / 3, size[1] / 1.5), 1))
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), text, "black", font, anchor="mm")
    image.save(file, "PNG")
    return image_input.Unstored("card.png", file.getvalue())
