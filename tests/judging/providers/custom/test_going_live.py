"""An HTTP judge from registration to live, and on to both of its alarms."""

import time

from annotations.datasets import items
from annotations.models import SYSTEM, Split
from calibration.gate import attempts, promotions
from calibration.models.monitoring import Alarm
from calibration.models.scoring import ScoredItem
from calibration.monitoring import alarms
from calibration.scoring import files, score_batches
from calibration.tasks.monitoring import watch_live_judges
from judging.models import Call
from judging.runs import run_actions
from judging.versions import judges
from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.calibration.monitoring import traffic
from tests.judging.providers.custom.own_judge import Raw, says
from tests.judging.runs.helpers import finish


class Team:
    """Their judge passes an output that starts with "Good", unless it has a mishap in store for it."""

    def __init__(self):
        self.revision, self.mishaps = "v1", {}

    def __call__(self, request):
        output = request["item"]["output"]
        mishap = (self.mishaps.get(output) or [None]).pop()
        if mishap == "slow":
            time.sleep(2)
        elif mishap == "crash":
            raise RuntimeError
        elif mishap == "malformed":
            return Raw(b'{"verdicts": {"corr')
        return says("yes" if output.startswith("Good") else "no", revision=self.revision, cost=0.001)


def test_from_registration_to_a_drift_alarm_and_a_revision_alarm(server, team, api, cli, signed_in, settings, tmp_path):
    server.reply = theirs = Team()
    dataset, service = factories.dataset(), api(team.sam)
    (file := tmp_path / "mine.yaml").write_text(
        "{key: mine, rubric: captions@1, provider: custom, endpoint: mine, revision: v1}"
    )
    assert cli("judge", "add", file).code == cli("judge", "check", "mine").code == 0
    version = judges.get_version("mine")
    built = [items.build(key=f"s{n}", instruction=f"{n}", output=f"{('Good', 'Bad')[n % 2]} {n}") for n in range(100)]
    items.add(dataset, built, Split.Kind.SEALED)
    gold = {item: "yes" if item.output.startswith("Good") else "no" for item in dataset.items.all()}
    for person in ("one", "two"):
        factories.add_labels(dataset, person, gold)

    theirs.revision = "Good 0"  # it quotes a sealed item
    attempt = attempts.request(team.eve, dataset, version).attempt
    run = finish(attempt.run)
    assert (run.state, attempts.conclude(attempt).state, version.verdicts.count()) == ("paused", "reserved", 0)
    assert "states another" in run.message and "Good" not in run.message

    settings.CALL_SECONDS, theirs.revision = 1, "v1"
    theirs.mishaps = {"Good 2": ["slow"], "Good 4": ["crash"], "Good 6": ["malformed"] * 2}
    run_actions.resume(SYSTEM, run)
    finish(run)
    assert set(Call.objects.exclude(error="").values_list("item__key", flat=True)) == {"s2", "s4", "s6"}
    assert list(version.verdicts.exclude(failure="").values_list("item__key", "failure")) == [("s6", "unreadable")]
    assert attempts.outcome(attempts.conclude(attempt)).result == "passed"
    promotions.approve(team.lee, dataset, version, "It passed.")

    def score(output, query=""):
        return service.post(f"datasets/photos/score{query}", {"output": output})

    traffic.configure(dataset, audit_share=0)
    theirs.mishaps = {"Good slow": ["slow"], "Good crash": ["crash"] * 9, "Good malformed": ["malformed"] * 2}
    refused = [score("Good slow", "?timeout=0.3"), score("Good crash"), score("Good malformed")]
    told = [(one.status_code, one.json()["code"]) for one in refused]
    assert told == [(504, "timeout"), (502, "outage"), (502, "unreadable")]
    scored = score("Good").json()
    assert (scored["cost"], scored["verdicts"][0]["passed"], scored["verdicts"][0]["calibrated"]) == (0.001, True, True)
    watch_live_judges()
    assert not Alarm.objects.exists()

    traffic.configure(dataset, audit_share=1, audit_daily_cap=1_000)
    for number in range(10):
        score(f"Good only in name {number}")
    traffic.label(dataset, ScoredItem.objects.all(), "no")
    watch_live_judges()
    assert Alarm.objects.get().kind == "drift"

    theirs.revision = "v2"
    [verdict] = score("Good again").json()["verdicts"]
    assert (verdict["value"], verdict["calibrated"], verdict["why_not_calibrated"]) == (
        "yes",
        False,
        "revision_changed",
    )
    watch_live_judges()
    alarm = Alarm.objects.get(kind="revision_change")
    assert alarm.as_json()["revision"] == "v2"
    assert alarm.message in forms.text(signed_in(team.lee).get("/datasets/photos/monitoring"))
    theirs.revision = "v1"
    assert score("Good at last").json()["verdicts"][0]["calibrated"]


def test_many_revisions_raise_one_alarm_at_a_time_and_a_batch_is_marked_too(function, dataset, version, team, api):
    make_live(dataset, version, team.lee)
    function.reply = lambda request: says(revision=request["item"]["output"])

    def calibrated(*revisions):
        sent = {"items": [{"output": revision} for revision in revisions]}
        batch = api(team.sam).post("datasets/photos/score-batches", sent).json()["id"]
        while score_batches.work(batch):
            pass
        watch_live_judges(), watch_live_judges()
        return [
            row["verdicts"][0]["calibrated"] for row in api(team.sam).get(f"score-batches/{batch}").json()["results"]
        ]

    assert calibrated("v2", "v1", "v3") == [False, True, False]
    alarms.acknowledge(team.lee, Alarm.objects.get(subject="v2").pk, "A canary.")
    assert (calibrated("v2"), Alarm.objects.count()) == ([False], 1)
    calibrated("v4")
    assert alarms.open_alarms(team.lee).get().subject == "v4"


def test_a_file_is_scored_again_where_another_revision_answered(function, dataset, version, team):
    live = make_live(dataset, version, team.lee)
    for revision, calibrated in [("v2", False), ("v1", True)]:
        function.reply = says(revision=revision)
        batch = files.start(SYSTEM, live, [items.build(output="A cat.")])
        while score_batches.work(batch.pk):
            pass
        assert score_batches.items_of(batch).get().verdicts.get().calibrated is calibrated
