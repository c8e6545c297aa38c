from datetime import timedelta

import pytest
from django.utils import timezone

from calibration.gate import promotions
from calibration.models.scoring import ProductionSettings, ScoreBatch, ScoredItem
from calibration.scoring import score_batches
from tests import factories
from tests.fake_provider import Error

ITEMS = [{"id": f"b{number}", "output": f"Output {number}"} for number in range(5)]


def results(sam, submitted):
    while score_batches.work(pk := submitted.json()["id"]):
        pass
    told = sam.get(f"score-batches/{pk}").json()
    assert told["state"] == "finished"
    return told["results"]


def codes(sam, submitted):
    return [row["code"] for row in results(sam, submitted)]


def test_results_come_in_the_order_sent_and_a_failure_has_no_verdict(provider, sam, monkeypatch):
    provider.reply = lambda request: "garbage" if request.output == "Output 2" else request.verdict()
    submitted = sam.submit(ITEMS)
    assert (submitted.status_code, submitted.json()["state"], submitted.json()["results"]) == (202, "running", [])
    rows = results(sam, submitted)
    assert [(row["id"], row["judge"]) for row in rows] == [(item["id"], "sonnet@1") for item in ITEMS]
    assert [(row["code"], len(row["verdicts"])) for row in rows[1:3]] == [(None, 2), ("unreadable", 0)]
    monkeypatch.setattr(score_batches, "PAGE", 2)
    page = sam.get(f"score-batches/{submitted.json()['id']}?offset=2").json()
    assert (page["results"], page["failed"], page["cost"]) == (rows[2:4], 1, pytest.approx(6 * 0.003))


def test_bad_items_are_all_named_and_none_is_taken(sam):
    refused = sam.submit([ITEMS[0], {"output": "x", "images": "a.png"}, {"output": "x", "images": "b.png"}]).json()
    assert [line[:8] for line in [refused["error"], *refused["problems"]]] == ["items.2:", "items.3:"]
    assert not ScoreBatch.objects.exists()


def test_a_key_gives_the_same_batch(sam):
    assert sam.submit(ITEMS, key="k").json()["id"] == sam.submit(ITEMS, key="k").json()["id"]
    assert sam.submit(ITEMS[1:], key="k").status_code == 422
    assert ScoredItem.everything.count() == 5


def test_a_batch_is_closed_to_other_services_and_to_annotators(sam, team, api):
    path = f"score-batches/{sam.submit(ITEMS).json()['id']}"
    others = [factories.user("other", "service"), team.ana, team.eve]
    assert [api(person).get(path).status_code for person in others] == [404, 404, 200]


def test_a_withdrawn_judge_scores_no_more_of_a_batch(provider, sam, live, team):
    submitted = sam.submit(ITEMS)
    promotions.withdraw(team.lee, live.dataset, "It drifted.")
    assert (codes(sam, submitted), provider.count) == (["judge_changed"] * 5, 0)


def test_the_cap_stops_a_batch(sam):
    ProductionSettings.objects.update(daily_spending_cap=0.005)
    assert codes(sam, sam.submit(ITEMS)) == [None, None, *["spending_cap"] * 3]


@pytest.mark.parametrize(("status", "code", "requests"), [(401, "setup", 1), (503, "outage", 6)])
def test_a_provider_that_is_down_ends_a_batch_with_errors(provider, sam, settings, status, code, requests):
    settings.TRIES = 2
    provider.reply = Error(status)
    assert (codes(sam, sam.submit(ITEMS)), provider.count) == ([code] * 5, requests)


def test_an_item_that_the_provider_rejects_spares_the_rest(provider, sam):
    provider.reply = lambda request: Error(400) if request.output == "Output 1" else request.verdict()
    assert codes(sam, sam.submit(ITEMS)) == [None, "turned_down", None, None, None]


def test_a_dead_workers_item_is_scored_by_another(provider, sam):
    submitted = sam.submit(ITEMS)
    ScoredItem.everything.filter(key="b1").update(lease_until=timezone.now() - timedelta(seconds=1))
    score_batches.recover()
    assert (codes(sam, submitted), provider.count) == ([None] * 5, 5)


def test_a_batch_that_a_crash_left_half_stored_is_never_scored(provider, sam, monkeypatch):
    def crash(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(score_batches, "_open", crash)
        sam.submit(ITEMS, key="k")
    assert not score_batches.unfinished()
    assert (codes(sam, sam.submit(ITEMS, key="k")), provider.count) == ([None] * 5, 5)
