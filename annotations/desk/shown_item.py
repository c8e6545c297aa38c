"""What the desks show of an item and its criteria. An item's metadata may name its system, so it is never here."""

from collections.abc import Sequence
from itertools import count
from typing import Any, cast

from django.template.loader import render_to_string
from django.urls import reverse
from pydantic import BaseModel, Field, create_model

from annotations.core import json_fields
from annotations.desk import markup, sides
from annotations.desk.layout import Layout, Panel
from annotations.models import Criterion, Dataset, Item, Scale, conversations, item_fields

_Texts: Any = create_model("Texts", **dict.fromkeys(item_fields.SHOWN, cast(Any, str)))


class OutputField(BaseModel):
    pointer: str
    name: str
    value: str
    route: list[int | str] = Field(default=[], description="The keys and list positions that lead to it.")
    kind: str = Field(default="other", description="`number`, `list` for an empty list, or `other`.")


class ShownItem(_Texts):
    id: str
    images: list[str]
    reference: str = Field(description="Empty where a lead hides it, or no criterion that is asked uses it.")
    source_text_origin: str
    output_images: list[str]
    messages: list[dict[str, Any]] = Field(description="The turn that is the output has `judged`.")
    output_a: str
    output_b: str
    output_images_a: list[str]
    output_images_b: list[str]
    shown_first: str | None = Field(description="Of a pair, the side to show first or on the left: `a` or `b`.")
    panels: list[Panel] = Field(description="The images under their titles, in the order in which to show them.")
    fields: list[OutputField] = Field(description="Of a JSON output, for corrections.")
    html: dict[str, str] = Field(description="The texts as the desk shows them, where `html` was asked for.")


class ScaleOption(BaseModel):
    value: int | str
    description: str


class AskedCriterion(BaseModel):
    key: str
    question: str
    scale: str
    options: list[ScaleOption]
    use_reference: bool
    choices: list[sides.SideChoice] = Field(default=[], description="Of a preference, its values from left to right.")


def item(dataset: Dataset, shown: Item, criteria: Sequence[Criterion], first: str | None, *, html: bool) -> ShownItem:
    """`first` is from `sides.shown_first`."""

    def address(number: int) -> str:
        return reverse("item-image", args=[shown.pk, number])

    layout, numbers = Layout(shown, address, sides.titles(first) if first else {}), count(1)
    images = {name: [address(next(numbers)) for _ in getattr(shown, name)] for name in item_fields.IMAGES}
    texts = {name: getattr(shown, name) for name in item_fields.SHOWN}
    if not (dataset.show_reference and any(criterion.use_reference for criterion in criteria)):
        texts["reference"] = ""
    return ShownItem(
        id=shown.key,
        messages=conversations.with_images(layout.turns, lambda name: address(shown.all_images.index(name) + 1)),
        output_a=shown.output_a,
        output_b=shown.output_b,
        shown_first=first,
        panels=layout.pictured,
        source_text_origin=shown.source_text_origin,
        fields=[field(one) for one in json_fields.read(shown.output)],
        html=_html(layout, texts) if html else {},
        **texts,
        **images,
    )


def _html(layout: Layout, texts: dict[str, str]) -> dict[str, str]:
    """An output that is empty is there as empty text. One that a conversation or a pair stands for is not there."""
    found = {name: markup.as_html(text) for name, text in texts.items() if text and name != "output"}
    if layout.turns:
        found["messages"] = render_to_string("parts/thread.html", {"layout": layout})
    if layout.shows_output:
        found["output"] = texts["output"] and markup.as_html(texts["output"])
    if layout.shows_side_texts:
        found["sides"] = render_to_string("parts/sides.html", {"layout": layout})
    return found


def field(one: json_fields.Field) -> OutputField:
    kind = "number" if json_fields.is_number(one.value) else "list" if one.value == [] else "other"
    return OutputField(pointer=one.pointer, name=one.name, value=one.text, route=list(one.route), kind=kind)


def criterion(asked: Criterion, first: str | None) -> AskedCriterion:
    return AskedCriterion(
        key=asked.key,
        question=asked.question,
        scale=asked.scale,
        options=[ScaleOption(value=value, description=description) for value, description in asked.options],
        use_reference=asked.use_reference,
        choices=sides.choices(asked, first) if first and asked.scale == Scale.PREFERENCE else [],
    )
