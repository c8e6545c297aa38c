"""OpenTelemetry's JSON as plain rows. Three conventions say which attributes of a span hold a model's messages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.chats import traces, turns
from annotations.files.chats.traces import Step
from annotations.files.formats.tables import Row, Table

TOOL = "OpenTelemetry"

# Where the messages that were sent and those that came back are: the GenAI conventions, OpenInference, OpenLLMetry.
_PLACES = (
    ("gen_ai.input.messages", "gen_ai.output.messages"),
    ("llm.input_messages", "llm.output_messages"),
    ("gen_ai.prompt", "gen_ai.completion"),
)
# OpenInference puts each of these between a list's entry and its fields.
_WRAPPERS = {"message", "message_content", "tool_call"}
_DEEPEST = 12


def wrote(table: Table) -> bool:
    """A row is an export's request or, in a file of just one, an entry of it."""
    return bool({"resourceSpans", "scopeSpans"} & set(table.columns))


def view(table: Table, kind: str) -> Table:
    def resources() -> Iterator[Row]:
        for _, row in table.read():
            if isinstance(row, BadInput):
                raise row
            yield from row.get("resourceSpans", [row])

    def steps() -> Iterator[Step]:
        for resource in resources():
            service = _attributes(resource.get("resource") or {}).get("service.name")
            for span in (one for scope in resource.get("scopeSpans", ()) for one in scope.get("spans", ())):
                found = _attributes(span)
                for event in span.get("events", ()):
                    found = _attributes(event) | found
                place = next((one for one in _PLACES if _under(found, one[1])), None)
                rank = (int(span.get("endTimeUnixNano") or 0),)
                yield Step(span["traceId"], rank, partial(_item, span, found, place, service) if place else None)

    return traces.view(table, kind, TOOL, steps)


def _item(span: Row, found: Row, place: tuple[str, str], service: Any) -> Row:
    row = traces.exchange(*(_under(found, name) for name in place))
    if "messages" in row and (system := traces.decoded(found.get("gen_ai.system_instructions"))):
        row["messages"] = {"system": system, "messages": row["messages"]}
    model = found.get("gen_ai.response.model") or found.get("gen_ai.request.model") or found.get("llm.model_name")
    return {
        "id": span["traceId"],
        "group": found.get("gen_ai.conversation.id") or found.get("session.id"),
        **row,
        "metadata": traces.notes(name=span.get("name"), model=model, service=service),
    }


def _attributes(holder: Row, key: str = "attributes") -> Row:
    return {one["key"]: _value(one.get("value") or {}) for one in holder.get(key) or ()}


def _value(typed: Row) -> Any:
    """OTLP names each value's type, as in `{"stringValue": "hello"}`."""
    if "kvlistValue" in typed:
        return _attributes(typed["kvlistValue"], "values")
    if "arrayValue" in typed:
        return [_value(one) for one in typed["arrayValue"].get("values", ())]
    return next(iter(typed.values()), None)


def _under(found: Row, name: str) -> Any:
    """One attribute, or the list that is spread over `NAME.0.role`, `NAME.0.content` and so on."""
    tree: Row = {}
    for key, value in found.items():
        if key.startswith(f"{name}."):
            *path, last = (step for step in key.removeprefix(f"{name}.").split(".", _DEEPEST) if step not in _WRAPPERS)
            branch = tree
            for step in path:
                branch = branch.setdefault("content" if step == "contents" else step, {})
            branch[last] = _as_parts(value) if last == "content" else value
    return found.get(name) or _with_lists(tree)


def _as_parts(content: Any) -> Any:
    """OpenLLMetry writes a turn's parts as JSON text. Any other JSON is what was said."""
    parts = traces.decoded(content)
    is_parts = (
        isinstance(parts, list) and parts and all(isinstance(part, dict) and turns.is_part(part) for part in parts)
    )
    return parts if is_parts else content


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_lists(tree[key]) for key in sorted(tree, key=int)]
    return {key: _with_lists(branch) for key, branch in tree.items()}
