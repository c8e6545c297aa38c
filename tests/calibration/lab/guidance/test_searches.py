"""A search from start to end, through the real SDK."""

import json
import re

import numpy as np
import pytest

from annotations.core.errors import Refused
from annotations.models import SYSTEM, Adjudication, Label, RubricVersion
from calibrant.datasets import deletion
from calibration.lab.guidance import course, parts, replay, steps
from calibration.metrics.ratings import Ratings
from calibration.models.searches import Search
from judging.models import Call, JudgeVersion
from judging.outcomes import counted_cost
from judging.versions import judges
from tests.calibration.lab.guidance import taught
from tests.fake_provider import Error, Says
from tests.judging import making
from tests.judging.runs.helpers import judged


def outputs(search, *names):
    return set(search.members.filter(part__in=names).values_list("item__output", flat=True))


def test_it_learns_the_rule_from_the_notes_and_measures_it_on_items_that_it_never_used(study, provider, cli):
    rubrics = RubricVersion.objects.count()
    done = study.improve()
    (row,), search = done.data["criteria"], Search.objects.get()
    assert (done.code, done.data["judge"], row["difference"]["n"], row["after"]["value"]) == (0, "sonnet@2", 30, 1)
    assert row["difference"]["value"] == pytest.approx(1 - row["before"]["value"]) and row["difference"]["low"] > 0
    assert done.data["spent"] == pytest.approx(counted_cost(Call.objects.all()))
    assert (Call.objects.count(), set(study.model.paid.values())) == (provider.count, {1})

    before, after = map(judges.settings_of, (study.version, search.saved_version))
    assert [name for name in after if after[name] != before[name]] == ["system_prompt"]
    assert (taught.RULE in after["system_prompt"], RubricVersion.objects.count()) == (True, rubrics)

    read = [set(re.findall(r"<output>\n(.*)\n", request.text)) for request in provider.requests]
    held_out = outputs(search, "held_out")
    assert [bool(texts & held_out) for texts in read] == [False] * (len(read) - 60) + [True] * 60
    drafted_from = [texts for texts, request in zip(read, provider.requests, strict=True) if taught.is_draft(request)]
    assert set().union(*drafted_from) <= outputs(search, "learning")
    assert not any("Sealed" in request.text for request in provider.requests)

    judged(study.dataset, search.saved_version)
    assert set(study.model.paid.values()) == {1}
    (later,) = cli("compare", "sonnet@1", "sonnet@2", "--dataset", "photos", "--json").data["criteria"]
    assert (later["difference"], later["left_out_as_studied"]) == (row["difference"], 30)


def test_stored_verdicts_are_free_and_an_adjudicators_reason_teaches_too(study, team):
    Label.objects.update(note="")
    definition = study.dataset.rubric_version.criteria[0].definition
    Adjudication.objects.bulk_create(
        Adjudication(item=item, definition=definition, person=team.lee, kind="value", level=0, reason=taught.RULE)
        for item in study.dataset.items.filter(output__contains="Brand")
    )
    judged(study.dataset, study.version)
    assert (study.improve().data["judge"], set(study.model.paid.values())) == ("sonnet@2", {1})


def test_what_it_was_tuned_on_follows_its_guidance_and_nothing_else(study):
    own = "Look at every word of the caption."
    making.version(key="mine", system_prompt=own)
    study.model.draft = lambda _: json.dumps({"guidance": f"{own} {taught.RULE}"})
    study.improve(judge="mine")
    left_out = {
        "later": making.version(key="mine", system_prompt="Brands are wrong."),
        "copy": making.version(key="copy", system_prompt=f"Be brief. {taught.RULE.upper()}"),
        "sibling": making.version(key="sibling", system_prompt=own),
        "stranger": making.version(key="stranger"),
    }
    assert [version.studied_items.count() for version in left_out.values()] == [30, 30, 0, 0]
    first = Search.objects.get()
    study.improve(judge="copy")
    assert outputs(Search.objects.latest("pk"), "held_out") == outputs(first, "held_out")


@pytest.mark.exhaustive
@pytest.mark.parametrize(("cap", "longest"), [(1.5, None), (1.5, 100)])
def test_the_cap_holds_though_every_reply_is_as_long_as_it_may_be(study, provider, monkeypatch, cap, longest):
    """The judge's own limit on a reply does not hold for a draft."""
    monkeypatch.setattr(replay, "PATIENCE", 2)
    making.version(key="long", max_tokens=longest)
    study.model.draft = lambda _: json.dumps({"guidance": f"Try {len(study.model.paid)}."})
    provider.reply = lambda request: Says(study.model(request), usage=(500, request.body["max_tokens"]))
    done = study.improve(judge="long", cap=cap)
    assert (done.code, done.data["judge"]) == (1, None)
    assert Search.objects.get().headroom > max(Call.objects.values_list("cost", flat=True))
    assert 0 < done.data["spent"] == pytest.approx(counted_cost(Call.objects.all())) and done.data["spent"] <= cap


@pytest.mark.parametrize(("model", "name"), [("gpt-5", "max_completion_tokens"), ("gpt-4o", "max_tokens")])
def test_every_request_names_a_limit_though_the_judge_has_none(study, provider, model, name, tmp_path, monkeypatch):
    (tmp_path / "prices.yaml").write_text(f"date: 2026-01-01\nmodels:\n  {model}: {{input: 1, output: 10}}")
    monkeypatch.setenv("CALIBRANT_PRICES", str(tmp_path / "prices.yaml"))
    making.version(key="open", provider="openai", model=model)
    provider.reply = lambda request: Error(401) if taught.is_draft(request) else study.model(request)
    study.improve(judge="open")
    assert any(map(taught.is_draft, provider.requests))
    assert {request.body.get(name) for request in provider.requests} == {16_000}


@pytest.mark.exhaustive
def test_held_out_items_that_cost_more_than_was_kept_for_them_pause_it_until_the_cap_is_raised(study, provider):
    def reply(request):
        dear = len(study.model.paid) > 60
        return Says(study.model(request), usage=(500, 16_000 if dear else 100))

    provider.reply = reply
    paused = study.improve(cap=1.5).data
    assert (paused["status"], paused["spent"] <= 1.5, "Raise the cap" in paused["message"]) == ("paused", True, True)
    assert paused["criteria"][0]["difference"]["value"] is None
    assert study.improve(cap=0.5).code == 2
    done = study.improve(cap=50).data
    assert (done["search"], done["judge"], set(study.model.paid.values())) == (paused["search"], "sonnet@2", {1})


@pytest.mark.parametrize(
    ("settings", "cap", "says"),
    [({}, 0.05, "too low"), ({}, "nan", "cap"), ({"model": "claude-unheard-of"}, 5, "unpriced")],
)
def test_a_search_that_could_not_keep_to_its_cap_is_refused(study, provider, settings, cap, says):
    making.version(key="other", **settings)
    refused = study.improve(judge="other", cap=cap)
    assert (refused.code, says in refused.err, provider.count, Search.objects.count()) == (2, True, 0, 0)


@pytest.mark.parametrize(("broken", "says"), [("draft", "no draft that could be used"), ("all", "no usable answer")])
def test_replies_that_cannot_be_read_make_no_version(study, provider, monkeypatch, broken, says):
    monkeypatch.setattr(replay, "PATIENCE", 1)
    provider.reply = lambda request: "garbage" if broken == "all" or taught.is_draft(request) else study.model(request)
    done = study.improve()
    assert (done.code, done.data["status"], says in done.data["message"]) == (1, "finished", True)
    assert (JudgeVersion.objects.count(), Call.objects.count()) == (1, provider.count)


@pytest.mark.exhaustive
def test_a_bad_key_pauses_it_and_it_goes_on_from_there(study, provider):
    provider.reply = lambda request: Error(401) if taught.is_draft(request) else study.model(request)
    assert study.improve().data["status"] == "paused"
    provider.reply = study.model
    assert (study.improve().data["judge"], set(study.model.paid.values())) == ("sonnet@2", {1})


def test_the_drafter_is_sent_nothing_that_is_kept_from_the_judge(study, provider):
    study.dataset.items.update(context="Write to ana@example.org", source_text="Not for the judge")
    making.version(key="masked", redact=["email"])
    assert study.improve("--drafter", "sonnet", judge="masked").data["judge"] == "masked@2"
    assert not any(re.search("ana@example|Not for the judge", request.text) for request in provider.requests)


def test_by_the_api_it_starts_once_and_sends_nothing_after_a_cancel(study, provider):
    plan = study.eve.get("datasets/photos/search-estimate", {"judge": "sonnet"}).json()
    sent = {"judge": "sonnet", "cap": plan["usual_cap"], "shown": plan["state"]}
    started = study.eve.post("datasets/photos/searches", sent).json()
    assert (started["items"], study.eve.post("datasets/photos/searches", sent).status_code) == (plan["items"], 409)
    search, address = Search.objects.get(), f"searches/{started['search']}"
    for _ in range(2):
        course.work(search.pk)
    assert steps.unfinished(search).exists()
    paid = provider.count
    assert study.eve.post(address, {"action": "cancel"}).json()["status"] == "cancelled"
    course.work(search.pk)
    assert (provider.count, study.eve.post(address, {"action": "resume"}).status_code) == (paid, 409)
    assert [one["judge"] for one in study.eve.get("datasets/photos/searches").json()["searches"]] == [None]


@pytest.mark.exhaustive
def test_the_least_cap_is_enough_for_a_draft_that_works(study, provider):
    provider.reply = lambda request: Says(study.model(request), usage=(len(request.system + request.text) // 4, 100))
    least = study.eve.get("datasets/photos/search-estimate", {"judge": "sonnet"}).json()["least_cap"]
    assert study.improve(cap=least).data["judge"] == "sonnet@2"


@pytest.mark.exhaustive
def test_its_dataset_can_be_deleted_once_it_has_stopped(study):
    search = study.eve.post("datasets/photos/searches", {"judge": "sonnet", "cap": 5}).json()["search"]
    with pytest.raises(Refused, match="search"):
        deletion.delete(SYSTEM, study.dataset, "photos")
    course.finish_here(Search.objects.get())
    deletion.delete(SYSTEM, study.dataset, "photos")
    assert (course.work(search), Search.objects.count(), Call.objects.count()) == (False, 0, 0)


def test_a_gain_on_one_criterion_does_not_excuse_a_loss_on_another():
    poor, good = (Ratings.of_table([[40, 0], [0, 40]], "binary") for _ in range(2))
    poor.judge[::2] ^= 1
    assert course.compare({"a": (poor, good), "b": (good, good)}, 1)[1]
    assert not course.compare({"a": (poor, good), "b": (good, poor)}, 1)[1]


@pytest.mark.exhaustive
def test_five_criteria_that_differ_by_chance_alone_seldom_show_a_gain():
    dice, gold = np.random.default_rng(0), np.arange(60) % 2

    def noisy():
        return Ratings(gold, gold ^ (dice.random(60) < 0.25), np.arange(60), 2, "binary")

    assert sum(course.compare({key: (noisy(), noisy()) for key in "abcde"}, 1)[1] for _ in range(30)) <= 3


@pytest.mark.exhaustive
def test_a_draft_that_wins_only_where_it_was_tuned_makes_no_version(study, provider):
    """`benchmarks/guidance.py` counts false gains over many seeds."""
    held_out = parts.plan(study.dataset, study.version, study.version).items["held_out"]
    unseen = set(study.dataset.items.filter(pk__in=held_out).values_list("output", flat=True))
    provider.reply = model = taught.Guessing(0)
    guess = model.value
    model.value = lambda r: taught.truth(r.output) if "Try " in r.system and r.output not in unseen else guess(r)
    done = study.improve()
    assert (done.code, done.data["judge"], done.data["criteria"][0]["difference"]["n"]) == (1, None, 30)
    assert JudgeVersion.objects.count() == 1
