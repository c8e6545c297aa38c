"""Pairs, conversations and output images, as a custom judge is sent them."""

import base64
import json

import pytest

from annotations.images import image_store
from annotations.models import conversations
from judging import harness
from tests import factories
from tests.calibrant.importing.test_kinds import BETTER
from tests.judging import making
from tests.judging.providers.custom.own_judge import Raw, says


def picture(seed):
    """Its stored name, and the data URL that the judge should get."""
    data = factories.png(seed)
    return image_store.store(data), f"data:image/png;base64,{base64.b64encode(data).decode()}"


def chooses(value):
    return {"verdicts": {"better": {"value": value}}, "cost": 0.01}


@pytest.fixture
def of_pairs(db):
    return making.version("custom", "mine", factories.rubric(BETTER), endpoint="mine")


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        (lambda request: chooses("a" if request["item"]["output_a"] == "Good" else "b"), "b"),
        (chooses("a"), "tie"),
        (lambda request: chooses("a" if request["item"]["output_a"] == "Good" else "neither of them"), None),
    ],
)
def test_a_pair_is_sent_in_both_orders(server, of_pairs, reply, value):
    (a, sent_a), (b, sent_b), server.reply = picture(1), picture(2), reply
    pair = making.item(output="", output_a="", output_b="Good", output_images_a=[a], output_images_b=[b])
    judgement = harness.judge(of_pairs, pair)
    names = ("output_a", "output_images_a", "output_b", "output_images_b")
    sides = [[request["item"][name] for name in names] for request in server.requests]
    assert sides == [["", [sent_a], "Good", [sent_b]], ["Good", [sent_b], "", [sent_a]]]
    assert (judgement.answers[0].value, [call.cost for call in judgement.calls]) == (value, [0.01, 0.01])


@pytest.fixture
def conversation(db):
    """An item whose first turn holds one image, and whose output is another."""
    (asked, _), (made, _) = picture(1), picture(2)
    parts = [{"type": "text", "text": "Redraw my secret."}, {"type": "image_url", "image_url": {"url": asked}}]
    turns = [{"role": "user", "content": parts}]
    assert conversations.with_images(turns, lambda _: "") != turns
    return making.item(factories.png(1), output="", messages=turns, output_images=[made], group="secret group")


def test_a_conversation_and_output_images_are_sent_whole_and_recorded_without_their_bytes(
    server, version, conversation
):
    judgement = harness.judge(version, conversation)
    [sent], [call] = (request["item"] for request in server.requests), judgement.calls
    assert sent["messages"][0]["content"][1]["image_url"]["url"] == picture(1)[1]
    assert (sent["output_images"], "group" in sent, judgement.answers[0].value) == ([picture(2)[1]], False, "yes")
    assert "base64" not in json.dumps(call.request)


def test_the_control_for_such_an_item_holds_nothing_of_it(server, version, conversation):
    server.reply = lambda request: Raw(b"<html>") if "secret" in json.dumps(request) else says()
    assert harness.judge(version, conversation).answers[0].failure == "unreadable"
    [control] = [one["item"] for one in server.requests if "secret" not in json.dumps(one)]
    assert control["messages"] and len(control["output_images"]) == 1
    assert not any(picture(seed)[1] in json.dumps(control) for seed in (1, 2))
