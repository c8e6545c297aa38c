from django import template
from django.utils.safestring import SafeString

from annotations.desk import markup

register = template.Library()


@register.simple_tag
def item_text(text: str) -> SafeString:
    """Plain text as it is, JSON as a table of fields and Markdown with its tables."""
    return SafeString(markup.as_html(text or ""))


@register.filter
def breakable(name: object) -> SafeString:
    """A name that wraps at `.`, `[` and `_`, and not inside a word."""
    return SafeString(markup.breakable(str(name)))
