import json
import threading

import pytest
from django.db import connection

from annotations.core.errors import BadInput, Refused
from annotations.datasets import dataset_settings
from annotations.labelling import adjudication, queue
from annotations.models import SYSTEM, AuditEvent, Split
from calibration import policy
from calibration.gate import attempts, readiness
from calibration.models import Attempt
from calibration.tasks.gate import conclude_attempts
from judging.runs import run_worker
from tests import factories
from tests.calibration.gate import helpers
from tests.fake_provider import Error
from tests.judging import making


def ask(cli, *arguments):
    done = cli("gate", *arguments, "--dataset", "photos", "--json")
    return done.code, done.data["result"], done.data["attempts_left"]


def truthful(request):
    return request.verdict(correct="yes" if int(request.output.split()[-1]) % 2 else "no")


def test_it_says_what_it_needs_from_the_first_import_on(team, cli, api, signed_in):
    dataset = factories.dataset(120, sealed_share=1.0)
    items = helpers.sealed(dataset)
    assert readiness.check(dataset).sentence == "The gate needs 100 more sealed items."
    helpers.label(dataset, items[:36])
    helpers.label(dataset, items[36:42], values=["yes"], people=["one"])
    helpers.label(dataset, items[36:40], values=["no"], people=["two"])
    wanted = "58 more sealed items; 2 half-labelled sealed items to finish; 4 disputes to settle"
    assert wanted in cli("gate", "--check", "--dataset", "photos").out
    assert wanted in api(team.eve).get("datasets/photos/gate").json()["message"]
    assert all(wanted in signed_in(team.eve).get(f"/datasets/photos/{page}").text for page in ("gate", "overview"))
    assert ask(cli, "--check") == (3, "insufficient_data", 3)


def test_too_little_data_runs_no_judge_and_spends_nothing(provider, team, cli, signed_in):
    dataset, _ = helpers.ready(99)
    making.version()
    assert ask(cli, "sonnet") == (3, "insufficient_data", 3)
    assert "No attempt was spent" in signed_in(team.eve).post("/datasets/photos/gate", {"judge": "sonnet"}).text
    assert (provider.count, Attempt.objects.count(), dataset.split(Split.Kind.SEALED).frozen_at) == (0, 0, None)


def test_too_few_images_or_too_few_of_the_rarer_class(db):
    dataset = factories.dataset(100, sealed_share=1.0)
    helpers.label(dataset, helpers.sealed(dataset), values=["no"] + ["yes"] * 11)
    assert readiness.check(dataset).as_json()["counts"] == {"minority": 1}
    dataset.items.update(picture="0" * 32)
    assert readiness.check(dataset).as_json()["counts"] == {"images": 49}


def test_one_dispute_blocks_it_and_unlabelled_items_are_counted(team, cli):
    dataset, gold = helpers.ready()
    disputed, *_ = factories.add_items(dataset, 4)
    for person, value in [("one", "yes"), ("two", "no")]:
        factories.add_labels(dataset, person, {disputed: value})
    factories.add_verdicts(dataset, "j", gold)
    assert ask(cli, "j") == (3, "insufficient_data", 3)
    adjudication.rule(team.lee, disputed, dataset.rubric_version.criteria[0].definition, value="yes")
    assert "verdicts of j@1 on 1 more sealed item" in cli("gate", "j", "--dataset", "photos").out
    factories.add_verdicts(dataset, "j", {disputed: "yes"})
    assert ask(cli, "j") == (0, "passed", 2)
    card = cli("card", "j", "--dataset", "photos", "--json").data
    assert (card["criteria"][0]["items"], card["criteria"][0]["gold"]["adjudicated"]) == (101, 1)
    assert "It left out 3 sealed items that no one had labelled." in card["cautions"]


def test_three_attempts_are_shared_and_a_repeat_is_free(cli):
    dataset, gold = helpers.ready()
    for name, errors in [("a", 30), ("b", 0), ("c", 2), ("d", 0)]:
        factories.add_verdicts(dataset, name, helpers.flipped(gold, errors))
    assert ask(cli, "--check") == (0, "ready", 3)
    assert [ask(cli, name) for name in "aab"] == [(1, "not_passed", 2), (1, "not_passed", 2), (0, "passed", 1)]
    assert [ask(cli, name) for name in "cdb"] == [(0, "passed", 0), (3, "no_attempts_left", 0), (0, "passed", 0)]
    assert [attempt.terms["after_disclosure"] for attempt in dataset.attempts.order_by("pk")] == [False, False, True]
    assert "outside the guarantee" in json.dumps(cli("card", "c", "--dataset", "photos", "--json").data["cautions"])
    actions = AuditEvent.objects.filter(action__startswith="gate.").order_by("pk").values_list("action", flat=True)
    assert list(actions[:4]) == ["gate.requested", "gate.not_passed", "gate.requested", "gate.passed"]


def test_a_failed_attempt_shows_nothing_until_the_split_is_retired(team, cli, api, signed_in):
    dataset, gold = helpers.ready()
    factories.add_verdicts(dataset, "j", helpers.flipped(gold, 17))
    pk = api(team.eve).post("datasets/photos/gate", {"judge": "j"}).json()["attempt"]
    page, client = signed_in(team.lee), api(team.lee)
    routes = [f"attempts/{pk}", "datasets/photos/gate?judge=j", "datasets/photos/confusion?judge=j&show=all"]
    shown = [client.get(route).text for route in routes] + [page.get(f"/{route}").text for route in [*routes, "audit"]]
    shown += [cli("gate", "j", "--dataset", "photos", *flag).out for flag in ([], ["--json"], ["--check"])]
    assert not [text for text in shown if "0.66" in text or "Output " in text]
    assert "criteria" not in client.get(routes[0]).json()
    downloads = [page.get(f"/attempts/{pk}/card.{kind}") for kind in ("html", "json")]
    assert [response.status_code for response in [*downloads, client.get(f"attempts/{pk}/card")]] == [409] * 3
    assert cli("card", "j", "--dataset", "photos", "--json").code == 1

    assert client.post("datasets/photos/retire", {"reason": "The rubric moved on."}).json()["opened"] == 100
    opened = page.get(f"/attempts/{pk}").text
    assert "0.660" in opened and "Not met" in opened and 'value="approve"' not in opened


def test_garbage_replies_count_as_wrong(provider, cli):
    helpers.ready(), making.version()
    provider.reply = lambda request: "garbage" if request.output.endswith("7") else truthful(request)
    assert ask(cli, "sonnet") == (0, "passed", 2)
    (found,) = cli("card", "sonnet", "--dataset", "photos", "--json").data["criteria"]
    assert (found["items"], found["answered"], found["table"]) == (100, 90, [[50, 0], [10, 40]])


def test_an_outage_makes_it_wait_and_fails_no_item(provider, team, cli, signed_in):
    dataset, _ = helpers.ready()
    making.version()
    provider.reply = lambda request: truthful(request) if provider.count <= 30 else Error(401, "the key is revoked")
    assert ask(cli, "sonnet") == (3, "waiting", 2)
    attempt, client = dataset.attempts.get(), signed_in(team.eve)
    assert "The provider answered 401." in client.get(f"/attempts/{attempt.pk}").text
    with pytest.raises(Refused, match="under way"):
        attempts.retire(SYSTEM, dataset, "Too soon.")

    provider.reply = truthful
    client.post(f"/attempts/{attempt.pk}", {"action": "resume"})
    run_worker.finish_here(dataset.attempts.get().run)
    conclude_attempts()
    assert (dataset.attempts.get().state, provider.count) == ("passed", 101)


def test_the_first_attempt_freezes_the_labels_and_cancelling_gives_it_back(provider, team, cli, api):
    dataset, _ = helpers.ready()
    factories.add_items(dataset, 1)
    making.version()
    client = api(team.eve)
    outlook = client.get("datasets/photos/gate?judge=sonnet").json()
    assert outlook["cost"]["to_judge"] == 100 and outlook["cost"]["estimate"] > 0
    waiting = client.post("datasets/photos/gate", {"judge": "sonnet", "cap": 5}).json()
    assert (waiting["result"], waiting["progress"]["cap"], waiting["progress"]["failed"]) == ("waiting", 5, None)
    assert not queue.take(dataset, team.ana) and policy.is_locked(dataset)

    cancelled = client.post(f"attempts/{waiting['attempt']}/cancel").json()
    assert (cancelled["result"], cancelled["attempts_left"], policy.is_locked(dataset)) == ("cancelled", 3, False)
    provider.reply = truthful
    assert ask(cli, "sonnet") == (0, "passed", 2)
    assert cli("gate", "sonnet", "--cancel", "--dataset", "photos").code == 1


def test_every_gated_criterion_must_pass(cli):
    dataset, gold = helpers.ready(version=factories.rubric(factories.CORRECT, factories.QUALITY))
    scores = helpers.label(dataset, list(gold), "quality", [1, 2, 3, 4])
    factories.add_verdicts(dataset, "j", gold)
    factories.add_verdicts(dataset, "j", {item: score + 1 for item, score in scores.items()}, "quality")
    assert ask(cli, "j") == (1, "not_passed", 2)


def test_a_redefined_criterion_is_labelled_afresh_and_attempts_stay_spent(team, cli):
    dataset, gold = helpers.ready()
    helpers.make_live(dataset, factories.add_verdicts(dataset, "old", {}), team.lee)
    factories.add_verdicts(dataset, "older", gold)
    dataset_settings.pin(SYSTEM, dataset, factories.rubric(factories.CORRECT | {"definition": 2}))
    assert ask(cli, "--check") == (3, "insufficient_data", 2)
    factories.add_verdicts(dataset, "new", helpers.label(dataset, list(gold)))
    assert "defines correct as the dataset's rubric does" in cli("gate", "older", "--dataset", "photos").out
    assert ask(cli, "new") == (0, "passed", 1)
    assert "since redefined" in cli("card", "--dataset", "photos", "--json").data["cautions"][0]


def test_retiring_opens_labelled_pictures_and_seals_the_rest(team, cli, signed_in):
    dataset, gold = helpers.ready()
    factories.add_items(dataset, 7)
    attempts.request(SYSTEM, dataset, factories.add_verdicts(dataset, "j", gold))
    with pytest.raises(BadInput, match="2 attempts left"):
        attempts.retire(team.lee, dataset)
    assert cli("retire", "--dataset", "photos", "--as", "eve", "--reason", "Mine.").code == 1
    done = signed_in(team.lee).post("/datasets/photos/retire", {"reason": "New traffic."}, follow=True)
    assert "Items moved to development: 100. Sealed anew: 7." in done.text
    assert (ask(cli, "--check"), policy.is_locked(dataset)) == ((3, "insufficient_data", 3), False)
    assert cli("report", "--dataset", "photos", "--json").data["judges"][0]["items"] == 100
    assert "nothing to open" in cli("retire", "--dataset", "photos", "--reason", "Again.").err


def test_the_forecast_spends_nothing_and_names_the_size_for_80_percent(team, cli, signed_in):
    dataset, _ = helpers.ready()
    gold = helpers.label(dataset, factories.add_items(dataset, 300, kind=Split.Kind.DEVELOPMENT))
    for name, errors in [("fair", 33), ("poor", 70), ("perfect", 0)]:
        factories.add_verdicts(dataset, name, helpers.flipped(gold, errors))
    factories.add_verdicts(dataset, "new", {})
    fair, poor, perfect, new = (
        cli("gate", name, "--check", "--dataset", "photos", "--json").data["forecast"]
        for name in ("fair", "poor", "perfect", "new")
    )
    assert poor["chance"]["value"] < 0.05 < fair["chance"]["value"] < 0.8 < perfect["chance"]["value"]
    assert (poor["items_for_80_percent"], perfect["items_for_80_percent"]) == (None, 100)
    assert 100 < fair["items_for_80_percent"] < 400 and "optimistic" in fair["message"]
    assert new["chance"]["value"] is None and "it has 0" in new["chance"]["reason"]
    assert '"perfect@1" selected' in signed_in(team.eve).get("/datasets/photos/gate").text
    assert not Attempt.objects.exists()


def test_six_requests_at_once_spend_three_attempts(transactional_db):
    dataset, gold = helpers.ready()
    versions = [factories.add_verdicts(dataset, name, gold) for name in "abcde"]
    results = []

    def request(version):
        results.append((version, attempts.request(SYSTEM, type(dataset).objects.get(), version).result))
        connection.close()

    threads = [threading.Thread(target=request, args=[version]) for version in [versions[0], *versions]]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert sorted(dict(results).values()) == ["no_attempts_left"] * 2 + ["passed"] * 3
    assert AuditEvent.objects.filter(action="gate.passed").count() == 3
