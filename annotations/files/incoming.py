"""One item as an API request gives it."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import Field, create_model, model_validator

from annotations.core.specs import Spec
from annotations.files import item_files
from annotations.files.base import columns
from annotations.files.base.folders import Folder
from annotations.files.media import Media
from annotations.models import Item, item_fields

Text = str | dict[str, Any] | list[Any]
Images = list[str] | str | None

_LAYOUT = columns.Layout({name: [name] for name in columns.ITEM_FIELDS})
_OPTIONAL: Any = (Text | None, None)
_Texts: Any = create_model("Texts", __base__=Spec, **dict.fromkeys(item_fields.SHOWN, _OPTIONAL))


class ItemSpec(_Texts):
    id: str | None = Field(default=None, description="Derived from the content where it is absent.")
    images: Images = Field(default=None, description="Data URLs, base64 or http(s) URLs; PDFs too.")
    attachments: list[str] | str | None = Field(default=None, description="CSV or Excel files, given likewise.")
    output: Text | None = Field(default=None, description="Or else output images, a pair or a conversation.")
    metadata: dict[str, Any] | None = None
    group: str | int | None = Field(default=None, description="Derived from the input where it is absent.")
    messages: list[dict[str, Any]] | None = Field(default=None, description="Turns, in OpenAI's or Anthropic's shape.")
    output_images: Images = None
    output_a: Text | None = None
    output_b: Text | None = None
    output_images_a: Images = None
    output_images_b: Images = None

    @model_validator(mode="after")
    def _has_output(self) -> Self:
        if self.output is None and not any(getattr(self, name) for name in item_fields.OTHER_OUTPUTS):
            raise ValueError("output is required, unless the item has output images, a pair or a conversation")
        return self

    def to_item(self, keep: Callable[[bytes], str]) -> Item:
        """An unsaved item whose images `keep` stores. It may fetch URLs, so call it outside any transaction."""
        return item_files.record(dict(self), _LAYOUT, Media(Folder(), keep)).build()
