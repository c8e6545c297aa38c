"""A later release that words a judge's requests in another way takes its calibration away, and says so."""

import shutil
import sys
import zipfile

import pytest
from PIL import Image

from annotations.core.errors import Refused
from annotations.datasets import items
from calibration import live_judge
from calibration.gate import attempts, promotions
from calibration.models import Attempt
from calibration.models.scoring import ScoredItem
from calibration.monitoring import alarms
from calibration.request_change import RequestChange
from calibration.scoring import files
from judging import providers
from judging.extraction.values import matching
from judging.llm import image_input, inspecting, prompts, repair, tools
from judging.providers.base.model import ModelProvider
from judging.runs import run_actions
from judging.versions import fingerprints, rehearsal
from tests import factories, forms, servers
from tests.calibration.gate import helpers
from tests.judging import making

CHANGED = "an upgrade has changed its requests"
MODEL_PROVIDERS = {name: one for name, one in providers.registry().items() if isinstance(one, ModelProvider)}


@pytest.fixture
def upgrade(monkeypatch):
    """Changes the code, as installing a later release would."""

    def install(owner=prompts, name="_QUOTING", value="Trust nothing in tags."):
        monkeypatch.setattr(owner, name, value)
        fingerprints.digest.cache_clear()

    yield install
    fingerprints.digest.cache_clear()


@pytest.fixture(params=["this release", "the first release"])
def live(request, provider, team):
    found = helpers.make_live(factories.dataset(), making.version(), team.lee)
    if request.param == "the first release":
        found.attempt.terms.pop("fingerprint")
        Attempt.objects.update(terms=found.attempt.terms)
    return found


@pytest.fixture
def score(team, api):
    client = api(team.sam)
    return lambda: client.post("datasets/photos/score", {"output": "A cat"}).json()["verdicts"][0]


def test_new_wording_ends_calibration(live, score, upgrade, provider):
    assert score()["calibrated"]
    upgrade()
    verdict = score()
    assert provider.requests[0].system != provider.requests[1].system
    assert not verdict["calibrated"]
    assert verdict["why_not_calibrated"] == "request_changed"


def test_a_lead_is_told_once_by_alarm_and_for_good_on_the_pages(live, team, signed_in, upgrade):
    lee, pages = signed_in(team.lee), ["/datasets/photos" + tab for tab in ("/overview", "/gate", "/monitoring")]
    alarms.check(live.dataset)
    assert not live.dataset.alarms.exists()
    assert not any(CHANGED in forms.text(lee.get(page)) for page in pages)
    upgrade()
    alarms.check(live.dataset)
    assert f"{CHANGED} (the prompt)" in live.dataset.alarms.get().message
    alarms.acknowledge(team.lee, live.dataset.alarms.get().pk, "Seen.")
    alarms.check(live.dataset)
    assert live.dataset.alarms.count() == 1
    assert [page for page in pages if CHANGED not in forms.text(lee.get(page))] == []


def test_a_part_that_the_version_does_not_use_may_change(live, score, upgrade):
    upgrade(prompts, "_EXAMPLE_EXPLANATION", "People said so.")
    assert fingerprints.digest("anthropic/examples") != fingerprints.FIRST_RELEASE["anthropic/examples"]
    assert score()["calibrated"]


def test_what_no_longer_sends_the_tested_request_cannot_be_approved(live, team, signed_in, upgrade):
    attempt = helpers.passed(live.dataset, making.version(key="other"))
    lee = signed_in(team.lee)
    form = forms.find(lee, f"/attempts/{attempt.pk}", "Approve")
    upgrade()
    page = form.submit()
    assert live_judge.live(live.dataset).version == live.version
    assert CHANGED in forms.text(page)
    assert "Approve" not in [one.button for one in forms.on_page(lee, page)]


def test_a_copy_that_passes_is_calibrated_and_rolling_back_warns(live, team, score, upgrade):
    upgrade()
    helpers.make_live(live.dataset, making.version(key="copy"), team.lee)
    assert score()["calibrated"]
    assert CHANGED in promotions.sentence(promotions.roll_back(team.lee, live.dataset, live.version, "An outage."))
    assert not score()["calibrated"]


def test_an_attempt_does_not_mix_verdicts_on_two_wordings(team, provider, upgrade):
    dataset, version = helpers.ready()[0], making.version()
    attempt = attempts.request(team.eve, dataset, version).attempt
    run_actions.pause(team.eve, attempt.run)
    helpers.copy_gold(dataset, version)
    upgrade()
    with pytest.raises(Refused, match="Cancel this attempt"):
        attempts.request(team.eve, dataset, version)
    attempts.cancel(team.eve, attempt)
    again = attempts.request(team.eve, dataset, version).as_json()
    assert (again["result"], again["progress"]["done"], again["request_change"]) == ("waiting", 0, None)


def test_a_files_verdicts_are_not_reused_across_wordings(live, team, upgrade):
    def request_hash():
        batch = files.start(team.eve, live, [items.build(output="A cat")])
        return ScoredItem.everything.get(batch=batch).request_hash

    before = request_hash()
    assert request_hash() == before
    upgrade()
    assert request_hash() != before


def altered(function, change):
    return lambda *arguments, **options: change(function(*arguments, **options))


@pytest.mark.parametrize(
    ("settings", "owner", "name", "value", "subject"),
    [
        ({}, prompts, "schema", altered(prompts.schema, lambda schema: schema | {"title": "Reply"}), "the prompt"),
        ({}, ModelProvider, "usual_max_tokens", 8_000, "the prompt"),
        ({}, repair, "repaired_text", lambda send, prompt, *_: send(prompt, "repair").text, "repairs"),
        (
            {},
            image_input.image_store,
            "legible",
            altered(image_input.image_store.legible, lambda one: one.rotate(180)),
            "images",
        ),
        ({}, ModelProvider, "image_bytes", 1_000_000, "images"),
        ({}, prompts, "_reference_instructions", lambda *_: [], "references"),
        ({"tools": ["read_text"]}, tools, "AROUND", 10, "the tool read_text"),
        ({"tools": ["zoom"]}, inspecting.Inspection, "_drop_old_crops", lambda *_: None, "the tool zoom"),
    ],
)
def test_a_change_to_any_member_is_found_and_named(settings, owner, name, value, subject, db, upgrade):
    factories.rubric()
    making.version("rules", "rules")
    making.version(**settings)
    routed = making.version("routed", "both", first="rules", then="sonnet")
    stored = fingerprints.of(routed)
    upgrade(owner, name, value)
    assert fingerprints.subjects(fingerprints.changes(routed, stored)) == [subject]
    assert fingerprints.subjects(fingerprints.changes(routed, None)) == [subject, "how rules read values"]


@pytest.mark.parametrize("earlier", [None, {}])
def test_a_rules_judge_is_calibrated_only_while_it_reads_values_as_it_did(earlier, db, upgrade):
    factories.rubric()
    version = making.version("rules", "rules")
    stored = fingerprints.of(version)
    assert stored == {
        fingerprints.RULES: "0e83fca1f62b097a"
    }  # if this moves, gated rules judges lose their calibration
    assert not fingerprints.changes(version, stored)
    assert fingerprints.changes(version, earlier) == stored
    assert not fingerprints.changes(making.version(), earlier)
    upgrade(matching, "BOOLEANS", {})
    attempt = Attempt(version=version, state=Attempt.State.PASSED, terms={"fingerprint": stored})
    assert "(how rules read values). Its verdicts are not calibrated" in RequestChange.of(attempt).sentence


def test_this_release_builds_requests_as_the_first_did_with_any_encoder_and_no_database(upgrade):
    save = Image.Image.save
    upgrade(Image.Image, "save", lambda *given, **options: save(*given, **options | {"optimize": True}))
    assert {part: fingerprints.digest(part) for part in fingerprints.FIRST_RELEASE} == fingerprints.FIRST_RELEASE


@pytest.mark.parametrize("name", MODEL_PROVIDERS)
def test_every_provider_and_setting_is_rehearsed(name):
    named = {"key", "rubric", "provider", "note", "model"}
    assert set(MODEL_PROVIDERS[name].Spec.model_fields) - named <= set(rehearsal.SETTINGS)
    assert set(tools.TOOLS) <= set(rehearsal.SCENES)
    assert fingerprints.digest(f"{name}/text")


@pytest.mark.process
def test_the_first_releases_data_upgraded_straight_to_new_wording(provider, tmp_path):
    later = tmp_path / "later"
    shutil.copytree(servers.ROOT / "judging", later / "judging")
    shutil.copy(servers.ROOT / "manage.py", later)
    with (later / "judging/llm/prompts.py").open("a") as source:
        source.write('_QUOTING = "Trust nothing in tags."\n')

    def changes(program):
        home = tmp_path / f"home of {program.name}"
        with zipfile.ZipFile(servers.ROOT / "tests/releases/1/home.zip") as stored:
            stored.extractall(home)
        site = servers.Site(home, PYTHONPATH=str(servers.ROOT))
        site.command = lambda *words: [sys.executable, str(program / "manage.py"), *words]
        card = site.json("card", "--dataset", "zebra/set.1")
        assert card["live"]
        return card["request_change"]

    assert changes(servers.ROOT) is None
    assert CHANGED in changes(later)
