"""Simulated items of each kind. A side's text or colour tells which it is, apart from anything that a desk says."""

from annotations.datasets import items
from annotations.images import image_store
from annotations.models import conversations
from tests import factories

BETTER = {"key": "better", "question": "Which is better?", "scale": "preference"}
RED, BLUE, GREY = 0xFF0000, 0x0000FF, 0x808080


def image(colour, size=(32, 24)):
    return image_store.store(factories.png(colour, size))


def text_pair():
    return {"output_a": "Apples <b>", "output_b": "Beans", "metadata": {"system_a": "alpaca", "system_b": "bloom"}}


def image_pair():
    return {"images": [image(GREY)], "output_images_a": [image(RED)], "output_images_b": [image(BLUE)]}


def edit():
    return {"images": [image(GREY, (400, 300))], "output_images": [image(RED, (800, 600))]}


def chat():
    call = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"card": 7}'}}
    turns = [
        {"role": "user", "content": [conversations.image_part(image(GREY)), conversations.text_part("What is <i>?")]},
        {"role": "assistant", "content": None, "tool_calls": [call], "reasoning_content": "Hidden thoughts"},
        {"role": "tool", "content": "A long result. " * 60 + "Its end", "tool_call_id": "c1"},
        {"role": "assistant", "content": "A card", "name": "alpaca", "judged": True},
        {"role": "user", "content": "Thanks"},
    ]
    return {"images": [image(GREY)], "messages": turns, "output": "A card"}


def dataset(kind, count=1, criterion=None, name="photos"):
    criterion = criterion or (BETTER if kind in (text_pair, image_pair) else factories.CORRECT)
    made = factories.dataset(name=name, version=factories.rubric(criterion, key=name))
    items.add(made, [items.build(key=f"i{n}", instruction=f"Task {n}", **kind()) for n in range(count)])
    return made
