"""Users' text as HTML that reads well. What people judge is the text itself, so nothing in it may change or go."""

import re
from functools import cache
from html import escape
from typing import Any

from annotations.core import json_fields

MAX_MARKDOWN_CHARACTERS = 50_000

# Lists and single asterisks read well as they are, and a lone `#` is as often a comment in code.
_SIGNS = re.compile(r"^ {0,3}(```|#{2,6} |\|? ?:?-{3,}:? ?\||\|[ :]*-+[ :]*\|)", re.MULTILINE)
_STRONG = re.compile(r"(?<![A-Za-z0-9*)\]])\*\*([^\s*](?:[^*\n]*[^\s*])?)\*\*(?![A-Za-z0-9*])")
_MATH = re.compile(
    r"\$\$[^$]+\$\$|\$[^\s$|](?:[^$\n]*[^\s$|])?\$(?!\d)|\\\[(?:(?!\\\[).)+?\\\]|\\\((?:(?!\\\().)+?\\\)", re.DOTALL
)
_HELD = "\ue000"  # stands in for a formula while the Markdown around it is read
_JOINTS = re.compile(r"(?<=[^._])(?=[.\[])|(?<=_)(?=[^_])")
_TABLE = '<div class="table" tabindex="0"><table dir="auto">'


def as_html(text: str) -> str:
    shaped = _field_table(text) or _markdown(text)
    if not shaped:
        return f'<div class="prewrap" dir="auto">{escape(text)}</div>'
    raw = f'<details class="raw"><summary class="small muted">Raw text</summary><pre dir="auto">\n{escape(text)}</pre>'
    return f'<div class="stack tight">{shaped}{raw}</details></div>'


def breakable(name: str) -> str:
    """A field's or criterion's name, which wraps at `.`, `[` and `_` and widens its column before it splits a word."""
    return f'<span class="breakable">{"<wbr>".join(map(escape, _JOINTS.split(name)))}</span>'


def _field_table(text: str) -> str:
    rows = "".join(
        f'<tr><th scope="row"><code>{breakable(field.name)}</code></th><td class="prewrap" dir="auto">'
        + ('<span class="badge">null</span>' if field.value is None else escape(field.text))
        + "</td></tr>"
        for field in json_fields.read(text)
    )
    head = '<thead><tr><th scope="col">Field</th><th scope="col">Value</th></tr></thead>'
    return rows and f'<div class="table" tabindex="0"><table>{head}<tbody>{rows}</tbody></table></div>'


def _markdown(text: str) -> str:
    if len(text) > MAX_MARKDOWN_CHARACTERS or _HELD in text or not (_SIGNS.search(text) or _STRONG.search(text)):
        return ""
    formulas, rest = _MATH.findall(text), _MATH.sub(_HELD, text)
    parser = _parser()
    tokens = parser.parse(rest)
    kept = "".join(token.info + token.content for token in tokens)
    if _letters(kept) != _letters(rest):  # a table drops the cells that outnumber its headings
        return ""
    parts = parser.renderer.render(tokens, parser.options, {}).split(_HELD)
    if len(parts) != len(formulas) + 1:
        return ""
    return parts[0] + "".join(escape(formula) + part for formula, part in zip(formulas, parts[1:], strict=True))


def _letters(text: str) -> list[str]:
    return re.findall(r"\w", text)


@cache
def _parser() -> Any:
    """Blocks, code and bold only: HTML, links, images, escapes and underscores stay as they were typed."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"breaks": True})
    parser.enable(["table", "code", "fence", "blockquote", "list", "heading", "newline", "backticks"])
    rules = {
        "text": lambda token: _STRONG.sub(r"<strong>\1</strong>", escape(token.content)),
        "fence": lambda token: f'<pre dir="auto">\n{escape(token.content)}</pre>',
        "paragraph_open": lambda token: "" if token.hidden else '<p class="prewrap" dir="auto">',
        "softbreak": lambda _: "<br>",
        "heading_open": lambda _: '<p dir="auto"><strong>',
        "heading_close": lambda _: "</strong></p>",
        "bullet_list_open": lambda _: '<ul dir="auto">',
        "ordered_list_open": lambda _: '<ol dir="auto">',
        "list_item_open": lambda token: f'<li value="{int(token.info)}">' if token.info else "<li>",
        "table_open": lambda _: _TABLE,
        "table_close": lambda _: "</table></div>",
        "th_open": lambda _: '<th scope="col">',  # the library aligns cells with a style attribute
        "td_open": lambda _: "<td>",
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, lambda _, tokens, index, *__, rule=rule: rule(tokens[index]))
    return parser
