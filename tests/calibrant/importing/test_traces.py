"""Traces from Langfuse and OpenTelemetry. The files are simulated, in the shapes that their documentation gives."""

import csv
import io
import json

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.core.errors import BadInput
from annotations.models import Item
from tests import factories, forms
from tests.calibrant.importing.test_kinds import CALL, DATA, NAME, OPENAI, STORED, URL, lines, run

ASKED, REPLY = OPENAI[:-1], OPENAI[-1]
TRACE = {"id": "t1", "timestamp": "2026-01-01T10:00:00Z", "name": "chat", "sessionId": "s1", "tags": []}
WHOLE = TRACE | {"input": {"messages": ASKED}, "output": REPLY, "metadata": {"tier": "free"}}


def observation(kind, second, asked, answered):
    when = {"traceId": "t1", "startTime": f"2026-01-01T10:00:0{second}Z", "parentObservationId": "root"}
    return when | {"id": f"o{second}", "type": kind, "input": asked, "output": answered, "sessionId": "s1"}


STEPS = [
    observation("GENERATION", 3, json.dumps(ASKED), json.dumps({"choices": [{"message": REPLY}]})),
    observation("GENERATION", 1, ASKED[:2], ASKED[2]),
    observation("SPAN", 4, "log", "done"),
]


def as_csv(*rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0])
    writer.writeheader()
    writer.writerows(
        {name: json.dumps(cell) if isinstance(cell, dict | list) else cell for name, cell in row.items()}
        for row in rows
    )
    return text.getvalue()


def typed(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": attributes(value)}}
    return {"arrayValue": {"values": list(map(typed, value))}} if isinstance(value, list) else {"stringValue": value}


def attributes(values):
    return [{"key": key, "value": typed(value)} for key, value in values.items()]


def spans(*some, trace="t1"):
    made = [
        {
            "traceId": trace,
            "spanId": str(end),
            "name": "chat",
            "endTimeUnixNano": str(end),
            "attributes": attributes(one),
        }
        for end, one in some
    ]
    resource = {"attributes": attributes({"service.name": "shop"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {}, "spans": made}]}]}


def said(role, *parts):
    return {"role": role, "parts": [{"type": "text", "content": one} if isinstance(one, str) else one for one in parts]}


GEN_AI = {
    "gen_ai.conversation.id": "s1",
    "gen_ai.system_instructions": [{"type": "text", "content": STORED[0]["content"]}],
    "gen_ai.input.messages": [
        said("user", {"type": "blob", "modality": "image", "content": DATA[0]}, "What is it?"),
        said("assistant", {"type": "tool_call", "id": "c1", **CALL["function"]}),
        said("tool", {"type": "tool_call_response", "id": "c1", "response": "Seven"}),
    ],
    "gen_ai.output.messages": [said("assistant", "A card")],
}
AS_TEXT = {key: value if isinstance(value, str) else json.dumps(value) for key, value in GEN_AI.items()}
EARLIER = AS_TEXT | {"gen_ai.output.messages": json.dumps([said("assistant", "Wait")])}
OPEN_INFERENCE = {"session.id": "s1", "llm.output_messages.0.message.role": "assistant"} | {
    f"llm.{key}": value
    for key, value in {
        "output_messages.0.message.content": "A card",
        "input_messages.0.message.role": "system",
        "input_messages.0.message.content": STORED[0]["content"],
        "input_messages.10.message.role": "tool",
        "input_messages.10.message.content": "Seven",
        "input_messages.10.message.tool_call_id": "c1",
        "input_messages.1.message.role": "user",
        "input_messages.1.message.contents.0.message_content.type": "image",
        "input_messages.1.message.contents.0.message_content.image.image.url": URL[0],
        "input_messages.1.message.contents.1.message_content.type": "text",
        "input_messages.1.message.contents.1.message_content.text": "What is it?",
        "input_messages.2.message.role": "assistant",
        "input_messages.2.message.tool_calls.0.tool_call.id": "c1",
        "input_messages.2.message.tool_calls.0.tool_call.function.name": "look_up",
        "input_messages.2.message.tool_calls.0.tool_call.function.arguments": '{"card": 7}',
    }.items()
}
OPEN_LLMETRY = {
    "session.id": "s1",
    "gen_ai.completion.0.role": "assistant",
    "gen_ai.completion.0.content": "A card",
} | {
    f"gen_ai.prompt.{key}": value
    for key, value in {
        "0.role": "system",
        "0.content": STORED[0]["content"],
        "1.role": "user",
        "1.content": json.dumps(OPENAI[1]["content"]),
        "2.role": "assistant",
        **{f"2.tool_calls.0.{name}": value for name, value in ({"id": "c1"} | CALL["function"]).items()},
        "3.role": "tool",
        "3.content": "Seven",
        "3.tool_call_id": "c1",
    }.items()
}
EMPTY = TRACE | {"input": None, "output": None}
FILES = {
    "traces.json": json.dumps([WHOLE]),
    "traces.jsonl": lines(WHOLE),
    "traces.csv": as_csv(WHOLE),
    "agent.jsonl": lines(WHOLE | {"input": {"messages": ASKED[:2]}, "output": {"messages": OPENAI}}),
    "page.json": json.dumps({"data": [WHOLE], "meta": {"page": 1}}),
    "session.json": json.dumps({"id": "s1", "traces": [WHOLE], "comments": []}),
    "trace.json": json.dumps({"trace": WHOLE, "observations": STEPS[1:], "scores": []}),
    "trace-without-output.json": json.dumps({"trace": EMPTY, "observations": STEPS}),
    "observations.csv": as_csv(*STEPS),
    "otlp.json": json.dumps(spans((9, AS_TEXT), (5, EARLIER), (10, {"http.route": "/chat"})), indent=1),
    "collector.json": lines(spans((9, GEN_AI)), spans((5, EARLIER))),
    "open-inference.jsonl": lines(spans((1, OPEN_INFERENCE))),
    "open-llmetry.jsonl": lines(spans((1, OPEN_LLMETRY)), spans((2, {}))),
}


@pytest.mark.parametrize("name", FILES)
def test_a_trace_is_the_same_conversation_in_each_export(bring, db, name):
    bring("items", name, FILES[name])
    item = Item.objects.get()
    assert (item.key, item.group, item.messages, item.output, item.images) == ("t1", "s1", STORED, "A card", NAME[:1])


def test_traces_with_no_reply_are_counted_and_a_plain_one_is_an_instruction(door):
    plain = WHOLE | {"input": '"Hello?"', "output": {"total": 9}}
    summary = door.imports("items", {"traces.jsonl": lines(plain, EMPTY | {"id": "t2"})})
    assert "Traces that hold no reply, and are left out: 1." in summary["notes"]
    held = Item.objects.values_list("instruction", "output", "metadata").get()
    assert held == ("Hello?", '{"total": 9}', {"name": "chat", "tier": "free"})


def test_an_image_that_stayed_in_langfuse_is_refused(door):
    row = json.loads(json.dumps(WHOLE).replace(URL[0], "@@@langfuseMedia:type=image/png|id=x|source=bytes@@@"))
    assert "its image stayed in Langfuse" in door.refuses("items", {"traces.jsonl": lines(row)})


def test_the_upload_page_imports_traces_as_it_previews_them(eve, upload):
    factories.dataset()
    page = upload({"otlp.json": FILES["otlp.json"]})
    assert "OpenTelemetry" in forms.text(page)
    forms.submit(eve, page.request["PATH_INFO"], "Import")
    assert Item.objects.values_list("output", "metadata").get() == ("A card", {"name": "chat", "service": "shop"})


def places(value, path=()):
    yield path
    parts = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for step, part in parts:
        yield from places(part, (*path, step))


@settings(max_examples=120)
@given(
    st.data(), st.sampled_from([WHOLE, STEPS[1], spans((1, GEN_AI)), spans((1, OPEN_INFERENCE)), {"messages": OPENAI}])
)
def test_a_damaged_trace_or_conversation_gives_an_item_or_a_refusal(db, data, row):
    row = json.loads(json.dumps(row))
    *path, last = data.draw(st.sampled_from(list(places(row))[1:]))
    holder = row
    for step in path:
        holder = holder[step]
    holder[last] = data.draw(
        st.sampled_from([None, 7, "", "\x00", "[", [], [[1]], {}, {"type": []}, [{"type": "text"}]])
    )
    with transaction.atomic():
        try:
            assert run(lines(row, row).encode(), "photos").added == Item.objects.count()
        except BadInput:
            assert not Item.including_hidden.exists()
        transaction.set_rollback(True)
