"""What the desks show of an item and its criteria. An item's metadata may name its system, so it is never here."""

from collections.abc import Sequence
from typing import Any, cast

from django.urls import reverse
from pydantic import BaseModel, Field, create_model

from annotations.core import json_fields
from annotations.desk import markup
from annotations.models import Criterion, Dataset, Item, item_fields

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


def item(dataset: Dataset, shown: Item, criteria: Sequence[Criterion], *, html: bool) -> ShownItem:
    texts = {name: getattr(shown, name) for name in item_fields.SHOWN}
    if not (dataset.show_reference and any(criterion.use_reference for criterion in criteria)):
        texts["reference"] = ""
    return ShownItem(
        id=shown.key,
        images=[reverse("item-image", args=[shown.pk, number + 1]) for number in range(len(shown.images))],
        source_text_origin=shown.source_text_origin,
        fields=[field(one) for one in json_fields.read(shown.output)],
        html={name: markup.as_html(text) for name, text in texts.items() if html and text},
        **texts,
    )


def field(one: json_fields.Field) -> OutputField:
    kind = "number" if json_fields.is_number(one.value) else "list" if one.value == [] else "other"
    return OutputField(pointer=one.pointer, name=one.name, value=one.text, route=list(one.route), kind=kind)


def criterion(asked: Criterion) -> AskedCriterion:
    return AskedCriterion(
        key=asked.key,
        question=asked.question,
        scale=asked.scale,
        options=[ScaleOption(value=value, description=description) for value, description in asked.options],
        use_reference=asked.use_reference,
    )
