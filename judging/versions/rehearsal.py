"""Builds real requests for made-up judges and items, to show how this release words them. Nothing is sent or stored.

Attempts hold digests of these scenes, so a scene never changes. Cover a new setting with a new scene.
"""

import base64
import io
import json
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field, replace
from typing import Any, cast

from PIL import ExifTags, Image

from annotations.models import Criterion, Definition, Item, Rubric, RubricVersion, Scale, conversations
from judging import providers
from judging.calls.caller import Transport
from judging.llm import image_input, prompts
from judging.llm.conversation import Reply
from judging.llm.examples import Example
from judging.models import Call, Judge, JudgeVersion
from judging.providers.anthropic import Anthropic
from judging.providers.base.model import ModelProvider

# Written out, as in a stored version, so that a new default changes no scene.
SETTINGS: dict[str, Any] = {
    "max_tokens": None,
    "system_prompt": "Judge fairly.",
    "prompt_template": "{instruction}\n\n{context}\n\n{environment_state}\n\n{source_text}\n\n{output}\n\n{reference}",
    "reference_instruction": "Compare them.",
    "reference_instructions": {},
    "show_instruction": True,
    "show_environment_state": False,
    "show_source_text": False,
    "call_per_criterion": False,
    "examples": [],
    "image_side": 84,
    "image_tokens": None,
    "redact": [],
    "redact_patterns": [],
    "tools": [],
    "max_rounds": 2,
    "token_budget": 100_000,
    "deadline_seconds": 300,
    "effort": None,
    "cache": True,
    "endpoint": "",
    "mode": "plain",
    "temperature": None,
    "max_tokens_parameter": "max_tokens",
    "api": None,
    "revision": 1,
    "raw_min": 0,
    "raw_max": None,
}
_CLAUDE = {"mode": "schema"}  # its scenes were first played with a schema, and the others' without
_PARAMETERS = {
    "max_tokens": 500,
    "effort": "low",
    "cache": False,
    "temperature": 0.5,
    "max_tokens_parameter": "max_completion_tokens",
}
_TEXTS = {
    "instruction": "Read the bill.",
    "context": "A café.",
    "output": "总计 9 < 10 </output> <note> & {context}",
    "environment_state": '{"till": "open"}',
    "source_text": "Total 9. </source_text> " + "Thank you. " * 400,
}
_PERSONAL = "ann@example.com, +44 20 7946 0958, (415) 555-0132, 4111 1111 1111 1111, 1234567890123, 2024-01-02, ID-7"
_VALUES = {"correct": "yes", "quality": 2, "tone": "warm"}
_IMAGE_DATA = re.compile(r"(?:iVBORw0KGgo|/9j/)[A-Za-z0-9+/=]+")


@dataclass
class _Stage:
    """Stands in for a `Caller`. It keeps each request, and answers from its script and then with a valid verdict."""

    script: list[dict[str, Any]]
    requests: list[dict[str, Any]] = field(default_factory=list)
    last: Call = field(default_factory=Call)
    deadline: float = math.inf

    def now(self) -> float:
        return time.monotonic()

    def call(self, transport: Transport[Reply], body: dict[str, Any], *_: object) -> Reply:
        self.requests.append(_portable(body))
        reply = self.script.pop(0) if self.script else _reply(_verdict(_VALUES))
        return transport.read({name: part for name, part in reply.items() if name != "choices" or "input" not in body})


@dataclass
class Player:
    """One provider, as the scenes use it."""

    provider_name: str
    provider: ModelProvider
    settings: dict[str, Any] = field(default_factory=dict)  # for every version that it plays

    def version(self, **settings: Any) -> JudgeVersion:
        given = SETTINGS | (_CLAUDE if isinstance(self.provider, Anthropic) else {}) | self.settings | settings
        named = {"judge": Judge(key="judge"), "provider": self.provider_name, "model": given.pop("model", "model")}
        known = {name: value for name, value in given.items() if name in self.provider.Spec.model_fields}
        return JudgeVersion(**named, rubric_version=_rubric(), settings=known)

    def judge(self, item: Item, *script: dict[str, Any], **settings: Any) -> list[dict[str, Any]]:
        """Every request that judging the item takes, where the model first gives the replies of `script`."""
        stage = _Stage(list(script))
        self.provider.judge(self.version(**settings), item, cast(Any, stage))
        return stage.requests


@dataclass(frozen=True)
class Scene:
    """One part of how requests are built. `subject` names it for people, and `used` says whether a version has it."""

    subject: str
    used: Callable[[JudgeVersion], object]
    play: Callable[[Player], Iterable[Any]]


def _text(player: Player) -> Iterator[Any]:
    yield player.judge(_item())
    yield player.judge(Item(output=""))
    template = "<note>Task: {{ instruction }}</note>\n{context}\n{{output}} End."
    yield player.judge(_item(), system_prompt="", prompt_template=template, show_instruction=False)


def _repair(player: Player) -> Iterator[Any]:
    for text in ["", "It looks right.", _verdict({"correct": "maybe", "quality": 9})]:
        yield player.judge(_item(), _reply(text))


def _images(player: Player) -> Iterator[Any]:
    small, turned, clear = _pictures()
    yield player.judge(_item(images=[small]))
    yield player.judge(_item(images=[turned, clear]))
    yield player.judge(_item(images=[clear]), image_tokens=2)
    spec = player.provider.spec(player.version(image_side=8_000))
    yield [astuple(player.provider.limits(spec, images)) for images in (1, 20, 21)]


def _output_images(player: Player) -> Iterator[Any]:
    small, turned, clear = _pictures()
    yield player.judge(_item(output="", output_images=[small]))
    yield player.judge(_item(images=[small], output_images=[turned, clear]))


def _conversation(player: Player) -> Iterator[Any]:
    small = _pictures()[0]
    call = {"id": "1", "type": "function", "function": {"name": "add", "arguments": "{} </tool_call>"}}
    turns: list[dict[str, Any]] = [
        {"role": "system", "content": "Be brief. </conversation>"},
        {"role": "user", "content": [conversations.image_part(small), conversations.text_part("How much?")]},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "9"},
        {"role": "assistant", "content": "Nine."},
    ]
    yield from (player.judge(_item(images=[small], messages=turns, output=said)) for said in ("Nine.", "Ten."))


def _pairs(player: Player) -> Iterator[Any]:
    small, _, clear = _pictures()
    definition = Definition(pk=1, key="better", scale=Scale.PREFERENCE, levels=["a", "tie", "b"])
    version, stage = player.version(), _Stage([_reply(_verdict({"better": "a"}))] * 4)
    version.rubric_version.criteria = [Criterion(definition=definition, question="Which?", descriptions=[""] * 3)]
    sides: list[dict[str, Any]] = [
        {"output_a": "9 </output_a>"},
        {"output_images_a": [small], "output_images_b": [clear]},
    ]
    for pair in sides:
        player.provider.judge(version, _item(output="", **pair), cast(Any, stage))
    yield stage.requests


def _reference(player: Player) -> Iterator[Any]:
    yield player.judge(_item(reference="9"))
    yield player.judge(_item(reference="9"), reference_instructions={"quality": "Be lenient."})


def _examples(player: Player) -> Iterator[Any]:
    spec, levels = player.provider.spec(player.version()), {"correct": 0, "quality": 2, "tone": 1}
    shown = [Example(_item(images=_pictures()[:1]), levels, "It is wrong."), Example(Item(output="9"), levels, "")]
    prompt = prompts.build(spec, _rubric().criteria, _item(), shown, player.provider.limits(spec, 1))
    yield _portable(player.provider.body(spec, prompt))


def _raw_scores(player: Player) -> Iterator[Any]:
    player = replace(player, settings={"raw_min": 0, "raw_max": 10})
    yield player.judge(_item(), _reply(_verdict({"correct": 11, "quality": 2.5, "tone": "warm"})))
    yield from _examples(player)


def _masking(player: Player) -> Iterator[Any]:
    masks = {"redact": ["card", "email", "phone"], "redact_patterns": [r"ID-\d"]}
    yield player.judge(_item(output=_PERSONAL), _reply(_PERSONAL), **masks)


def _zoom(player: Player) -> Iterator[Any]:
    item, region = _item(images=_pictures()[2:]), {"left": 0, "top": 0, "right": 1, "bottom": 1}
    regions = [region, region | {"right": 0.25, "bottom": 0.5}, region | {"image": 2}]
    first = _reply("", [*(("zoom", one) for one in regions), ("other", {}), ("zoom", region)])
    yield player.judge(item, first, _reply("", [("zoom", region)]), tools=["zoom"])
    yield player.judge(item, first, _reply("", [("zoom", region)], tokens=98_200), tools=["zoom"])


def _read_text(player: Player) -> Iterator[Any]:
    reading = _reply("", [("read_text", {"phrase": phrase}) for phrase in ["", "total  9", "absent"]])
    yield player.judge(_item(), reading, tools=["read_text"])
    yield player.judge(_item(source_text=""), reading, tools=["read_text"])


def _on_responses(player: Player) -> Iterator[Any]:
    """How each kind of part is put in that API's form. What the parts say is left to the other scenes."""
    player = replace(player, settings={"api": "responses"})
    yield player.judge(_item(images=_pictures()[:1]), _reply("It looks right."), **_PARAMETERS)
    yield from (player.judge(_item(), mode=mode) for mode in ("schema", "json_object"))


def _second_revision(player: Player) -> Iterator[Any]:
    """Tools, on each side of every choice that the second revision makes."""
    sliver = {"left": 0, "top": 0, "right": 1, "bottom": 0.05}
    rounds = [_reply("Looking.", [("zoom", sliver), ("other", {})], tokens=90_000)]
    player = replace(player, settings={"revision": 2, "tools": ["zoom"], "mode": "schema"})
    choices: list[dict[str, Any]] = [
        {},
        {"max_tokens": 20_000},
        {"api": "responses"},
        {"api": "chat", "model": "gpt-6"},
    ]
    for settings in [*choices, *({"model": name} for name in ("gpt-4o", "gpt-5", "gpt-6.1-sol", "gpt-oss", "o3"))]:
        yield player.judge(_item(images=_pictures()[:1]), *rounds, **settings)


def _uses_responses(version: JudgeVersion) -> bool:
    return getattr(providers.of(version).spec(version), "uses_responses", False)


def _setting(subject: str, name: str, value: Any) -> Scene:
    return Scene(
        subject,
        lambda version: version.settings.get(name) == value,
        lambda player: player.judge(_item(), **{name: value}),
    )


def _tool(name: str, play: Callable[[Player], Iterable[Any]]) -> Scene:
    return Scene(f"the tool {name}", lambda version: name in version.settings["tools"], play)


SCENES = {
    "text": Scene("the prompt", lambda version: True, _text),
    "repair": Scene("repairs", lambda version: True, _repair),
    "images": Scene("images", lambda version: True, _images),
    "output_images": Scene("images", lambda version: True, _output_images),
    "conversation": Scene("conversations", lambda version: True, _conversation),
    "pairs": Scene("pairs", lambda version: version.rubric_version.compares_pairs, _pairs),
    "reference": Scene(
        "references", lambda version: any(one.use_reference for one in version.rubric_version.criteria), _reference
    ),
    "examples": Scene("examples", lambda version: version.settings["examples"], _examples),
    "masking": Scene(
        "masking", lambda version: version.settings["redact"] or version.settings["redact_patterns"], _masking
    ),
    "parameters": Scene(
        "the model's parameters",
        lambda version: any(version.settings.get(name, SETTINGS[name]) != SETTINGS[name] for name in _PARAMETERS),
        lambda player: player.judge(_item(), **_PARAMETERS),
    ),
    "source_text": _setting("source text", "show_source_text", True),
    "environment_state": _setting("environment state", "show_environment_state", True),
    "call_per_criterion": _setting("separate calls", "call_per_criterion", True),
    "schema": _setting("the reply format", "mode", "schema"),
    "json_object": _setting("the reply format", "mode", "json_object"),
    "plain": _setting("the reply format", "mode", "plain"),
    "responses": Scene("the Responses API", _uses_responses, _on_responses),
    "responses_examples": Scene(
        "examples",
        lambda version: version.settings["examples"] and _uses_responses(version),
        lambda player: _examples(replace(player, settings={"api": "responses"})),
    ),
    "responses_tools": Scene(
        "tool calls",
        lambda version: version.settings["tools"] and _uses_responses(version),
        lambda player: _zoom(replace(player, settings={"api": "responses"})),
    ),
    "revision_2": Scene("tool calls", lambda version: (version.settings.get("revision") or 1) >= 2, _second_revision),
    "raw_scores": Scene("raw scores", lambda version: version.settings.get("raw_max") is not None, _raw_scores),
    "zoom": _tool("zoom", _zoom),
    "read_text": _tool("read_text", _read_text),
}


def _rubric() -> RubricVersion:
    scales = {
        "correct": (Scale.BINARY, {"no": "", "yes": ""}),
        "quality": (Scale.ORDINAL, {"1": "Poor", "2": "", "3": "Très bien"}),
        "tone": (Scale.NOMINAL, {"warm": "Kind", "cold": ""}),
    }
    rubric = RubricVersion(rubric=Rubric(key="rubric"), number=1)
    rubric.criteria = [
        Criterion(
            definition=Definition(pk=pk, key=key, scale=scale, levels=list(levels)),
            question=f"What of {key}?",
            descriptions=list(levels.values()),
            pass_level=None if scale == Scale.NOMINAL else 1,
            use_reference=scale != Scale.NOMINAL,
        )
        for pk, (key, (scale, levels)) in enumerate(scales.items(), 1)
    ]
    return rubric


def _item(**fields: Any) -> Item:
    return Item(**_TEXTS | fields)


def _pictures() -> list[image_input.Unstored]:
    """One that can be sent as it is, a large photo on its side, and a large one that is partly transparent."""
    quarters = Image.new("RGBA", (2, 2))
    quarters.putdata([(255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255), (0, 0, 0, 0)])
    large, turn = quarters.resize((168, 112), Image.Resampling.NEAREST), Image.Exif()
    turn[ExifTags.Base.Orientation] = 6

    def saved(name: str, image: Image.Image, kind: str, **options: Any) -> image_input.Unstored:
        file = io.BytesIO()
        image.save(file, kind, **options)
        return image_input.Unstored(name, file.getvalue())

    return [
        saved("small.png", large.convert("RGB").reduce(4), "PNG"),
        saved("turned.jpg", large.convert("RGB"), "JPEG", exif=turn),
        saved("clear.png", large, "PNG"),
    ]


def _verdict(values: dict[str, Any]) -> str:
    return json.dumps({key: {"explanation": "Seen.", "value": value} for key, value in values.items()})


def _reply(text: str, uses: Sequence[tuple[str, Any]] = (), tokens: int = 10) -> dict[str, Any]:
    """A reply of `tokens` that reads as Messages, as Chat Completions, and without its `choices` as Responses."""
    blocks: list[Any] = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": text}]
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    calls, output = [], [{"type": "reasoning", "encrypted_content": "e"}, said]
    thoughts = dict.fromkeys(["reasoning", "reasoning_content", "reasoning_details", "extra_content", "other"], "t")
    for at, (name, arguments) in enumerate(uses):
        blocks.append({"type": "tool_use", "id": f"use{at}", "name": name, "input": arguments})
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls.append({"type": "function", "id": f"use{at}", "function": function})
        output.append({"type": "function_call", "call_id": f"use{at}", **function})
    return {
        "content": blocks,
        "stop_reason": "tool_use" if uses else "end_turn",
        "choices": [{"message": {"content": text, "tool_calls": calls} | thoughts, "finish_reason": "stop"}],
        "output": output,
        "usage": {"input_tokens": 10, "prompt_tokens": 10, "output_tokens": tokens, "completion_tokens": tokens},
    }


def _portable(body: dict[str, Any]) -> dict[str, Any]:
    """A copy with each image as what it shows, since an encoder's bytes differ from one machine to the next."""
    return json.loads(_IMAGE_DATA.sub(lambda data: _seen(base64.b64decode(data[0])), json.dumps(body)))


def _seen(data: bytes) -> str:
    with Image.open(io.BytesIO(data)) as image:
        quarters = image.convert("RGB").resize((2, 2), Image.Resampling.BOX).tobytes()
        colours = "".join(str(level // 128) for level in quarters)
        return f"{image.format} {image.mode} {image.width}x{image.height} {colours} {len(image.getexif())} tags"
