"""What a shadow judge scores, and what it leaves alone."""

from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.core.locking import writing
from annotations.models import SYSTEM
from calibration import shadow_judge
from calibration.models.scoring import DailySpending, ScoredItem
from calibration.models.shadow import ShadowScore, ShadowVerdict
from calibration.scoring import retention, score_batches
from calibration.scoring.shadow import backlog, spells
from calibration.tasks.monitoring import watch_live_judges
from judging.capacity import limits, places
from judging.models import Call
from tests import factories
from tests.calibration.gate.helpers import make_live
from tests.calibration.lab import test_fitting as fits
from tests.calibration.monitoring import traffic
from tests.calibration.scoring.shadow.helpers import catch_up, faults, start
from tests.judging import making
from tests.judging.providers.custom.own_judge import Raw, says

ASK = "?shadow=true"
YES = {"correct": {"value": "yes"}}


def batch(client, items, query=""):
    pk = client.post(f"datasets/photos/score-batches{query}", {"items": items}).json()["id"]
    while score_batches.work(pk):
        pass
    return client.get(f"score-batches/{pk}").json()["results"]


def values():
    return [one.definition.value(one.level) for one in ShadowVerdict.objects.order_by("scored")]


def test_it_follows_single_items_and_batches_and_the_live_answer_is_the_same(live, team, score, server, api):
    before = score("A cat").json()
    start(team.lee, live.dataset)
    assert score("A cat").json() == before
    batch(api(team.sam), [{"output": text, "reference": text} for text in ("B!", "C")])
    assert server.requests == []
    catch_up(), catch_up()
    assert (values(), len(server.requests)) == (["no", "yes", "no"], 3)
    assert DailySpending.objects.get().cost == 0


def test_asked_for_by_name_it_is_never_calibrated_and_never_a_pass(dataset, team, score, api, read, cli, tmp_path):
    assert score(query=ASK).json()["code"] == "no_shadow_judge"
    start(team.lee, dataset)
    refused = score()
    assert (refused.status_code, refused.json()["code"]) == (409, "no_live_judge") and ASK in refused.json()["error"]
    for told in (score(query=ASK).json(), *batch(api(team.sam), [{"output": "B!"}], ASK)):
        [said] = told["verdicts"]
        assert (told["judge"], said["value"], said["passed"], said["calibrated"]) == ("mine@1", "yes", None, False)
    (file := tmp_path / "items.jsonl").write_text('{"output": "A!"}')
    assert cli("score", file, "--dataset", "photos", "--json").data["code"] == "no_live_judge"
    traffic.label(dataset, ScoredItem.objects.all(), "no")
    assert [read(f"traffic?show={show}")["count"] for show in ("all", "passed", "not_passed")] == [2, 0, 0]
    assert (read("shadow")["spent_today"], DailySpending.objects.get().cost) == (0.02, 0)


def test_a_key_never_gives_the_other_judges_answer(live, team, score, server):
    start(team.lee, live.dataset)
    assert score(query=ASK, key="k").json() == score(query=ASK, key="k").json()
    assert (score(key="k").json()["code"], len(server.requests)) == ("key_reused", 1)


def test_its_cap_holds_across_spells_and_never_stops_the_live_judge(live, team, score, read):
    start(team.lee, live.dataset, daily_cap=0.035)
    assert {score(f"Output {number}").status_code for number in range(5)} == {200}
    catch_up()
    assert faults() == ["", "", "", "spending_cap", "spending_cap"] and "cap" in read("shadow")["warning"]
    assert (score(query=ASK).status_code, score().status_code) == (429, 200)
    spells.stop(team.lee, live.dataset, spells.ShadowEnd())
    start(team.lee, live.dataset, daily_cap=0.03)
    assert score(query=ASK).status_code == 429
    live.dataset.shadows.update(spent_on=timezone.localdate() - timedelta(days=1))
    assert (score(query=ASK).status_code, read("shadow")["spent_today"]) == (200, 0.01)


def test_items_in_flight_count_against_the_cap(live, team, score):
    start(team.lee, live.dataset, daily_cap=0.02)
    score(), catch_up(), score("B"), score("C")
    ShadowScore.objects.filter(scored__content__output="B").update(lease_until=timezone.now() + timedelta(hours=1))
    catch_up()
    assert faults() == [""]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [(says("maybe"), "off_scale"), (Raw(b"", 401), "setup"), (says(revision="v2"), "revision_changed")],
)
def test_a_bad_reply_is_never_a_verdict_or_an_alarm(live, team, score, server, reply, fault):
    start(team.lee, live.dataset)
    server.reply = reply
    score(), catch_up(), score("B", ASK), watch_live_judges()
    assert (faults(), values(), live.dataset.alarms.count()) == ([fault] * 2, [], 0)


def test_a_dead_workers_item_is_put_back(live, team, score, monkeypatch):
    start(team.lee, live.dataset)
    score()
    ShadowScore.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    monkeypatch.setattr(backlog.current_app, "send_task", lambda _, ids: backlog.work(*ids))
    backlog.tend()
    assert values() == ["yes"]


def test_on_the_live_judges_endpoint_it_takes_only_what_is_spare(dataset, team, score, settings, read, server):
    make_live(dataset, making.version("custom", "first", endpoint="mine"), team.lee)
    start(team.lee, dataset)
    dataset.shadows.update(item_cost=0.01)
    demand, settings.PROVIDER_CONCURRENCY = backlog.demand(dataset, shadow_judge.current(dataset)), {"": 8}
    assert places.room(demand) == 2
    with places.Ticket() as worker, places.Ticket() as callers, writing():
        assert worker.join_for(demand) and worker.may_stay(demand)
        assert places.room(places.Demand("scoring:1", demand.endpoints, 8)) == 7
        for _ in range(6):
            callers.join(demand.endpoints)
        assert (places.room(demand), worker.may_stay(demand)) == (0, True)
        callers.join(demand.endpoints)
        assert callers.wait(0) and not worker.may_stay(demand)
        places.Place.objects.all().delete()
    settings.PROVIDER_CONCURRENCY = {"": 1}
    score(), catch_up()
    assert (faults(), len(server.requests)) == (["busy"], 1) and "one item at a time" in read("shadow")["warning"]


def test_it_books_no_turn_ahead_under_a_shared_rate_limit(dataset, team, score, settings, server):
    make_live(dataset, making.version("custom", "first", endpoint="mine"), team.lee)
    start(team.lee, dataset)
    settings.PROVIDER_RPM, settings.ITEM_SECONDS = {"": 6}, 1
    score(), catch_up()
    [endpoint] = backlog.demand(dataset, shadow_judge.current(dataset)).endpoints
    assert (faults(), len(server.requests)) == (["busy"], 1) and limits.turn_with(endpoint, 0) <= 10


def test_brought_verdicts_go_to_a_recorded_shadow_and_never_cost_the_live_answer(live, team, score):
    start(team.lee, live.dataset, factories.add_verdicts(live.dataset, "theirs", {}))
    sent = [YES, None, {"correct": {"value": "maybe"}}, {"correct": {"error": "Down."}}, {"tone": {"value": 1}}]
    assert {score(verdicts=one).json()["judge"] for one in sent} == {"rules@1"}
    catch_up()
    assert (faults(), values()) == (["", "not_brought", "off_scale", "judge_error", "not_brought"], ["yes"])
    assert [score(query=ASK, verdicts=one).status_code for one in sent[:3]] == [200, 400, 400]
    spells.stop(team.lee, live.dataset, spells.ShadowEnd())
    assert score(verdicts=YES).status_code == 200


def test_a_recorded_live_judges_verdicts_are_not_anothers(dataset, team, score):
    make_live(dataset, factories.add_verdicts(dataset, "first", {}), team.lee)
    start(team.lee, dataset, factories.add_verdicts(dataset, "second", {}))
    score(verdicts=YES), start(team.lee, dataset), score(verdicts=YES), catch_up()
    assert faults() == ["not_brought", ""]


def test_a_fitted_judge_gives_levels_and_is_not_measured_on_what_it_was_fitted_to(team, api):
    made = fits.world()
    traffic.configure(made.dataset, audit_share=1)
    fits.raw(made, "similarity", 0.1), fits.fit(made, "similarity")
    start(team.lee, made.dataset, "fitted")
    for output, raw in (("New", 60), ("Newer", 100), ("Output 0", 60)):
        item = {"instruction": "Describe it.", "output": output, "verdicts": {"quality": {"raw_score": raw}}}
        api(team.sam).post(f"datasets/photos/score{ASK}", item)
    for person in ("one", "two"):
        factories.add_labels(made.dataset, person, {one.audit_item: 1 for one in ScoredItem.objects.all()}, "quality")
    [row] = api(team.eve).get("datasets/photos/monitoring").json()["criteria"]
    assert (values(), row["audited"], row["set_aside"]) == ([1, 5, 1], 2, 1)


def test_a_pair_is_asked_in_both_orders(team, api, provider):
    dataset = factories.dataset(
        version=factories.rubric({"key": "better", "question": "Which?", "scale": "preference"})
    )
    start(team.lee, dataset, making.version())
    told = api(team.sam).post(f"datasets/photos/score{ASK}", {"instruction": "Say.", "output_a": "A", "output_b": "B"})
    assert (told.json()["verdicts"][0]["value"], provider.count, values()) == ("tie", 2, ["tie"])
    assert api(team.eve).get("datasets/photos/monitoring").json()["criteria"][0]["answered"] == 1


def test_retention_takes_its_words_and_calls_and_ends_what_waits(live, team, score, read):
    traffic.configure(live.dataset, audit_share=0, retention_days=1)
    start(team.lee, live.dataset)
    score(), catch_up(), score("B")
    ScoredItem.objects.update(created_at=timezone.now() - timedelta(days=2))
    retention.sweep(), catch_up()
    assert (faults(), ShadowVerdict.objects.get().explanation, Call.objects.count()) == (["", "expired"], "", 0)
    assert spells.status(SYSTEM, live.dataset).waiting == 0 and read("monitoring")["shadow"]["cost"] == 0.01
