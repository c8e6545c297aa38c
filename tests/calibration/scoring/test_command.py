import json

import pytest

from calibration.models.scoring import ScoredItem
from tests import factories
from tests.calibration.gate.helpers import make_live
from tests.fake_provider import Error
from tests.judging import making
from tests.judging.providers.custom import own_judge


@pytest.fixture
def score(provider, live, cli, tmp_path):
    """Scores a file with one output for each of 20 inputs and each system, right on the first so many."""
    provider.reply = lambda request: (
        "garbage"
        if "garbled" in request.output
        else request.verdict(correct="yes" if "right" in request.output else "no")
    )

    def run(*flags, wrong="wrong", **systems):
        rows = [
            {
                "instruction": f"Question {n}",
                "output": f"{'right' if n < right else wrong} {n}",
                "metadata": {"model": name},
            }
            for name, right in systems.items()
            for n in range(20)
        ]
        (tmp_path / "outputs.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return cli("score", tmp_path / "outputs.jsonl", "--dataset", "photos", "--by", "metadata.model", *flags)

    return run


@pytest.fixture
def baseline(score, tmp_path):
    (tmp_path / "report.json").write_text(score("--json", a=16).out)
    return "--baseline", tmp_path / "report.json"


def test_systems_that_share_inputs_are_compared_in_pairs(provider, score):
    from scipy.stats import beta

    report = score("--json", a=10, b=18).data
    rates = {row["group"]: row["pass_rate"] for row in report["pass_rates"] if row["criterion"] == "correct"}
    assert (rates["a"]["value"], rates["b"]["value"]) == (0.5, 0.9)
    assert [rates["b"]["low"], rates["b"]["high"]] == pytest.approx(beta.ppf([0.025, 0.975], 18.5, 2.5), abs=0.01)
    row = report["comparisons"][0]
    assert (row["a"], row["b"], row["paired"], row["difference"]["value"]) == ("a", "b", True, pytest.approx(0.4))
    assert not ScoredItem.objects.exists()  # a file is no production traffic

    paid = provider.count
    assert "b against a: better, +40.0%" in score(a=10, b=18).out
    assert provider.count == paid


def test_a_regression_exits_1(score, baseline):
    assert score(*baseline, a=16).code == 0
    fell = score(*baseline, "--json", a=14)
    assert (fell.code, [(row["before"], row["after"]) for row in fell.data["regressions"]]) == (1, [(0.8, 0.7)])
    assert [score(*baseline, *flags, a=14).code for flags in (["--max-drop", 0.125], ["--only-clear"])] == [0, 0]
    assert score(*baseline, "--only-clear", a=4).code == 1
    assert "fell from 80.0% to 20.0%" in score(*baseline, renamed=4).out


def test_outputs_that_make_the_judge_fail_cannot_hide_a_regression(score, baseline):
    hidden = score(*baseline, "--json", wrong="garbled", a=12)
    assert (hidden.code, hidden.data["failed"], hidden.data["regressions"][0]["measure"]) == (1, 8, "answer_rate")


def test_after_an_outage_a_second_call_does_only_the_rest(provider, score):
    provider.script(*[provider.reply] * 5, Error(401))
    stopped = score("--json", a=10)
    assert (stopped.code, stopped.data["answered"], stopped.data["unscored"]) == (1, 5, 15)
    assert (score("--json", a=10).data["answered"], provider.count) == (20, 21)


def test_a_baseline_of_another_judge_is_refused(provider, score, baseline, live, team):
    make_live(live.dataset, making.version(key="next"), team.lee)
    refused = score(*baseline, a=1)
    assert (refused.code, provider.count) == (2, 20)
    assert "next@1 is live now" in refused.err


def test_bad_input_exits_2_before_anything_is_paid(provider, score, tmp_path):
    (tmp_path / "other.json").write_text("[1]")
    for flags, cause in [
        (["--by", "metadata.system"], "The file has metadata.model"),
        (["--baseline", tmp_path / "other.json"], "other.json: this is not what"),
        (["--baseline", tmp_path / "none.json"], "none.json"),
        (["--max-drop", 5], "0 to 1"),
        (["--concurrency", 0], "concurrency"),
    ]:
        refused = score(*flags, a=1)
        assert (refused.code, provider.count) == (2, 0)
        assert cause in refused.err


@pytest.mark.parametrize("field", ["group", "metadata.group"])
def test_a_column_headed_group_can_name_the_systems(score, cli, tmp_path, field):
    (tmp_path / "groups.csv").write_text("instruction,output,group\nAsk 1,right 1,x\nAsk 2,wrong 2,y\n")
    report = cli("score", tmp_path / "groups.csv", "--dataset", "photos", "--by", field, "--json").data
    rows = [row for row in report["pass_rates"] if row["criterion"] == "correct"]
    assert {row["group"]: row["pass_rate"]["value"] for row in rows} == {"x": 1, "y": 0}


def test_another_revision_of_the_judge_neither_passes_a_baseline_nor_makes_one(team, cli, tmp_path, monkeypatch):
    def score(revision, *flags):
        judge.reply = own_judge.says(revision=revision)
        (tmp_path / "outputs.jsonl").write_text(json.dumps({"output": f"A cat, for {revision}"}))
        return cli("score", tmp_path / "outputs.jsonl", "--dataset", "photos", *flags)

    with own_judge.OwnJudge() as judge:
        monkeypatch.setenv("CALIBRANT_ENDPOINT_MINE_URL", judge.url)
        make_live(factories.dataset(), making.version("custom", "mine", endpoint="mine", revision="v1"), team.lee)
        for revision in ("v1", "v2"):
            (tmp_path / revision).write_text(score(revision, "--json").out)
        for (before, after), code in {("v1", "v1"): 0, ("v1", "v2"): 1, ("v2", "v1"): 2}.items():
            done = score(after, "--baseline", tmp_path / before)
            assert (done.code, "another revision" in done.err) == (code, bool(code)), done.err
