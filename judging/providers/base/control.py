"""A control request: the shape and settings of one that got no answer, with nothing of any item in it."""

from dataclasses import replace
from functools import cache
from itertools import takewhile

from PIL import Image

from judging.llm import image_input, material
from judging.llm.conversation import Part, Prompt, Turn

TEXT = "This request only tests the connection. Give any value, and one word as its explanation."
SIDE = 112  # pixels: more than any model's minimum, and 16 tokens


def like(prompt: Prompt) -> Prompt:
    """The rubric, schema, tools and reply limit stay. Rounds of tools go, since only a model can write them."""
    return replace(prompt, turns=[_emptied(turn) for turn in takewhile(lambda turn: not turn.native, prompt.turns)])


def _emptied(turn: Turn) -> Turn:
    if turn.role == "assistant":
        return Turn("assistant", ["{}"])
    images: list[Part] = [image()] if any(isinstance(part, image_input.SentImage) for part in turn.parts) else []
    return Turn("user", [*images, f"{TEXT}\n\n{material.quote('output', 'Test')}"])


@cache
def image() -> image_input.SentImage:
    return image_input.encode(Image.new("RGB", (SIDE, SIDE), "grey"), image_input.Limits(SIDE, 10_000))
