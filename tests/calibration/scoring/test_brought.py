"""Verdicts that come with the item, for a recorded judge that is live."""

import pytest

from annotations.models import SYSTEM, Split
from annotations.people import tokens
from calibrant.client import Client, Item
from calibration.gate import attempts, promotions
from calibration.models.monitoring import Alarm
from calibration.models.scoring import ScoredItem
from calibration.monitoring import overview
from calibration.scoring import score_batches
from calibration.tasks.monitoring import watch_live_judges
from judging.versions import judges
from tests import factories
from tests.calibrant.importing.test_kinds import BETTER
from tests.calibration.agreement.test_pairs import labelled, record
from tests.calibration.gate.helpers import make_live
from tests.calibration.monitoring import traffic
from tests.calibration.scoring.test_batches import results
from tests.judging import making

BOTH = {"correct": {"value": "yes", "explanation": "It is."}, "quality": {"value": 2, "raw_score": 0.3}}


@pytest.fixture
def live(team):
    """`theirs@1` is live on `correct` and `quality`, and every item is audited."""
    dataset = factories.dataset(version=factories.rubric(factories.CORRECT, factories.QUALITY))
    traffic.configure(dataset, audit_share=1, audit_daily_cap=1_000)
    return make_live(dataset, factories.add_verdicts(dataset, "theirs", {}), team.lee)


def item(output="A cat", **changes):
    return {"output": output, "verdicts": {key: one for key, one in (BOTH | changes).items() if one is not None}}


def test_they_are_marked_audited_and_watched(live, sam):
    scored = sam.score(item()).json()
    said = [(one["value"], one["calibrated"], one.get("raw_score")) for one in scored["verdicts"]]
    assert (scored["judge"], said) == ("theirs@1", [("yes", True, None), (2, True, 0.3)])
    row = ScoredItem.objects.get()
    assert row.brought is None and row.audit_item.metadata == {}
    for number in range(9):
        sam.score(item(f"Output {number}"))
    traffic.label(live.dataset, ScoredItem.objects.all(), "no")
    watch_live_judges()
    assert (Alarm.objects.get().kind, Alarm.objects.get().subject) == ("drift", "correct")


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"correct": {"value": "maybe"}}, "maybe"),
        ({"quality": {"value": True}}, "true is not a value of quality"),
        ({"quality": {"value": 2.5}}, "2.5"),
        ({"quality": None}, "quality was gated"),
        ({"tone": {"value": 1}}, "no criterion 'tone'"),
        ({"correct": {}}, "give its value"),
        ({"correct": {"value": "yes", "error": "Down."}}, "give its value"),
        ({"correct": "yes"}, "expected named fields"),
    ],
)
def test_bad_ones_are_named_and_nothing_is_stored(sam, changes, told):
    for refused in (sam.score(item(**changes)), sam.submit([item(), item(**changes)])):
        assert refused.status_code == 400 and told in refused.json()["error"]
    assert not ScoredItem.everything.exists()


def test_they_are_needed_by_a_recorded_judge_and_refused_by_any_other(live, sam, team):
    bare = {"output": "A cat"}
    assert {one.json()["code"] for one in (sam.score(bare), sam.submit([bare]))} == {"no_live_judge"}
    assert sam.submit([item(), bare]).json()["error"].startswith("items.2:")
    make_live(live.dataset, making.version("rules", "rules"), team.lee)
    for refused in (sam.score(item()), sam.submit([item()])):
        assert refused.status_code == 400 and "rules@1, gives its own" in refused.json()["error"]


def test_a_failure_stays_in_the_audit_and_a_raw_score_alone_is_not_calibrated(live, sam):
    rows = results(
        sam, sam.submit([item(), item("B", correct={"error": "Down."}), item("C", correct={"raw_score": 1})])
    )
    assert [row["code"] for row in rows] == [None, "judge_error", None]
    assert rows[2]["verdicts"][0]["why_not_calibrated"] == "no_value"
    traffic.label(live.dataset, ScoredItem.objects.all(), "yes")
    drift = overview.report(SYSTEM, live.dataset)["criteria"][0]["drift"]
    assert (drift["audited"], drift["disagreements"]) == (2, 1)


def test_an_idempotency_key_covers_the_verdicts(sam):
    assert sam.score(item(), "k").json() == sam.score(item(), "k").json()
    assert sam.score(item(correct={"value": "no"}), "k").json()["code"] == "key_reused"
    assert ScoredItem.objects.count() == 1


def test_the_client_sends_them(transactional_db, live, team, live_server):
    client = Client(live_server.url, tokens.issue(SYSTEM, user=team.sam, name="test"))
    assert client.score("photos", Item("A cat", verdicts=BOTH))["correct"].passed
    batch = client.submit("photos", [Item("A dog", verdicts=BOTH)])
    while score_batches.work(batch):
        pass
    assert client.results(batch)[0]["quality"].value == 2


@pytest.mark.parametrize(("orders", "doubts"), [("ab", [None, "other_orders"]), ("a", ["other_orders", None])])
def test_a_preference_is_calibrated_only_if_asked_as_it_was_gated(team, api, orders, doubts):
    dataset = factories.dataset(version=factories.rubric(BETTER))
    record(dataset, labelled(dataset, 200, Split.Kind.SEALED), lambda _n, value, _first: value, orders=orders)
    version = judges.get_version("theirs", dataset)
    assert attempts.request(SYSTEM, dataset, version).result == "passed"
    promotions.approve(team.lee, dataset, version)
    pair = {"instruction": "Say it.", "output_a": "Good", "output_b": "Bad"}
    said = [
        api(team.sam).post("datasets/photos/score", pair | {"verdicts": {"better": given}}).json()["verdicts"][0]
        for given in ({"by_order": {"a": "a", "b": "a"}}, {"value": "a"})
    ]
    assert [(one["value"], one["calibrated"], one.get("why_not_calibrated")) for one in said] == [
        ("a", doubt is None, doubt) for doubt in doubts
    ]
