"""What a lead is told of a judge in shadow."""

from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.calibration.monitoring import traffic
from tests.calibration.scoring.shadow.helpers import catch_up, start
from tests.judging import making


def test_a_cap_that_holds_nothing_is_named_before_anything_is_spent(live, team, score, read):
    making.version(key="priced"), making.version(key="unknown", model="in-no-table")
    for judge, warned in {"priced": False, "unknown": True, "mine": True}.items():
        start(team.lee, live.dataset, judge, daily_cap=5)
        assert ("no cap holds it" in (read("shadow")["warning"] or "")) == warned, judge
    score(), catch_up()
    assert read("shadow")["warning"] is None


def test_callers_are_not_told_to_send_a_shadows_verdicts_where_the_live_judge_would_take_them(dataset, team, read):
    make_live(dataset, factories.add_verdicts(dataset, "old", {}), team.lee)
    start(team.lee, dataset, factories.add_verdicts(dataset, "new", {}))
    assert "Send those of new@1 only with ?shadow=true" in read("shadow")["warning"]


def test_the_list_names_a_raw_score_as_one(dataset, team, score, server, signed_in):
    traffic.configure(dataset, audit_share=0)
    start(team.lee, dataset)
    server.reply = {"verdicts": {"correct": {"raw_score": 0.4}}}
    score(query="?shadow=true")
    assert "correct: only a raw score" in forms.text(signed_in(team.lee).get("/datasets/photos/traffic"))
