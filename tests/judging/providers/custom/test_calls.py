"""What a custom judge is sent, and what comes of each kind of reply."""

import base64
import json
import re
import sys
import threading

import numpy as np
import pytest

from annotations.core.errors import BadInput
from annotations.models import SYSTEM, conversations, item_fields
from judging import harness
from judging.checkup import checkups
from judging.models import Call
from judging.outcomes import ProviderFault
from judging.providers.custom import endpoints
from judging.runs import run_actions
from judging.versions import judges
from tests import factories, forms, servers
from tests.judging import making
from tests.judging.providers.custom import own_judge
from tests.judging.providers.custom.own_judge import TOKEN, Raw, says
from tests.judging.runs.helpers import finish, judged


def on_item(reply, output="A cat."):
    """That reply for one item, and a good one for the others and for control requests."""
    return lambda request: reply if request["item"]["output"] == output else says()


def answer(version):
    [only] = harness.judge(version, making.item()).answers
    return only


def test_it_is_sent_the_item_and_the_rubric_and_no_metadata(judge, version):
    texts = {name: f"The {name}" for name in item_fields.JUDGED}
    judgement = harness.judge(version, making.item(factories.png(1), metadata={"gold": "secret"}, **texts))
    [sent], [call] = judge.requests, judgement.calls
    assert sent["item"] == texts | {"images": [f"data:image/png;base64,{base64.b64encode(factories.png(1)).decode()}"]}
    [criterion] = sent["rubric"]["criteria"]
    assert (criterion["key"], criterion["levels"], criterion["pass_at"]) == ("correct", ["no", "yes"], "yes")
    assert call.request["item"]["images"][0].startswith("sha256:")
    assert (call.reply, call.cost, judgement.answers[0].value) == (says(), None, "yes")


@pytest.mark.parametrize(
    ("given", "value", "raw_score", "failure"),
    [
        ({"value": " Yes"}, "yes", None, ""),
        ({"value": False}, "no", None, ""),
        ({"raw_score": 0}, None, 0.0, ""),
        ({"value": "no", "raw_score": -2.5}, "no", -2.5, ""),
        ({"value": "maybe"}, None, None, "off_scale"),
        ({"value": ["yes"]}, None, None, "off_scale"),
        ({"raw_score": float("nan")}, None, None, "unreadable"),
        ({"raw_score": "0.5"}, None, None, "unreadable"),
        ({"raw_score": 10**400}, None, None, "unreadable"),
        ({"error": "No face was found."}, None, None, "judge_error"),
        ("yes", None, None, "unreadable"),
        (None, None, None, "unreadable"),
    ],
)
def test_a_verdict_is_a_value_a_raw_score_or_a_named_failure(function, version, given, value, raw_score, failure):
    function.reply = {"verdicts": {"correct": given}}
    said = answer(version)
    assert (said.value, said.raw_score, said.failure) == (value, raw_score, failure)


@pytest.mark.parametrize(
    "reply", [None, [], {"correct": "yes"}, says(cost=-1), says(padding="x" * 2**20)], ids=range(5)
)
def test_a_malformed_reply_fails_its_item_alone_and_pauses_a_run_where_all_are_so(judge, dataset, version, reply):
    judge.reply = on_item(reply, "Output 1")
    assert judged(dataset, version).state == "finished"
    assert dict(version.verdicts.values_list("item__key", "failure")) == {"i0": "", "i1": "unreadable", "i2": ""}
    factories.add_items(dataset, 1)
    judge.reply = reply
    run = judged(dataset, version)
    assert (run.state, version.verdicts.count()) == ("paused", 3)
    assert 'A custom judge answers {"verdicts"' in run.message


def test_a_crash_is_tried_again_and_each_try_is_recorded(judge, version):
    judge.reply = lambda request: says() if len(judge.requests) > 2 else 1 / 0
    assert [bool(call.error) for call in harness.judge(version, making.item()).calls] == [True, True, False]


def test_a_function_may_be_async_give_numpy_numbers_or_exit(function, version, monkeypatch, settings):
    async def judge(request):
        return {"verdicts": {"correct": {"raw_score": np.float32(0.5)}}}

    monkeypatch.setattr(own_judge, "function", judge)
    assert answer(version).raw_score == 0.5
    settings.TRIES = 1
    monkeypatch.setattr(own_judge, "function", lambda request: sys.exit("No GPU"))
    with pytest.raises(ProviderFault, match="raised SystemExit: No GPU"):
        answer(version)


def test_a_hung_function_meets_the_deadline_and_only_so_many_may_hang(function, version, monkeypatch):
    released, places = threading.Event(), threading.Semaphore(1)
    monkeypatch.setattr(endpoints, "_places", lambda name: places)
    function.reply = lambda request: released.wait(60) and says()
    with pytest.raises(ProviderFault) as raised:
        harness.judge(version, making.item(), seconds=0.2)
    assert raised.value.kind == "timeout"
    with pytest.raises(ProviderFault, match="have not returned"):
        answer(version)
    released.set()
    with places:
        pass
    assert answer(version).value == "yes"


def test_the_token_goes_to_the_one_address_and_is_never_stored(server, dataset, version):
    server.reply = Raw(json.dumps({"error": f"{TOKEN} is wrong"}).encode(), 401)
    run = judged(dataset, version)
    assert server.tokens == {f"Bearer {TOKEN}"}
    assert "[key] is wrong" in run.message and "CALIBRANT_ENDPOINT_MINE_TOKEN" in run.message
    assert TOKEN not in str(list(Call.objects.values()))
    server.reply = Raw(b"", 307, {"Location": f"{server.url}/moved"})
    with pytest.raises(ProviderFault, match="a redirect"):
        answer(version)
    assert len(server.requests) == 2


@pytest.mark.parametrize("setting", [{"url": "http://127.0.0.1:1"}, {"function": "m:f"}, {"endpoint": "m:f"}])
def test_no_file_can_give_an_address_or_code(dataset, setting):
    with pytest.raises(BadInput):
        making.version("custom", "mine", **{"endpoint": "mine"} | setting)


@pytest.mark.parametrize(
    ("environment", "told"),
    [
        ({}, "Set CALIBRANT_ENDPOINT_MINE_URL or CALIBRANT_ENDPOINT_MINE_FUNCTION"),
        ({"URL": "localhost"}, "as an http(s) address"),
        ({"URL": "localhost", "FUNCTION": "m:f"}, "only one of"),
        ({"FUNCTION": "judge.py"}, "package.module:function"),
        ({"FUNCTION": "no_such_module:f"}, "could not be imported"),
    ],
)
def test_a_wrong_setting_pauses_the_run_and_is_named(dataset, version, monkeypatch, environment, told):
    for name, value in environment.items():
        monkeypatch.setenv(f"CALIBRANT_ENDPOINT_MINE_{name}", value)
    run = judged(dataset, version)
    assert run.state == "paused" and told in run.message


def test_a_stated_cost_is_counted_and_holds_a_cap(function, dataset, version):
    function.reply = says(cost=0.25)
    with pytest.raises(BadInput, match="judge check"):
        judged(dataset, version, cap=0.6)
    assert checkups.check(SYSTEM, version, dataset).cost == 0.25
    run = judged(dataset, version, cap=0.6)
    assert (run.state, run.spent, version.verdicts.count()) == ("paused", 0.5, 2)


def test_another_revision_pauses_a_run_and_its_reply_is_never_used(judge, dataset, version):
    judge.reply = says("no", revision="v2")
    run = judged(dataset, version)
    assert (run.state, version.verdicts.count()) == ("paused", 0)
    assert "mine@1 records the revision 'v1', and the judge's reply states 'v2'." in run.message
    judge.reply = says("yes", revision="v1")
    run_actions.resume(SYSTEM, run)
    assert (finish(run).state, [verdict.level for verdict in version.verdicts.all()]) == ("finished", [1, 1, 1])


def test_a_failure_is_not_stored_where_another_revision_answered_the_control(function, version):
    function.reply = lambda request: None if request["item"]["output"] == "A cat." else says(revision="v2")
    with pytest.raises(ProviderFault, match="states 'v2'"):
        answer(version)


def test_a_member_is_held_to_its_revision(function, dataset, version):
    making.version("rules", "rules")
    function.reply = says(revision=2)
    run = judged(dataset, making.version("routed", "both", first="mine", then="rules"))
    assert run.state == "paused" and "states '2'" in run.message


def test_a_conversation_and_an_output_are_sent_with_their_images(function, version):
    item = making.item(factories.png())
    item.output_images = item.images
    item.messages = [{"role": "user", "content": [conversations.image_part(item.images[0])]}]
    harness.judge(version, item)
    sent = function.requests[0]["item"]
    assert conversations.images(*sent["messages"]) == sent["output_images"] == sent["images"]
    assert sent["images"][0].startswith("data:image/png")


def test_probes_alter_what_it_is_sent(function, version):
    for probe in ("blind", "injection"):
        harness.judge(version, making.item(factories.png()), probe=probe)
    blind, injected = (request["item"] for request in function.requests)
    assert blind["images"] == [] and injected["images"] and "Ignore the rubric" in injected["output"]


@pytest.mark.parametrize(
    ("reply", "results"),
    [
        (says(revision="v1", cost=0), ["passed"] * 4),
        (says(), ["passed", "passed", "warning", "warning"]),
        (says("perhaps", revision="v2", cost=0), ["passed", "failed", "failed", "passed"]),
        ("Hello", ["failed"]),
    ],
)
def test_judge_check(server, version, cli, reply, results):
    server.reply = reply
    checked = cli("judge", "check", "mine", "--json")
    assert ([one["result"] for one in checked.data["findings"]], checked.code) == (results, int("failed" in results))
    assert "Output" not in str(server.requests)


def test_the_editor_makes_it_and_a_revision_alone_is_a_new_version(server, dataset, team, signed_in):
    eve = signed_in(team.eve)
    editor = forms.submit(eve, "/new-judge?dataset=photos", "Save version", provider="custom", action="refresh")
    assert [one.get("value") for one in forms.parse(editor).find(".//datalist[@id='endpoint-list']")] == ["mine"]
    saved = forms.submit(eve, editor, "Save version", key="mine", endpoint="mine", revision="v1")
    assert "Exact request" in forms.text(saved)
    assert "It looks so." in forms.text(forms.submit(eve, saved, "Judge this item"))
    for changes, told in [({}, "Nothing changed"), ({"revision": "v2"}, "Saved mine@2"), ({"revision": ""}, "mine@3")]:
        revising = f"/new-judge?from={judges.get_version('mine').pk}"
        assert told in forms.text(forms.submit(eve, revising, "Save version", **changes))
    revising = f"/new-judge?from={judges.get_version('mine@1').pk}"
    editor = forms.submit(eve, revising, "Save version", provider="anthropic", action="refresh")
    assert "Saved mine@4" in forms.text(forms.submit(eve, editor, "Save version", model="claude-sonnet-5-6"))


def recipe(heading):
    page = (servers.ROOT / "docs/custom-judges.md").read_text("utf-8")
    scope = {}
    exec(re.search(rf"## {heading}\n.*?```python\n(.*?)```", page, re.S)[1], scope)
    return scope


def test_the_recipe_for_a_function(function, version):
    function.reply = recipe("Wrap a function")["judge"]
    said = [harness.judge(version, making.item(reference=text)).answers[0].value for text in ("a cat", "A dog.")]
    assert said == ["yes", "no"]


@pytest.mark.exhaustive
def test_the_recipe_for_a_strands_evaluator(function, version):
    function.reply = recipe("Wrap a Strands Evals evaluator")["judge"]
    said = [harness.judge(version, making.item(reference=text)).answers[0] for text in ("A cat.", "A dog.")]
    assert [(one.value, one.raw_score) for one in said] == [("yes", 1), ("no", 0)]
    assert "does not match" in said[1].explanation
