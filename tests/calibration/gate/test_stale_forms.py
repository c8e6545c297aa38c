"""A gate action that was chosen on a state that has since changed is refused, with what happened."""

import pytest

from annotations.models import Split
from calibration import live_judge, policy
from calibration.gate import attempts, promotions
from calibration.gate.gate_inputs import Sending
from calibration.models import Attempt
from judging.models import Run
from judging.runs import run_actions
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making

STALE = "Nothing was done, because this changed after you opened it."


@pytest.fixture
def ready(team, provider):
    return helpers.ready()[0]


@pytest.fixture
def lee(team, signed_in):
    return signed_in(team.lee)


@pytest.fixture
def kim(team):
    return factories.user("kim", "lead")


@pytest.fixture
def two(ready, team):
    """`sonnet@1` is live, and `sonnet@2` has passed."""
    first, second = making.version(), making.version(max_tokens=500)
    helpers.make_live(ready, first, team.lee)
    return first, second, helpers.passed(ready, second)


@pytest.fixture
def paused(ready, team):
    attempt = attempts.request(team.eve, ready, making.version(), Sending(cap=0.25)).attempt
    run_actions.pause(team.eve, attempt.run)
    return attempt


def refused(response, news):
    text = forms.text(response)
    assert STALE in text and news in text, text


def next_split_labelled(dataset, lead):
    attempts.retire(lead, dataset, "Early.")
    helpers.label(dataset, factories.add_items(dataset, 100, kind=Split.Kind.SEALED))


def test_retiring_names_its_split(ready, lee, kim):
    form = forms.find(lee, "/datasets/photos/retire", "Retire the split")
    next_split_labelled(ready, kim)
    page = form.submit(reason="Mine.")
    assert len(helpers.sealed(ready)) == 100
    refused(page, "kim retired sealed split 1")
    assert "Sealed split 2 is retired" in forms.text(forms.submit(lee, page, "Retire the split"))


def test_retiring_is_refused_after_an_attempt_that_the_page_did_not_show(ready, lee):
    form = forms.find(lee, "/datasets/photos/retire", "Retire the split")
    helpers.passed(ready, making.version())
    refused(form.submit(reason="Mine."), "sonnet@1 passed the gate")
    assert len(helpers.sealed(ready)) == 100


@pytest.mark.exhaustive
@pytest.mark.parametrize("button", ["Approve", "Reject"])
@pytest.mark.parametrize("since", ["rolled back to sonnet@1", "withdrew sonnet@2", "rejected sonnet@2"])
def test_a_decision_does_not_pass_over_a_later_one(button, since, ready, two, lee, kim):
    first, second, attempt = two
    form = forms.find(lee, f"/attempts/{attempt.pk}", button)
    if since.startswith("rejected"):
        promotions.reject(kim, ready, second, "Too dear.")
    else:
        promotions.approve(kim, ready, second)
        if since.startswith("withdrew"):
            promotions.withdraw(kim, ready, "Too dear.")
        else:
            promotions.roll_back(kim, ready, first, "Too dear.")
    before = ready.promotions.count()
    page = form.submit(reason="Mine.")
    assert ready.promotions.count() == before
    refused(page, f"kim {since}")
    forms.submit(lee, page, button)
    assert ready.promotions.latest("pk").reason == "Mine."


@pytest.mark.parametrize("button", ["Roll back", "Withdraw"])
def test_rolling_back_and_withdrawing_name_the_last_decision(button, ready, two, lee, kim):
    first, second, _ = two
    promotions.approve(kim, ready, second)
    form = forms.find(lee, "/datasets/photos/live-judge", button)
    promotions.roll_back(kim, ready, first, "A doubt.")
    promotions.roll_back(kim, ready, second, "It was unfounded.")
    page = form.submit(reason="A doubt.")
    assert live_judge.live(ready).version == second
    refused(page, "It was unfounded.")


@pytest.mark.parametrize("since", ["another attempt", "the policy", "the split", "more items"])
def test_a_request_spends_only_the_attempt_that_was_shown(since, ready, lee, kim):
    version = making.version()
    form = forms.find(lee, "/datasets/photos/gate", "Request the gate")
    if since == "another attempt":
        helpers.passed(ready, making.version(key="other"))
        news = "2 attempts left"
    elif since == "the policy":
        policy.change(kim, ready, policy.Policy(min_kappa=0.9))
        news = "kim changed the policy"
    elif since == "the split":
        next_split_labelled(ready, kim)
        news = "kim retired sealed split 1"
    else:
        helpers.label(ready, factories.add_items(ready, 50, kind=Split.Kind.SEALED))
        news = "150 items with gold"
    page = form.submit()
    assert not version.attempts.exists()
    refused(page, news)
    forms.submit(lee, page, "Request the gate")
    assert version.attempts.exists()


def test_cancelling_is_refused_once_someone_has_resumed(paused, lee, kim):
    form = forms.find(lee, f"/attempts/{paused.pk}", "Cancel the attempt")
    attempts.resume(kim, paused)
    page = form.submit()
    assert Attempt.objects.get().state == Attempt.State.RESERVED
    refused(page, "resumed by kim")


def test_resuming_says_that_the_attempt_was_cancelled(paused, lee, kim):
    form = forms.find(lee, f"/attempts/{paused.pk}", "Resume")
    attempts.cancel(kim, paused)
    refused(form.submit(), "kim cancelled the attempt of sonnet@1")


def test_resuming_keeps_the_cap(paused, lee):
    forms.submit(lee, f"/attempts/{paused.pk}", "Resume")
    assert list(Run.objects.values_list("state", "cap")) == [("running", 0.25)]


@pytest.mark.parametrize(("given", "cap"), [({}, 0.25), ({"cap": 2}, 2), ({"cap": None}, None)])
def test_asking_again_keeps_the_cap_unless_it_names_one(paused, team, api, given, cap):
    api(team.lee).post("datasets/photos/gate", {"judge": "sonnet"} | given)
    assert list(Run.objects.values_list("state", "cap")) == [("running", cap)]


@pytest.mark.parametrize("names_its_state", [True, False])
def test_a_policy_that_was_locked_meanwhile_is_not_said_to_be_saved(names_its_state, ready, lee):
    form = forms.find(lee, "/datasets/photos/policy", "Save the policy")
    if not names_its_state:
        form.fields.pop("shown", None)
    helpers.passed(ready, making.version())
    page = form.submit(min_kappa=0.9).content.decode()
    assert "The policy is saved" not in page
    assert "are locked until the sealed split is retired" in page
    assert policy.stored(ready).min_kappa == 0.7


def test_a_policy_form_does_not_undo_another_leads_change(ready, lee, kim):
    form = forms.find(lee, "/datasets/photos/policy", "Save the policy")
    policy.change(kim, ready, policy.Policy(min_kappa=0.9))
    corrected = form.submit(min_items="many")
    page = forms.submit(lee, corrected, "Save the policy", min_items=200)
    assert (policy.stored(ready).min_kappa, policy.stored(ready).min_items) == (0.9, 100)
    refused(page, "kim changed the policy (Kappa: 0.9)")
    forms.submit(lee, page, "Save the policy", min_items=200)
    assert (policy.stored(ready).min_kappa, policy.stored(ready).min_items) == (0.9, 200)


def test_the_api_refuses_a_state_that_has_changed(ready, two, team, api, kim):
    client, at = api(team.lee), "datasets/photos"
    third = making.version(key="third")

    def states():
        status = client.get(f"{at}/gate").json()
        named = {name: client.get(f"{at}/{name}").json()["state"] for name in ("policy", "promotions")}
        return named | {"gate": status["state"], "retire": status["retire_state"]}

    def act(name, shown):
        if name == "policy":
            return client.patch(f"{at}/policy", {"allow_self_approval": False, "shown": shown}, "application/json")
        body = {"gate": {"judge": "third"}, "promotions": {"judge": "sonnet@2"}, "retire": {"reason": "Early."}}
        return client.post(f"{at}/{name}", body[name] | {"shown": shown})

    before = states()
    promotions.reject(kim, ready, two[1], "Too dear.")
    next_split_labelled(ready, kim)
    helpers.copy_gold(ready, third)
    for name in ("policy", "promotions", "gate", "retire"):
        reply = act(name, before[name])
        assert (reply.status_code, reply.json()["code"]) == (409, "changed"), name
        assert act(name, states()[name]).status_code == 200, name


def test_the_api_cancels_only_the_attempt_as_it_was_shown(paused, team, api, kim):
    client, at = api(team.eve), f"attempts/{paused.pk}"
    shown = client.get(at).json()["state"]
    attempts.resume(kim, paused)
    assert client.post(f"{at}/cancel?shown={shown}").json()["code"] == "changed"
    assert client.post(f"{at}/cancel?shown={client.get(at).json()['state']}").json()["result"] == "cancelled"


@pytest.mark.parametrize(
    ("command", "field"),
    [("retire --reason Early", "retire_state"), ("promote sonnet@2", "decision_state"), ("gate third", "state")],
)
def test_a_command_can_name_the_state_that_was_checked(command, field, ready, two, cli, kim):
    def run(*words):
        return cli(*words, "--dataset", "photos", "--as", "lee", "--json")

    shown = run("gate", "--check").data[field]
    promotions.reject(kim, ready, two[1], "Too dear.")
    next_split_labelled(ready, kim)
    helpers.copy_gold(ready, making.version(key="third"))
    assert run(*command.split(), "--shown", shown).data["code"] == "changed"
    assert run(*command.split(), "--shown", run("gate", "--check").data[field]).code == 0
