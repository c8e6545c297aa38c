"""The monitoring figures, and a judge that degrades in production."""

import random
from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.models import SYSTEM
from calibration.api.monitoring_replies import MonitoringReport, TrafficItemDetail, TrafficPage
from calibration.gate import attempts, promotions
from calibration.models.scoring import ScoredItem
from calibration.monitoring import overview
from calibration.scoring.audits import sampling
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.calibration.monitoring.traffic import drift, label, send
from tests.judging import making
from tests.judging.runs.helpers import finish


def test_the_corrected_rate_weights_the_audit_by_the_judge_s_verdicts(dataset, team, signed_in):
    for says, gold, count in [("yes", "yes", 6), ("yes", "no", 2), ("no", "no", 3), ("no", "yes", 1), (None, "no", 1)]:
        label(dataset, send(dataset, count, says=says), gold)
    label(dataset, send(dataset), "no", people=["one"])
    label(dataset, label(dataset, send(dataset), "no", people=["one"]), "yes", people=["two"])
    sampling.configure(SYSTEM, dataset, sampling.ProductionSpec(audit_share=0))
    send(dataset, 6)
    report = overview.report(team.eve, dataset)
    (row,) = report["criteria"]
    assert [report[name] for name in ("items", "failed", "audited")] == [21, 1, 15]
    assert [row[name] for name in ("answered", "audited", "waiting", "disputed")] == [20, 13, 1, 1]
    assert row["raw_pass_rate"]["value"] == 16 / 20
    assert row["corrected_pass_rate"]["value"] == pytest.approx(16 / 20 * 6 / 8 + 4 / 20 * 1 / 4)
    # The failure counts as wrong, which makes the table [[3, 3], [1, 6]].
    assert row["kappa"]["value"] == pytest.approx((9 / 13 - 87 / 169) / (1 - 87 / 169))
    assert (row["drift"]["audited"], row["drift"]["disagreements"], row["drift"]["sealed_rate"]) == (13, 4, 0.05)
    page = signed_in(team.eve).get("/datasets/photos/monitoring").text
    assert all(words in page for words in ("The judge passes 80%", "would pass <b>65%</b>", "1 dispute<"))


def test_without_gold_on_both_sides_there_is_no_corrected_rate(dataset, team, signed_in):
    label(dataset, send(dataset, 3), "yes")
    send(dataset, says="no")
    (row,) = overview.report(team.eve, dataset)["criteria"]
    assert row["corrected_pass_rate"] == {"value": None, "reason": "no item that the judge failed has been audited yet"}
    assert row["kappa"]["value"] is None
    assert "There is no corrected rate" in signed_in(team.eve).get("/datasets/photos/monitoring").text


def test_volume_and_cost_by_day_within_the_period(dataset, team, signed_in):
    sampling.configure(SYSTEM, dataset, sampling.ProductionSpec(audit_daily_cap=1))
    for days, count in [(7, 5), (6, 2), (0, 1)]:
        send(dataset, count, created_at=timezone.now() - timedelta(days=days))
    ScoredItem.objects.update(cost=0.25)
    ScoredItem.objects.filter(key="p7").update(cost=None)
    report = overview.report(team.eve, dataset, days=7)
    assert [day["items"] for day in report["daily"]] == [2, 0, 0, 0, 0, 0, 1]
    assert (report["cost"], report["unpriced"], report["days_over_cap"]) == (0.5, 1, 1)
    assert "and 1 unpriced" in signed_in(team.eve).get("/datasets/photos/monitoring?days=7").text


def test_an_estimated_cost_is_added_and_named(dataset, team, signed_in):
    (scored,), page = send(dataset), signed_in(team.eve)
    ScoredItem.objects.update(cost=None, estimated=0.5)
    assert "$0.50Cost, partly estimated" in forms.text(page.get("/datasets/photos/monitoring"))
    assert "Cost: an estimated $0.50." in forms.text(page.get(f"/scored/{scored.pk}"))
    assert overview.report(team.eve, dataset)["unpriced"] == 0


def test_the_replies_have_the_fields_that_their_schemas_give(dataset, team, api):
    drift(dataset)
    (scored,) = send(dataset, says=None)
    for address, model in [
        ("datasets/photos/monitoring", MonitoringReport),
        ("datasets/photos/traffic", TrafficPage),
        (f"scored/{scored.pk}", TrafficItemDetail),
    ]:
        model.model_validate_json(api(team.eve).get(address).content, strict=True, extra="forbid")


def test_empty_pages_say_what_to_do(dataset, team, signed_in):
    factories.dataset(name="new")
    page = signed_in(team.lee)
    assert "No judge has been approved yet" in page.get("/datasets/new/monitoring").text
    assert "/api/v1/datasets/photos/score" in page.get("/datasets/photos/monitoring").text
    assert "No item matches" in page.get("/datasets/photos/traffic").text
    assert page.get("/datasets/photos/monitoring?judge=other@1").status_code == 404


@pytest.mark.exhaustive
def test_a_degraded_judge_raises_the_alarm_is_corrected_for_and_is_rolled_back(provider, team, api, signed_in):
    dataset, gold = helpers.ready(200)
    truth, chance, lenient = {item.output: value for item, value in gold.items()}, random.Random(1), set()

    def reply(request):
        """Right but for one time in 25, until its model degrades and passes most bad outputs."""
        value = truth[request.output]
        if chance.random() < 0.04:
            value = "no" if value == "yes" else "yes"
        return request.verdict(correct="yes" if request.body["model"] in lenient and chance.random() < 0.7 else value)

    provider.reply = reply
    for model in ("claude-haiku-4-5", "claude-sonnet-5-6"):
        version = making.version(key="judge", model=model)
        attempt = attempts.request(SYSTEM, dataset, version).attempt
        finish(attempt.run)
        attempts.conclude(attempt)
        promotions.approve(team.lee, dataset, version, "It passed.")
    sampling.configure(team.lee, dataset, sampling.ProductionSpec(audit_share=0.5, audit_daily_cap=1_000))
    service, lead, traffic = api(team.sam), api(team.lee), []

    def score(count):
        for _ in range(count):
            traffic.append(output := f"Production {len(traffic)}")
            truth[output] = "yes" if chance.random() < 0.6 else "no"
            answer = service.post("datasets/photos/score", {"output": output}).json()
        waiting = dataset.items.filter(split__kind="audit", labels=None)
        audited = {item: truth[item.output] for item in waiting}
        for person in ("one", "two"):
            factories.add_labels(dataset, person, audited)
        return answer["judge"], lead.get("datasets/photos/monitoring").json()

    judge, report = score(60)
    assert (judge, report["alarms"]) == ("judge@2", [])

    lenient.add("claude-sonnet-5-6")
    _, report = score(240)
    (alarm,), (row,) = report["alarms"], report["criteria"]
    true_rate = sum(truth[output] == "yes" for output in traffic) / len(traffic)
    assert (alarm["kind"], alarm["judge"], alarm["criterion"]) == ("drift", "judge@2", "correct")
    assert row["corrected_pass_rate"]["low"] < true_rate < row["corrected_pass_rate"]["high"]
    assert true_rate < row["raw_pass_rate"]["low"]
    assert "judge@2 has drifted on correct" in signed_in(team.lee).get("/datasets/photos/monitoring").text

    back = lead.post("datasets/photos/promotions", {"action": "roll_back", "judge": "judge@1", "reason": "It drifted."})
    assert back.status_code < 300
    judge, report = score(20)
    assert (judge, report["judge"], provider.requests[-1].body["model"]) == ("judge@1", "judge@1", "claude-haiku-4-5")
    assert (report["criteria"][0]["answered"], report["criteria"][0]["drift"]["alarm"]) == (20, False)
