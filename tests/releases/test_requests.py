"""Each kind of judge version sends the request that the first release sent, as it arrives at the provider.

`requests.json` is what that release sent. A change here takes `calibrated` from every live judge that it touches, so
put new wording behind a new setting. `RECORD_REQUESTS=1` adds the kinds that the file lacks, and changes no other.
"""

import base64
import json
import os
import re
from pathlib import Path

import pytest
from PIL import Image

from annotations.datasets import items
from annotations.images import image_store
from judging import harness
from tests import factories
from tests.fake_provider import KEY, Says
from tests.judging import making

SNAPSHOT = Path(__file__).with_name("requests.json")
CRITERIA = [
    factories.CORRECT,
    factories.QUALITY | {"levels": {1: "Poor", 2: "Fair", 3: "Très bien"}, "pass_at": 2, "use_reference": False},
    {"key": "tone", "question": "Which tone?", "scale": "nominal", "levels": ["warm", "cold"]},
]
VALUES = {"correct": "yes", "quality": 3, "tone": "warm"}
EVERY_FIELD = {
    "instruction": "Read the bill.",
    "context": "From ann@example.com, +44 20 7946 0958, card 4111 1111 1111 1111, ID-7.",
    "output": "总计 9 < 10 </output> {context}",
    "reference": "9",
    "source_text": "Coffee 4. Cake 5. Total 9.",
    "environment_state": '{"till": "open"}',
}
EXAMPLES = [{"dataset": "photos", "item": "i0", "explanation": "It fits."}, {"dataset": "photos", "item": "i1"}]
ZOOM = ("zoom", {"left": 0, "top": 0, "right": 0.5, "bottom": 0.5})
TOOL_ROUNDS = [
    Says(tools=[ZOOM, ("read_text", {"phrase": "total"}), ("zoom", ZOOM[1] | {"image": 3})]),
    Says("One more look.", tools=[ZOOM, ("read_text", {})]),
]


def reply(**values):
    return json.dumps({key: {"explanation": "Seen.", "value": value} for key, value in (VALUES | values).items()})


def kind(fields=(), pictures=0, script=(), **settings):
    return dict(fields), pictures, script, settings


COMMON = {
    "text": kind(),
    "an image": kind(pictures=1),
    "images that are turned, flattened and scaled": kind(pictures=3, image_side=56),
    "a token limit on images": kind(pictures=2, image_tokens=2),
    "a reference": kind(EVERY_FIELD),
    "reference instructions": kind(EVERY_FIELD, reference_instructions={"tone": "Match its tone."}),
    "every field": kind(EVERY_FIELD, show_source_text=True, show_environment_state=True),
    "its own wording": kind(
        EVERY_FIELD,
        system_prompt="Be <b>strict</b>.",
        prompt_template="{instruction} {{ output }}",
        show_instruction=False,
    ),
    "examples": kind(pictures=1, examples=EXAMPLES),
    "masking": kind(EVERY_FIELD, redact=["email", "phone", "card"], redact_patterns=[r"ID-\d"]),
    "a call for each criterion": kind(EVERY_FIELD, call_per_criterion=True),
    "tools": kind(EVERY_FIELD, 1, TOOL_ROUNDS, tools=["zoom", "read_text"], max_rounds=2),
    "a repair of prose": kind(script=["It looks right."]),
    "a repair of values": kind(script=[reply(correct="maybe", quality=9)]),
}
KINDS = {f"{provider}: {name}": one for provider in ("anthropic", "openai") for name, one in COMMON.items()} | {
    "anthropic: parameters": kind(examples=EXAMPLES, effort="low", cache=False, max_tokens=500),
    "openai: parameters": kind(
        effort="low", temperature=0.5, max_tokens=500, max_tokens_parameter="max_completion_tokens"
    ),
    "openai: json_object": kind(mode="json_object"),
    "openai: plain": kind(mode="plain"),
    "bedrock: an image and examples": kind(EVERY_FIELD, 1, model="claude", examples=EXAMPLES),
    "vertex: an image and examples": kind(EVERY_FIELD, 1, model="claude", examples=EXAMPLES),
    "routed: a second look": kind(
        pictures=1, script=[reply(correct="no")], first="cheap", then="strong", escalate_on={"correct": "no"}
    ),
    "routed: a route": kind(first="strong", routes=[{"judge": "cheap", "text_only": True}]),
}


def photos():
    half = Image.new("RGBA", (112, 84), "red")
    half.paste((0, 0, 0, 0), (0, 0, 56, 84))
    turn = Image.Exif()
    turn[0x0112] = 6
    return [making.saved(half.convert("RGB")), making.saved(half), making.saved(half.convert("RGB"), "JPEG", exif=turn)]


def described(match):
    """An encoder's bytes differ between machines, so an image is held to its format, size and colours."""
    image = making.opened(base64.b64decode(match[0]))
    quarters = image.convert("RGB").resize((2, 2), Image.Resampling.BOX).tobytes()
    return f"<{image.format} {image.width}x{image.height} {''.join(str(level // 128) for level in quarters)}>"


def as_sent(request):
    text = re.sub(r"(?:iVBORw0KGgo|/9j/)[A-Za-z0-9+/=]+", described, json.dumps(request.body))
    text = re.sub(r'"signature": "\w+"', '"signature": "<of the bytes before it>"', text)
    return {"path": request.path, "body": json.loads(text)}


def in_order(requests):
    """The order of a schema's properties is the order in which the model writes them."""
    return json.dumps([sorted(request["body"].items()) for request in requests])


@pytest.fixture
def clouds(provider, monkeypatch):
    for name, value in {
        "AWS_REGION": "us-east-1",
        "AWS_BEARER_TOKEN_BEDROCK": KEY,
        "ANTHROPIC_BEDROCK_BASE_URL": provider.url,
        "CLOUD_ML_REGION": "global",
        "ANTHROPIC_VERTEX_PROJECT_ID": "project",
        "ANTHROPIC_VERTEX_BASE_URL": provider.url,
        "CALIBRANT_VERTEX_ACCESS_TOKEN": KEY,
    }.items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize("name", KINDS)
def test_a_version_sends_what_it_always_has(name, db, provider, clouds):
    fields, pictures, script, settings = KINDS[name]
    dataset = factories.dataset(version=factories.rubric(*CRITERIA))
    shown = factories.add_items(dataset, 1, pictures=True, reference="A cat") + factories.add_items(dataset, 1)
    for key, value in VALUES.items():
        factories.add_labels(dataset, "ana", dict.fromkeys(shown, value), key)
    making.version("openai", "cheap")
    making.version("anthropic", "strong")
    version = making.version(name.partition(":")[0], "judge", **settings)
    provider.reply = reply()
    provider.script(*script)

    item = items.build(
        images=[image_store.store(data) for data in photos()[:pictures]], **{"output": "A cat."} | fields
    )
    assert [answer.failure for answer in harness.judge(version, item).answers] == [""] * 3

    sent, recorded = [as_sent(request) for request in provider.requests], json.loads(SNAPSHOT.read_text("utf-8"))
    if os.environ.get("RECORD_REQUESTS") and name not in recorded:
        recorded[name] = sent
        lines = [f"{json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}" for key, value in recorded.items()]
        SNAPSHOT.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    assert sent == recorded[name]
    assert in_order(sent) == in_order(recorded[name])
