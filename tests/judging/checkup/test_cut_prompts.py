"""A verdict on a prompt that the server has cut is never kept, and an honest server is never accused."""

import base64
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from annotations.models import SYSTEM, Split
from calibration.gate import attempts
from calibration.models.scoring import ScoredVerdict
from judging import harness
from judging.models import Call, Run, Verdict
from judging.outcomes import ProviderFault
from judging.providers.base import cut_prompts
from judging.runs import estimates, run_actions
from tests import factories
from tests.calibration.gate.helpers import label, make_live, sealed
from tests.fake_provider import Says
from tests.judging import making
from tests.judging.checkup.stand_ins import ARGUMENTS, Server
from tests.judging.runs.helpers import finish, judged

LONG = "Some plain words. " * 780  # 3,500 tokens, which leave no room in 4,096 for an image


@pytest.fixture(autouse=True)
def server(provider, monkeypatch):
    monkeypatch.setattr(cut_prompts, "_whole", {})
    provider.reply = Server(context=4096)
    return provider.reply


def long_items(count=1, pictures=True, output=LONG, **options):
    dataset = factories.dataset()
    factories.add_items(dataset, count, pictures=pictures, output=output, **options)
    return dataset


@pytest.mark.parametrize(("pictures", "output"), [(True, LONG), (False, LONG * 2)], ids=["image", "text"])
def test_a_run_pauses_with_the_remedy_and_asks_afresh_once_the_context_is_raised(
    db, provider, server, pictures, output
):
    run = judged(long_items(1, pictures, output), making.version("openai"))
    assert (run.state, Verdict.objects.count()) == ("paused", 0)
    assert Call.objects.count() == provider.count == 4

    server.context = int(run.message.partition("OLLAMA_CONTEXT_LENGTH=")[2].split()[0])
    finish(run_actions.act(SYSTEM, run, "resume"))
    assert Verdict.objects.get().call.input_tokens > 4096


def test_an_attempt_pauses_and_shows_no_result(db, provider):
    dataset = long_items(100, kind=Split.Kind.SEALED)
    label(dataset, sealed(dataset))
    attempts.request(SYSTEM, dataset, making.version("openai"))
    run = finish(Run.objects.get())
    assert (run.state, Verdict.objects.count()) == ("paused", 0)
    assert "OLLAMA_CONTEXT_LENGTH" in run.message


def test_scoring_gives_no_verdict(team, api):
    make_live(factories.dataset(), making.version("openai"), team.lee)
    item = {"output": LONG, "images": [base64.b64encode(factories.png(1)).decode()]}
    response = api(team.sam).post("datasets/photos/score", item)
    assert response.status_code >= 500
    assert "OLLAMA_CONTEXT_LENGTH" in response.text
    assert not ScoredVerdict.objects.exists()


@pytest.mark.parametrize(("policy", "failure"), [("fail", "too_large"), ("ignore", "")])
def test_the_operator_can_let_a_run_go_on(db, monkeypatch, policy, failure):
    run = judged(long_items(), making.version("openai"))
    assert "CALIBRANT_CUT_PROMPTS_OPENAI=fail" in run.message
    monkeypatch.setenv("CALIBRANT_CUT_PROMPTS_OPENAI", policy)
    assert finish(run_actions.act(SYSTEM, run, "resume")).state == "finished"
    assert Verdict.objects.get().failure == failure


@pytest.mark.parametrize(("context", "room", "sent"), [(10**6, 1.5, 1), (10**6, 2.5, 2), (4096, 1.5, 1)])
def test_the_test_for_a_cut_keeps_to_a_runs_cap(db, provider, server, context, room, sent):
    server.context = context
    dataset, version = long_items(2), making.version("openai", model="claude-sonnet-5-6")
    cap = room * estimates.estimate(version, dataset.items.all()).cost / 2
    run = judged(dataset, version, cap=cap)
    assert (run.state, provider.count, run.spent <= cap) == ("paused", sent, True)
    assert "Raise the cap" in run.message
    assert Verdict.objects.count() == (sent == 2)


@pytest.mark.parametrize(("context", "failures"), [(4096, ["too_large"]), (10**6, [])])
def test_an_item_that_is_cut_again_after_a_resume_fails_alone(db, server, context, failures):
    dataset = long_items()
    factories.add_items(dataset, 2)
    run = judged(dataset, making.version("openai"))
    assert (run.state, "resume" in run.message, Verdict.objects.exclude(failure="").count()) == ("paused", True, 0)
    server.context = context
    assert finish(run_actions.act(SYSTEM, run, "resume")).state == "finished"
    assert sorted(Verdict.objects.values_list("failure", flat=True), reverse=True) == [*failures, "", "", ""][:3]


def test_resuming_fails_no_item_of_a_run_in_which_every_prompt_is_cut(db):
    run = judged(long_items(2), making.version("openai"))
    for _ in range(3):
        assert (finish(run_actions.act(SYSTEM, run, "resume")).state, Verdict.objects.count()) == ("paused", 0)


def test_a_crop_that_pushes_the_items_image_out_is_noticed(db, provider, server):
    def reply(request):
        zooms = [] if len(request.images) > 1 else [("zoom", ARGUMENTS["zoom"])]
        return replace(server(request), tools=zooms)

    provider.reply = reply
    run = judged(long_items(output=LONG[:10_000]), making.version("openai", tools=["zoom"]))
    assert (run.state, Verdict.objects.count()) == ("paused", 0)
    assert len(provider.requests[2].images) == 2


def test_a_count_too_low_for_any_prompt_is_not_believed(db, provider):
    provider.reply = lambda request: Says(request.verdict(), usage=(12, 20))
    assert judged(long_items(), making.version("openai")).state == "paused"


HONEST = {
    "cached": (Server(caches=True), 1),
    "tiny images": (Server(image_tokens=1), 1),
    "uncounted images": (Server(image_tokens=0), 3),
    "constant": (lambda request: request.verdict(), 3),
    "no usage": (lambda request: Says(request.verdict(), extra={"usage": None}), 0),
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_honest_server_is_asked_once_and_then_believed(db, provider, kind):
    provider.reply, controls = HONEST[kind]
    dataset = long_items(3)
    assert judged(dataset, making.version(system_prompt=LONG)).state == "finished"
    assert provider.count == 3 + controls
    assert set(Verdict.objects.values_list("call__purpose", "failure")) == {("verdict", "")}


def test_short_prompts_and_message_batches_take_no_control_request(db, provider, server):
    server.context = 10**6
    judged(factories.dataset(2, name="short", pictures=True), making.version())
    judged(long_items(2), making.version(), batch=True)
    assert provider.count == 4


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    unit=st.sampled_from(["Some plain words. ", "发票总计金额。", '{"a": 10.5}, ', "-" * 20]),
    length=st.integers(1, 20).map(lambda thousands: thousands * 1000),
    images=st.integers(0, 6),
    image_tokens=st.sampled_from([256, 768, 1500]),
    context=st.sampled_from([4096, 10**6]),
)
def test_the_fault_comes_exactly_where_a_part_was_dropped(item, provider, unit, length, images, image_tokens, context):
    cut_prompts._whole.clear()
    provider.reply = Server(context, image_tokens=image_tokens, characters_to_a_token=1.5 if "。" in unit else 4)
    sent = provider.count
    try:
        made = making.item(*map(factories.png, range(images)), output=unit * (length // len(unit)))
        harness.judge(making.version("openai"), made)
        accused = False
    except ProviderFault:
        accused = True
    request = provider.requests[sent]
    assert accused == (provider.reply.kept(request) != Server().kept(request))
