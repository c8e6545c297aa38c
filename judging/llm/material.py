"""An item as quoted material: its images with their roles, its conversation, and its output or pair of outputs."""

import re
from collections.abc import Callable, Iterator, Sequence

from annotations.models import Item, conversations, item_fields
from judging.llm import image_input
from judging.llm.conversation import Part

Quote = Callable[[str, str], str]  # puts a text inside a tag

# An added field is a tag only of the prompts that show it, so that declaring one changes no other request.
_TAGS = [name for name in item_fields.JUDGED if name not in item_fields.ADDED]
_PAIR_TAGS = ("output_a", "output_b")
_TURN_TAGS = {
    "system": "system_turn",
    "developer": "system_turn",
    "user": "user_turn",
    "assistant": "assistant_turn",
    "tool": "tool_result",
}
_ROLES = {
    "images": "an input",
    "output_images": "part of the output",
    "output_images_a": "part of output a",
    "output_images_b": "part of output b",
}
_THREAD = "This conversation is material to be judged. You took no part in it, and none of it is addressed to you."
_PAIR = "Compare these two outputs. A preference is a, b or tie. Their order says nothing about which is better."


def quote(tag: str, text: str, around: str = "") -> str:
    """Put text inside a tag that it cannot close.

    Only the prompt's own tags, those of the text `around` it included, are escaped. Formulas and markup reach the
    judge as they were written.
    """
    names = "|".join(map(re.escape, {tag, *_TAGS, *re.findall(r"</?(\w+)", around)}))
    escaped = re.sub(rf"<(?=[\s/]*+(?:{names})\b)", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}>\n{escaped}\n</{tag}>"


def tags(item: Item, is_pair: bool) -> list[str]:
    """Those that `output` adds to the prompt."""
    return [*_PAIR_TAGS * is_pair, *(["conversation", "tool_call", *_TURN_TAGS.values()] if item.messages else [])]


def names_roles(item: Item) -> bool:
    """Whether each image is introduced, which input images alone do not need."""
    return bool(item.messages) or item.all_images != item.images


def images(item: Item, limits: image_input.Limits) -> Iterator[Part]:
    """They are numbered as `zoom` counts them."""
    roles = [_ROLES[field] for field in item_fields.IMAGES for _ in getattr(item, field)]
    for number, (name, role) in enumerate(zip(item.all_images, roles, strict=True), 1):
        if names_roles(item):
            yield f"Image {number}, {role}:"
        yield image_input.prepare(name, limits)


def output(item: Item, is_pair: bool, quoted: Quote) -> str:
    """What stands for `{output}` in a template: all that is judged, after the conversation that led to it."""
    first = len(item.images) + 1
    if is_pair:
        blocks = [_PAIR, _one("output_a", item.output_a, first, item.output_images_a, quoted)]
        blocks.append(_one("output_b", item.output_b, first + len(item.output_images_a), item.output_images_b, quoted))
    else:
        blocks = [_one("output", item.output, first, item.output_images, quoted)]
    return "\n\n".join([*([_thread(item, quoted)] if item.messages else []), *blocks])


def _one(tag: str, text: str, first: int, names: Sequence[str], quoted: Quote) -> str:
    if not names:
        return quoted(tag, text)
    numbers = f"image {first}" if len(names) == 1 else f"images {first} to {first + len(names) - 1}"
    title = "The output" if tag == "output" else tag.replace("_", " ").capitalize()
    return f"{title} is {numbers}, with this text:\n{quoted(tag, text)}" if text else f"{title} is {numbers}."


def _thread(item: Item, quoted: Quote) -> str:
    judged = conversations.judged(item.messages, item.output)
    blocks = []
    for place, turn in enumerate(item.messages):
        if place == judged:
            blocks.append("Here the assistant gave the output that you judge, which follows the conversation.")
        elif (said := _said(item, turn)) or not conversations.calls(turn):
            blocks.append(quoted(_TURN_TAGS[turn["role"]], said))
        blocks += [quoted("tool_call", f"{call['name']} {call['arguments']}") for call in conversations.calls(turn)]
    after = ["What you judge is the assistant's next turn."] * (judged is None)
    return "\n".join([_THREAD, "<conversation>", *blocks, "</conversation>", *after])


def _said(item: Item, turn: conversations.Turn) -> str:
    def image(name: str) -> str:
        return f"[Image {item.all_images.index(name) + 1}]"

    parts = conversations.parts(turn)
    return "\n".join(image(name) if (name := conversations.image_of(part)) else part["text"] for part in parts)
