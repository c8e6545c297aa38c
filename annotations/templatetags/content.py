from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import json_script
from django.utils.safestring import SafeString

from annotations.desk import markup
from annotations.desk.layout import Layout
from annotations.models import Item, item_fields

register = template.Library()


@register.simple_tag
def item_text(text: str) -> SafeString:
    """Plain text as it is, JSON as a table of fields and Markdown with its tables."""
    return SafeString(markup.as_html(text or ""))


@register.simple_tag
def item_layout(item: Item, route: str = "", owner: int | None = None) -> Layout:
    """For the partials that show an item. A scored item names the `route` of its images, and their `owner`."""
    return Layout(item, lambda number: reverse(route or "item-image", args=[owner or item.pk, number]))


@register.filter
def texts(item: Any, uses: str) -> list[tuple[str, str, str]]:
    """The name, title and text of each field of an item, or of a previewed row, that has one of these uses."""
    values = item if isinstance(item, dict) else {name: getattr(item, name) for name in item_fields.SHOWN}
    names = item_fields.texts(*(item_fields.Use[use.upper()] for use in uses.split()))
    return [(name, item_fields.FIELDS[name].title, values[name]) for name in names if values[name]]


@register.simple_tag
def text_titles() -> SafeString:
    """For the desk's script, in the order in which it shows them."""
    titles = [(name, item_fields.FIELDS[name].title) for name in item_fields.SHOWN]
    at = item_fields.SHOWN.index("output")
    return json_script(dict([*titles[:at], ("messages", "Conversation"), ("sides", ""), *titles[at:]]), "titles")


@register.filter
def breakable(name: object) -> SafeString:
    """A name that wraps at `.`, `[` and `_`, and not inside a word."""
    return SafeString(markup.breakable(str(name)))
