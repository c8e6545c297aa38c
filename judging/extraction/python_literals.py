"""Objects and lists as Python prints them, which is how pandas writes them into a cell. Nothing is evaluated."""

import ast
import re
import warnings
from typing import Any

from annotations.core.json_fields import Number
from annotations.core.specs import check_storable

MAX_CHARACTERS = 200_000  # a syntax tree takes hundreds of times the memory of its text

# Only a single quote tells Python from broken JSON, which stays unreadable.
_OPENS = re.compile(r"(?:\[\s*)?\{\s*'|\[\s*'")
_NAMES = {"nan": None, "null": None, "true": True, "false": False}


def parse(text: str) -> Any:
    """What `json_fields.parse` gives for the same in JSON, or None."""
    text = text.strip()
    if len(text) > MAX_CHARACTERS or not _OPENS.match(text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text, mode="eval").body
        document = _value(tree, text.encode().splitlines())
        check_storable(document)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return document if isinstance(tree, ast.Dict | ast.List) else None


def _value(node: ast.expr | None, lines: list[bytes]) -> Any:
    match node:
        case ast.Dict(keys=keys, values=values):
            names = [_value(key, lines) for key in keys]
            if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
                return {str(name): _value(value, lines) for name, value in zip(names, values, strict=True)}
        case ast.List(elts=entries) | ast.Tuple(elts=entries):
            return [_value(entry, lines) for entry in entries]
        case ast.Constant(value=str() | bool() | None as value):
            return value
        case ast.Constant(value=int() | float()) | ast.UnaryOp(ast.USub(), ast.Constant(value=int() | float())):
            return Number(lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode())
        case ast.Name(id=name) if name in _NAMES:
            return _NAMES[name]
    raise ValueError("JSON has no such value")
