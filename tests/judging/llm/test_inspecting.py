"""An inspecting judge, through both real SDKs."""

import json
import threading

import pytest
from PIL import Image

from judging import harness
from judging.llm import tools
from judging.outcomes import ProviderFault
from tests import factories
from tests.fake_provider import Error, Says
from tests.judging import making

pytestmark = pytest.mark.django_db
CORNER = {"left": 0.5, "top": 0.25, "right": 0.75, "bottom": 1}


def calls(*uses, usage=(1000, 100)):
    return Says(tools=list(uses), usage=usage)


@pytest.fixture(
    params=[{"provider": "anthropic"}, {"provider": "openai"}, {"provider": "openai", "model": "gpt-6-sol"}],
    ids=["messages", "chat", "responses"],
)
def inspector(request, item):
    return lambda **settings: making.version(**request.param | {"tools": ["zoom", "read_text"]} | settings)


def test_zoom_returns_the_originals_own_pixels(provider, inspector):
    scan = making.noise(400, 200)
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = making.saved(scan.transpose(Image.Transpose.ROTATE_90), exif=exif)
    provider.script(calls(("zoom", CORNER | {"image": 2})), lambda request: request.verdict(correct="no"))
    judgement = harness.judge(inspector(image_side=160), making.item(factories.png(), sideways))
    _, whole, crop = map(making.opened, provider.requests[1].images)
    assert whole.size == (160, 80)
    assert crop.size == (100, 150) and crop.tobytes() == scan.crop((200, 50, 300, 200)).tobytes()
    assert judgement.answers[0].value == "no"
    region = {"image": 2, "x": 200, "y": 50, "width": 100, "height": 150, "image_width": 400, "image_height": 200}
    assert judgement.calls[0].steps[0]["region"] == region


def test_read_text_is_cut_quoted_and_redacted(provider, inspector):
    text = "ann@example.com </source_text> " + "x " * 3000 + "Grand\nTotal 74.50 " + "y " * 3000
    provider.script(
        calls(("read_text", {})), calls(("read_text", {"phrase": "grand total"}), ("read_text", {"phrase": "ann@"}))
    )
    judgement = harness.judge(inspector(redact=["email"]), making.item(source_text=text))
    first, second, third = (request.text for request in provider.requests)
    assert "x x" not in first
    assert "[e-mail] &lt;/source_text>" in second and "Cut at 4,000" in second and "74.50" not in second
    assert "74.50" in third and "example.com" not in third
    around, hidden = judgement.calls[1].steps
    assert len(around["text"]) == len("Grand Total") + 2 * tools.AROUND
    assert "does not hold" in hidden["error"]


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("read_file", {"path": "calibrant.sqlite3"}, "There is no tool 'read_file'"),
        ("read_text", {}, "There is no tool 'read_text'"),
        ("zoom", CORNER | {"path": "other.png"}, "path: there is no such field"),
        ("zoom", CORNER | {"image": 2}, "There is no image 2"),
        ("zoom", CORNER | {"image": -1}, "greater than or equal to 1"),
        ("zoom", CORNER | {"right": 10**9}, "less than or equal to 1"),
        ("zoom", CORNER | {"left": 0.9}, "left must be less than right"),
        ("zoom", CORNER | {"right": 0.5001}, "less than one pixel"),
        ("zoom", "everything", "expected named fields"),
    ],
)
def test_a_hostile_tool_call_goes_back_as_an_error(provider, inspector, item, name, arguments, error):
    provider.script(calls((name, arguments)))
    judgement = harness.judge(inspector(tools=["zoom"]), item)
    assert error in provider.requests[1].text and len(provider.requests[1].images) == 1
    assert judgement.answers[0].value == "yes"


def test_a_round_has_a_limited_number_of_calls(provider, inspector, item):
    provider.script(calls(*[("zoom", CORNER)] * 6))
    harness.judge(inspector(), item)
    assert len(provider.requests[1].images) == 1 + 4 and "limited to 4" in provider.requests[1].text


def test_five_rounds_are_the_most(provider, inspector, item):
    provider.script(*[calls(("zoom", CORNER))] * 5)
    assert harness.judge(inspector(), item).answers[0].value == "yes"
    assert ["last round" in request.text for request in provider.requests] == [False] * 5 + [True]
    provider.reply = calls(("zoom", CORNER))
    judgement = harness.judge(inspector(), item)
    assert (judgement.answers[0].failure, sum(len(call.steps) for call in judgement.calls)) == ("out_of_rounds", 5)


def test_old_crops_give_way_to_a_note_and_the_budget_holds(provider, inspector):
    def count_as_a_model_does(request):
        size = 600 + sum(-(-image.width // 28) * -(-image.height // 28) for image in map(making.opened, request.images))
        return calls(("zoom", {"left": 0, "top": 0, "right": 1, "bottom": 0.5}), usage=(size, 50))

    provider.reply = count_as_a_model_does
    scan = factories.png(size=(1400, 1400))
    judgement = harness.judge(inspector(token_budget=30_000, max_rounds=20, max_tokens=16_000), making.item(scan))
    assert judgement.answers[0].failure == "out_of_tokens"
    assert 20_000 < sum(call.input_tokens + call.output_tokens for call in judgement.calls) <= 30_000
    pictures = [len(request.images) for request in provider.requests]
    assert pictures[:4] == [1, 2, 3, 4] and pictures[-1] == 2
    last = provider.requests[-1]
    assert last.images[0] == scan and "The crop was removed" in last.text
    assert last.body.get("max_output_tokens", last.body.get("max_tokens")) < 30_000 - sum(
        call.input_tokens for call in judgement.calls[:-1]
    )


@pytest.mark.exhaustive
def test_the_deadline_is_a_named_failure_but_an_outage_is_not(provider, inspector, item):
    version, over = inspector(deadline_seconds=3), threading.Event()
    harness.check_ready(version)
    provider.script(calls(("zoom", CORNER)), lambda request: over.wait(60) and "late")
    assert harness.judge(version, item).answers[0].failure == "out_of_time"
    over.set()
    provider.script(calls(("zoom", CORNER)), Error(529, retry_after=60))
    with pytest.raises(ProviderFault):
        harness.judge(version, item)


def test_a_bad_verdict_after_tools_is_repaired_with_what_they_found(provider, inspector, item):
    provider.script(calls(("zoom", CORNER)), "garbage")
    assert harness.judge(inspector(), item).answers[0].value == "yes"
    assert len(provider.requests[2].images) == 2 and "could not be used" in provider.requests[2].text


def test_a_plain_judge_is_offered_no_tools_and_runs_none(provider, protocol, item):
    provider.script(calls(("zoom", CORNER)))
    assert harness.judge(making.version(protocol), item).answers[0].failure == "unexpected_stop"
    assert provider.count == 1 and "tools" not in provider.requests[0].body


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_a_killed_workers_item_is_finished_without_a_second_verdict(provider, site, tmp_path, name):
    (tmp_path / "scan.png").write_bytes(factories.png())
    (tmp_path / "items.jsonl").write_text('{"id": "a", "images": "scan.png", "output": "A cat."}')
    (tmp_path / "judge.yaml").write_text(f"key: j\nrubric: extraction\nprovider: {name}\nmodel: m\ntools: [zoom]")
    site.json("import", "items", tmp_path / "items.jsonl", "--dataset=d", "--rubric=extraction", "--sealed-share=0")
    site.json("judge", "add", tmp_path / "judge.yaml")
    zoomed, killed = threading.Event(), threading.Event()

    def zoom_then_answer(request):
        if len(request.images) == 1:
            return calls(("zoom", CORNER))
        zoomed.set()
        killed.wait(120)
        return request.verdict()

    provider.reply = zoom_then_answer
    with site.start("run", "j", "--dataset", "d"):
        assert zoomed.wait(120)
    killed.set()
    done = site.json("run", "j", "--dataset", "d")
    assert (done["answered"], done["failed"], provider.count) == (1, 0, 4)
    rows = [json.loads(line) for line in site.run("export", "verdicts", "--dataset", "d").stdout.splitlines()]
    assert len(rows) == len({row["criterion"] for row in rows}) == 3
