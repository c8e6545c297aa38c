"""One item as an API request gives it."""

from collections.abc import Callable
from typing import Any

from pydantic import Field, create_model

from annotations.core.specs import Spec
from annotations.files import item_files
from annotations.files.base import columns
from annotations.files.base.folders import Folder
from annotations.files.media import Media
from annotations.models import Item, item_fields

Text = str | dict[str, Any] | list[Any]

_LAYOUT = columns.Layout({name: [name] for name in columns.ITEM_FIELDS})
_OPTIONAL: Any = (Text | None, None)
_Texts: Any = create_model("Texts", __base__=Spec, **dict.fromkeys(item_fields.SHOWN, _OPTIONAL))


class ItemSpec(_Texts):
    id: str | None = Field(default=None, description="Derived from the content where it is absent.")
    images: list[str] | str | None = Field(default=None, description="Data URLs, base64 or http(s) URLs; PDFs too.")
    attachments: list[str] | str | None = Field(default=None, description="CSV or Excel files, given likewise.")
    output: Text
    metadata: dict[str, Any] | None = None

    def to_item(self, keep: Callable[[bytes], str]) -> Item:
        """An unsaved item whose images `keep` stores. It may fetch URLs, so call it outside any transaction."""
        return item_files.record(dict(self), _LAYOUT, Media(Folder(), keep)).build()
