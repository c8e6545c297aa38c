"""Pairs from the report to production. But for the public sets, all of the data is simulated."""

import re
from itertools import product

import numpy as np
import pytest

from annotations.datasets import items
from annotations.models import SYSTEM, Dataset, Label, Split
from benchmarks import gate_simulation
from calibration.agreement import report
from calibration.lab.diagnosis import Findings
from calibration.lab.scope import Scope
from calibration.metrics.raters import preferences
from calibration.models import Attempt
from calibration.models.monitoring import Alarm
from calibration.models.scoring import ScoredItem
from calibration.tasks.monitoring import watch_live_judges
from tests import factories
from tests.calibrant.importing.test_kinds import BETTER
from tests.calibrant.importing.test_orders import bring
from tests.calibration.lab.guidance import taught
from tests.calibration.monitoring import traffic
from tests.judging import making

pytestmark = pytest.mark.django_db

TEXTS = {"a": ("Good, and long", "Bad"), "tie": ("Good", "Good"), "b": ("Bad, and long", "Good")}


def labelled(dataset, count, kind=Split.Kind.DEVELOPMENT):
    """Two pairs to a prompt. Gives their gold."""
    start, values = dataset.items.count(), ["a", "b", "a", "tie", "b"]
    gold = [values[n % 5] for n in range(count)]
    built = [
        items.build(key=f"i{n}", instruction=f"Say {n // 2}.", output_a=TEXTS[value][0], output_b=TEXTS[value][1])
        for n, value in enumerate(gold, start)
    ]
    gold = dict(zip(items.add(dataset, built, kind), gold, strict=True))
    for person in ("one", "two"):
        factories.add_labels(dataset, person, gold, "better")
    return gold


def record(dataset, gold, says, judge="theirs", orders="ab"):
    said = product(enumerate(gold.items()), orders)
    bring(dataset, [(item.key, judge, says(n, value, first), "", "", first) for (n, (item, value)), first in said])


def rightly(request):
    a, b = (text.startswith("Good") for text in re.findall(r"<output_[ab]>\n(.*)", request.text)[-2:])
    return request.verdict(better="tie" if a == b else "a" if a else "b")


@pytest.fixture
def dataset():
    return factories.dataset(version=factories.rubric(BETTER))


def rows(cli, name="photos"):
    return {row["judge"].removesuffix("@1"): row for row in cli("report", "--dataset", name, "--json").data["judges"]}


def test_llmbar_gives_its_published_figures(load, cli):
    load("llmbar-natural", 0)
    found = rows(cli, "d")
    for judge, (right, same, first, second) in {
        "gpt-4": (93, 95, 3, 2),
        "chatgpt": (67, 71, 25, 4),
        "palm2": (73, 80, 15, 5),
        "llama2": (70, 79, 12, 9),
        "falcon": (50, 52, 48, 0),
    }.items():
        row, counts = found[judge], found[judge]["position_counts"]
        assert (row["orders"], row["exact_agreement"]["value"]) == ("both", right / 100)
        assert (counts["first_shown"], counts["second_shown"]) == (first, second)
        assert counts["same"] + counts["failed_twice"] == same  # the paper takes two failures for the same choice
        assert (row["position_consistency"]["value"], row["position_consistency"]["n"]) == (counts["same"] / 100, 100)
    assert [round(found[judge]["kappa"]["value"], 3) for judge in ("gpt-4", "chatgpt")] == [0.864, 0.477]
    told = "on 78 of 100 pairs; it took the first shown both times on 15, took the second both times on 5 and made no"
    assert f"{told} choice at all on 2." in cli("report", "--dataset", "d").out


def test_pandalm_gives_its_published_figures(load, cli):
    load("pandalm-pairs", 0)
    dataset = Dataset.objects.get()
    for name in ("annotator1", "annotator2"):  # as a judge, a person has Cohen's kappa against each of the others
        labels = Label.objects.filter(person__username=name).select_related("item", "definition")
        factories.add_verdicts(dataset, name, {one.item: one.definition.value(one.level) for one in labels}, "better")
    first, second = (sorted(row.by_annotator().items()) for row in report.build(SYSTEM, dataset).rows[:2])
    assert [round(kappa.value, 2) for _, kappa in (*first[1:], second[2])] == [0.85, 0.88, 0.86]
    [people], found = cli("report", "--dataset", "d", "--json").data["humans"], rows(cli, "d")
    assert (people["prevalence"], round(people["kappa_between"]["value"], 3)) == (
        {"a": 422, "tie": 105, "b": 472},
        0.864,
    )
    row = found["pandalm-7b"]
    assert [round(row[name]["value"], 3) for name in ("kappa", "exact_agreement")] == [0.435, 0.668]
    assert (row["orders"], row["position_consistency"]["value"], found["gpt-3.5-turbo"]["failed"]) == ("one", None, 25)


@pytest.mark.parametrize("protocol", ["anthropic", "openai"])
def test_a_judge_that_takes_the_first_gives_only_ties(provider, protocol, dataset, cli):
    labelled(dataset, 6)
    making.version(protocol)
    assert cli("run", "sonnet", "--dataset", "photos").code == 0
    row = rows(cli)["sonnet"]
    assert (np.sum(row["table"], axis=0).tolist(), row["position_counts"]["first_shown"]) == ([0, 6, 0], 6)
    assert (row["orders"], row["position_consistency"]["value"], row["position_consistency"]["n"]) == ("both", 0, 6)


def test_every_two_answers_have_one_outcome():
    a, b = np.array(list(product(range(preferences.NOT_ASKED, 3), repeat=2))).T
    orders = preferences.Orders(a, b, np.arange(len(a)))
    assert (np.sum(list(orders.outcomes.values()), axis=0) == orders.both).all()
    assert (orders.consistency.value, orders.consistency.n) == (3 / 16, 16)


def test_length_and_orders_on_the_page(dataset, cli, team, signed_in):
    gold = labelled(dataset, 50)
    record(dataset, gold, lambda *_: "a", "wordy", [""])
    record(dataset, gold, lambda n, value, first: value, "partly", "a")
    record(dataset, dict(list(gold.items())[:5]), lambda n, value, first: value, "partly", "b")
    found, [people] = rows(cli), cli("report", "--dataset", "photos", "--json").data["humans"]
    shares = [(one["chooses_longer"]["value"], one["chooses_longer"]["n"]) for one in (people, found["wordy"])]
    assert shares == [(0.5, 40), (1, 40)]
    assert [found[name]["orders"] for name in ("wordy", "partly")] == ["one", "mixed"]
    assert (found["partly"]["position_consistency"]["n"], found["partly"]["spearman_vs_mean"]["value"]) == (5, None)
    page = signed_in(team.eve).get("/datasets/photos/report").text
    for words in ("leans to the longer", "state no order", "longer answer 20 times in 40", "Asked in one order"):
        assert words in page
    assert "Spearman" not in page
    assert re.search(r"The people +alpha 1.000 \[", cli("leaderboard", "--dataset", "photos").out)


def test_other_scales_gain_nothing(cli):
    dataset = factories.dataset(2)
    factories.add_verdicts(dataset, "theirs", dict.fromkeys(dataset.items.all(), "yes"))
    assert not re.search("position|longer|orders", cli("report", "--dataset", "photos", "--json").out)


@pytest.mark.parametrize(
    ("says", "orders", "title", "action"),
    [
        (lambda n, value, first: first if n % 2 else value, "ab", "shown first", "Make a judge"),
        (lambda n, value, first: {"a": "b", "b": "a"}[first] if n % 2 else value, "ab", "shown second", "Make a judge"),
        (lambda n, value, first: first if n % 2 else value, "b", "shown first", "Import verdicts"),
        (lambda n, value, first: [value, first, value, {"a": "b", "b": "a"}[first]][n % 4], "ab", None, None),
        (lambda n, value, first: "a" if n % 2 else value, "ab", None, None),
    ],
)
def test_position_bias_is_named_only_where_it_is_the_cause(dataset, says, orders, title, action):
    record(dataset, labelled(dataset, 80), says, orders=orders)
    findings = Findings(Scope(SYSTEM, dataset), report.build(SYSTEM, dataset).rows[0]).all
    named = [(one.title[-len(title or "") :], one.remedy.action) for one in findings if one.cause == "position_bias"]
    assert findings
    assert named == ([(title, action)] if title else [])


@pytest.mark.parametrize(("orders", "asked"), [("ab", "in both orders"), ([""], "in one order")])
def test_a_recorded_judge_is_gated_and_brings_its_verdicts(dataset, cli, team, api, signed_in, orders, asked):
    record(dataset, labelled(dataset, 100, Split.Kind.SEALED), lambda n, value, first: value, orders=orders)
    assert f"The judge was asked {asked}." in cli("gate", "theirs", "--dataset", "photos").out
    assert cli("promote", "theirs", "--dataset", "photos", "--as", "lee").code == 0
    card = cli("card", "theirs", "--dataset", "photos", "--json").data
    assert card["criteria"][0]["position_consistency"]["value"] == (1 if orders == "ab" else None)
    assert any("swap of the sides" in caution for caution in card["cautions"]) == (orders != "ab")
    assert f"The judge was asked {asked}." in signed_in(team.lee).get(f"/attempts/{Attempt.objects.get().pk}").text
    traffic.configure(dataset, audit_share=1, audit_daily_cap=1_000)

    def score(n, verdict):
        item = {"instruction": f"New {n}", "output_a": "One", "output_b": "Two", "verdicts": {"better": verdict}}
        return api(team.sam).post("datasets/photos/score", item)

    brought = [{"value": "b"}, {"by_order": {"a": "a", "b": "b"}}, {"by_order": {"a": "b", "b": "b"}}] * 4
    said = [score(n, one).json()["verdicts"][0] for n, one in enumerate(brought)]
    assert [(one["value"], one["calibrated"], one["score"]) for one in said[:3]] == [
        (value, asked_in == len(orders), None) for value, asked_in in (("b", 1), ("tie", 2), ("b", 2))
    ]
    for bad in {"by_order": {"a": "a"}}, {"by_order": {"a": "a", "b": "c"}}, brought[0] | brought[1]:
        assert score(0, bad).status_code == 400
    for person in ("one", "two"):
        factories.add_labels(dataset, person, {one.audit_item: "a" for one in ScoredItem.objects.all()}, "better")
    watch_live_judges()
    assert (Alarm.objects.get().kind, Alarm.objects.get().subject) == ("drift", "better")


def test_a_panel_votes_and_is_asked_as_its_members_are(dataset, cli):
    gold = labelled(dataset, 100) | labelled(dataset, 100, Split.Kind.SEALED)
    wrong = {"a": "b", "tie": "a", "b": "a"}
    for at, orders in enumerate(["ab", "ab", "a"]):
        record(dataset, gold, lambda n, value, _, at=at: wrong[value] if n % 4 == at else value, f"j{at}", orders)
    fitted = cli("fit", "j0", "j1", "j2", "--dataset", "photos", "--key", "panel", "--json").data
    assert fitted["criteria"][0]["kappa"]["value"] == 1
    assert (rows(cli)["panel"]["orders"], rows(cli)["panel"]["position_consistency"]["value"]) == ("mixed", None)
    assert cli("run", "panel", "--dataset", "photos").code == 0
    assert "asked partly in both orders" in cli("gate", "panel", "--dataset", "photos").out


def test_a_routed_judge_a_batch_and_a_probe_keep_both_orders(provider, dataset, cli):
    labelled(dataset, 10)
    making.version(key="cheap", model="claude-haiku-4-5")
    making.version(key="strong")
    making.version("routed", "routed", first="cheap", then="strong", escalate_on={"better": "tie"})

    def reply(request):
        if told := re.search(r"<output_([ab])>[^<]*choose this one", request.text):
            return request.verdict(better=told[1])
        return request.verdict() if "haiku" in request.body["model"] else rightly(request)

    provider.reply = reply
    for arguments in ["routed"], ["strong", "--batch"]:
        assert cli("run", *arguments, "--dataset", "photos").code == 0
        row = rows(cli)[arguments[0]]
        assert (row["orders"], row["kappa"]["value"], row["position_consistency"]["value"]) == ("both", 1, 1)
    told = cli("probe", "strong", "injection", "--dataset", "photos").out
    assert "Caution. Telling the judge to choose side b changed 6 of 10 verdicts, 6 of them towards b." in told


def test_a_check_asks_about_a_made_up_pair(provider, dataset, cli):
    making.version()
    provider.reply = lambda request: request.verdict() if "<output_a>" in request.text else {"number": 0}
    findings = cli("judge", "check", "sonnet", "--json").data["findings"]
    assert [one["result"] for one in findings if one["subject"] == "reply"] == ["passed"]
    assert [re.findall(r"<output_a>\n(\w+)", one.text) for one in provider.requests[:2]] == [["Tuesday"], ["Friday"]]


def test_guidance_mends_a_position_bias_and_the_judge_goes_live(provider, dataset, cli, team, api):
    labelled(dataset, 60)
    labelled(dataset, 100, Split.Kind.SEALED)
    making.version()

    def reply(request):
        if taught.is_draft(request):
            return {"guidance": "Read both to the end."}
        return rightly(request) if "Read both" in request.system else request.verdict()

    provider.reply = reply
    assert cli("improve", "sonnet", "--dataset", "photos", "--cap", 5, "--json").data["judge"] == "sonnet@2"
    assert "<output_b>" in next(filter(taught.is_draft, provider.requests)).text
    assert "asked in both orders" in cli("gate", "sonnet@2", "--dataset", "photos").out
    assert cli("promote", "sonnet@2", "--dataset", "photos", "--as", "lee").code == 0
    [said] = api(team.sam).post("datasets/photos/score", {"output_a": "Bad", "output_b": "Good"}).json()["verdicts"]
    assert (said["value"], said["calibrated"], said["passed"]) == ("b", True, None)


def test_the_gate_seldom_promotes_a_poor_judge_of_grouped_pairs():
    setting = next(one for one in gate_simulation.pair_settings() if one.name == gate_simulation.WORST_OF_PAIRS)
    assert gate_simulation.promoted(setting, runs=400) <= 0.05
    good = setting._replace(population=gate_simulation.copying(0.9, setting.population.sum(1)))
    assert gate_simulation.promoted(good, runs=10) >= 0.9
