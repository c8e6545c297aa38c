"""`judge check` finds what is wrong with a judge before a run is paid for, and names the remedy."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.core.errors import Refused
from annotations.models import SYSTEM, Split
from judging.checkup import checkups, made_up
from judging.models import Call, Checkup, Pace, Verdict
from tests import factories, forms
from tests.fake_provider import Error, Says
from tests.judging import making
from tests.judging.checkup.stand_ins import NUMBER, Server

LONG = "A private word. " * 900


@pytest.fixture(autouse=True)
def server(provider, monkeypatch):
    monkeypatch.setattr(made_up, "number", lambda: NUMBER)
    provider.reply = Server()
    return provider.reply


@pytest.fixture
def check(cli):
    def run(*options, judge="sonnet"):
        done = cli("judge", "check", judge, *options, "--json")
        found = {finding["subject"]: finding for finding in done.data["findings"]}
        failed = {subject: one["remedy"] for subject, one in found.items() if one["result"] == "failed"}
        assert done.code == bool(failed) != done.data["passed"]
        return {subject: one["result"] for subject, one in found.items()}, failed

    return run


def test_a_sound_judge_passes_with_its_own_settings_and_its_calls_are_recorded(provider, protocol, item, check):
    making.version(protocol, tools=["zoom"], max_tokens=321)
    results, _ = check()
    assert results.pop("price") == ("passed" if protocol == "anthropic" else "warning")
    assert results == dict.fromkeys(["connection", "reply", "image", "long_prompt", "tools", "usage"], "passed")
    assert all(321 in request.body.values() for request in provider.requests)
    assert Call.objects.filter(dataset=item.dataset, item=None, purpose="question").count() == provider.count == 5
    assert Checkup.objects.get().cost == (
        pytest.approx(sum(c.cost for c in Call.objects.all())) if protocol == "anthropic" else None
    )
    assert not Verdict.objects.exists()


def test_a_server_that_drops_images_fails(server, protocol, item, check):
    making.version(protocol)
    server.drops_images = True
    results, failed = check()
    assert (list(failed), results["long_prompt"]) == (["image"], "skipped")
    assert "--mmproj" in failed["image"]


@pytest.mark.parametrize(("images", "output"), [(True, LONG), (False, LONG * 2)], ids=["image", "text"])
def test_a_server_that_cuts_the_datasets_longest_prompt_fails_until_its_context_is_raised(
    db, server, check, images, output
):
    factories.add_items(factories.dataset(2, pictures=images), 1, pictures=images, output=output)
    making.version("openai")
    server.context = 4096
    results, failed = check("--dataset", "photos")
    assert (list(failed), results["image"]) == (["long_prompt"], "passed" if images else "skipped")
    server.context = int(failed["long_prompt"].partition("OLLAMA_CONTEXT_LENGTH=")[2].split()[0])
    assert check()[0]["long_prompt"] == "passed"


def test_where_only_some_items_have_images_both_the_image_and_the_longest_text_are_tested(server, item, check):
    factories.add_items(item.dataset, 1, output=LONG * 2)
    making.version("openai")
    server.context = 4096
    results, _ = check()
    assert (results["image"], results["long_prompt"]) == ("passed", "failed")


@pytest.mark.parametrize("tool", ["zoom", "read_text"])
def test_a_server_that_ignores_tools_fails(server, item, check, tool):
    making.version("openai", tools=[tool])
    assert check()[0]["tools"] == "passed"
    server.calls_tools = False
    _, failed = check()
    assert list(failed) == ["tools"]
    assert "--enable-auto-tool-choice" in failed["tools"]


@pytest.mark.parametrize(
    ("reply", "subject", "remedy"),
    [
        (Error(401, "No."), "connection", "key"),
        (Error(404, "No such model."), "connection", "model's name"),
        (Error(503), "connection", "check again"),
        (f"It is {NUMBER}, I think.", "reply", "mode: schema"),
        (Says(NUMBER, stop="max_tokens"), "reply", "max_tokens"),
    ],
)
def test_each_failure_names_its_remedy(provider, item, check, reply, subject, remedy):
    making.version()
    provider.reply = reply
    _, failed = check()
    assert list(failed) == [subject]
    assert remedy in failed[subject]
    assert Call.objects.count() == provider.count <= 4


def test_a_missing_key_is_a_finding(item, cli, monkeypatch):
    making.version()
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    done = cli("judge", "check", "sonnet")
    assert done.code == 1
    assert "Failed   Key and model: ANTHROPIC_API_KEY is not set" in done.out
    assert "Nothing was sent" in done.out


def test_missing_usage_and_a_needed_repair_are_warnings(provider, server, item, check):
    making.version()
    provider.reply = lambda request: Says(server(request).text, extra={"usage": None})
    provider.script("garbage")
    results, failed = check()
    assert (results["usage"], results["reply"], failed) == ("warning", "warning", {})


def test_no_item_or_example_is_sent_and_no_sealed_item_is_measured(provider, team, check):
    dataset = factories.dataset(0, overlap=1)
    factories.add_items(dataset, 1, pictures=True, output=LONG)
    factories.label_next(dataset, team.ana, correct="yes")
    factories.add_items(dataset, 1, pictures=True, output=LONG * 5, kind=Split.Kind.SEALED)
    making.version(examples=[{"dataset": "photos", "item": "i0"}])
    assert check()[1] == {}
    assert "private" not in json.dumps([request.body for request in provider.requests])
    assert factories.png(0) not in [image for request in provider.requests for image in request.images]
    assert len(provider.requests[-1].images) == 2
    assert 2 * len(LONG) < len(provider.requests[-1].text) < 3 * len(LONG)


def test_each_member_that_asks_a_model_is_checked(provider, item, cli):
    making.version(), making.version("openai", key="local"), making.version("rules", key="rules")
    routes = [{"judge": "rules", "text_only": True}]
    making.version("routed", key="both", first="local", then="sonnet", routes=routes)
    found = cli("judge", "check", "both", "--json").data["findings"]
    assert [one["judge"] for one in found if one["subject"] == "image"] == ["local@1", "sonnet@1"]
    assert {(str(call.version), str(call.member)) for call in Call.objects.all()} == {
        ("both@1", "local@1"),
        ("both@1", "sonnet@1"),
    }


def test_a_judge_with_no_model_has_nothing_to_check(provider, item, cli, team, signed_in):
    version = making.version("rules", key="rules")
    done = cli("judge", "check", "rules")
    assert (done.code, done.out.strip()) == (0, "rules@1 asks no model, so there is nothing to check.")
    assert "Check this judge" not in signed_in(team.eve).get(f"/judges/{version.pk}").text


def test_without_a_dataset_the_long_prompt_is_skipped_and_the_rate_limit_holds(db, check, settings):
    settings.PROVIDER_RPM = {"": 60_000}
    factories.rubric()
    making.version()
    assert check()[0]["long_prompt"] == "skipped"
    assert Call.objects.filter(dataset=None).count() == 2
    assert Pace.objects.get().name == "endpoint:anthropic"


def test_the_button_shows_its_cost_and_pays_once(provider, team, signed_in, item):
    eve, page = signed_in(team.eve), f"/judges/{making.version().pk}"
    assert "A few calls, for about $0.0" in forms.text(eve.get(page))
    form = forms.find(eve, page, "Check this judge")
    assert "sonnet@1 passed for photos. It took 3 calls" in forms.text(form.submit())
    assert "has been checked since by eve" in forms.text(form.submit())
    assert provider.count == 3
    forms.submit(eve, page, "Check again")
    assert provider.count == 6


def test_a_check_under_way_is_not_paid_for_again_but_an_abandoned_one_is_no_obstacle(provider, item):
    version = making.version()
    Checkup.objects.create(version=version, lease_until=timezone.now() + timedelta(minutes=1))
    with pytest.raises(Refused, match="being checked now"):
        checkups.check(SYSTEM, version, item.dataset)
    assert provider.count == 0
    Checkup.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    assert checkups.check(SYSTEM, version, item.dataset).passed


def test_the_api_offers_and_checks(server, team, api, item):
    eve, path = api(team.eve), f"judges/{making.version().pk}/check"
    offer = eve.get(path).json()
    server.drops_images = True
    report = eve.post(path, {"shown": offer["state"]}).json()
    assert (offer["last"], report["passed"], report["dataset"]) == (None, False, "photos")
    assert report["cost"] < offer["estimate"]
    assert eve.post(path, {"shown": offer["state"]}).status_code == 409
    assert eve.get(path).json()["last"] == report


def test_a_check_for_a_restricted_dataset_is_not_shown_to_outsiders(team, api, item):
    version = making.version()
    checkups.check(SYSTEM, version, item.dataset)
    item.dataset.restricted = True
    item.dataset.save()
    assert api(team.eve).get(f"judges/{version.pk}/check").json()["last"] is None
    assert api(team.eve).post(f"judges/{version.pk}/check", {"dataset": "photos"}).status_code == 404


def test_an_earlier_revision_that_calls_no_tools_is_sent_to_the_newest(server, item, check):
    making.version("openai", tools=["zoom"], revision=1)
    server.calls_tools = False
    assert "Take the revision" in check()[1]["tools"]


def test_the_check_is_offered_until_the_version_is_checked(team, signed_in, item):
    version, eve, estimate = making.version(), signed_in(team.eve), "/datasets/photos/run-estimate?judge=sonnet@1"
    assert f'href="/judges/{version.pk}?dataset=photos">check that it works' in eve.get(estimate).text
    checkups.check(SYSTEM, version, item.dataset)
    assert "check that it works" not in eve.get(estimate).text
