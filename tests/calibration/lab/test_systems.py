"""Which system is better: the command, its route and its pages."""

import csv
import html
import json
import re

import pytest
from django.urls import reverse

from annotations.models import Exposure, Item, Split
from judging.models import Verdict
from tests import factories

FIGURES = ("people_rate", "raw_rate", "corrected_rate")


def passes(items, count, start=0):
    return {item: "yes" if start <= at < start + count else "no" for at, item in enumerate(items)}


def add_system(dataset, name, *, people, judge, items=60, labelled=None, **fields):
    """People pass its first `people` items, and the judge its first `judge`."""
    made = factories.add_items(dataset, items, metadata={"lang": "en", "system": name}, **fields)
    gold = passes(made, people)
    factories.add_labels(dataset, "ann", {item: gold[item] for item in made[labelled or slice(None)]})
    factories.add_verdicts(dataset, "j", passes(made, judge))
    return made


@pytest.fixture
def dataset(db):
    return factories.dataset(name="d")


@pytest.fixture
def systems(cli):
    def run(*flags, judge="j"):
        result = cli("systems", judge, "--dataset", "d", *flags, "--json")
        assert result.code == 0, result.err
        return [one | {"by_name": {row["system"]: row for row in one["systems"]}} for one in result.data["criteria"]]

    return run


def values(row, names=FIGURES):
    return [row[name]["value"] for name in names]


def test_labels_overturn_a_judge_that_flatters_one_system(dataset, systems, cli, api, team):
    add_system(dataset, "honest", people=48, judge=48, labelled=slice(0, None, 2))
    add_system(dataset, "flashy", people=12, judge=54, labelled=slice(0, None, 2))
    [found] = systems()
    assert [values(row) for row in found["systems"]] == [pytest.approx([0.8] * 3), pytest.approx([0.2, 0.9, 0.2])]
    [gap] = found["differences"]
    assert (gap["b"], gap["holds"], gap["missed_by_judge"], found["can_rank"]) == ("honest", True, True, False)
    assert found["sentences"]["headline"] == "honest is the best, and its lead holds."
    assert "it does not put honest above flashy" in found["sentences"]["ranking"]
    printed = cli("systems", "j", "--dataset", "d", "--by", "metadata.system", "--json").data
    assert api(team.eve).get(reverse("api-systems", args=["d"])).json() == printed
    assert "honest is better than flashy." in cli("systems", "j", "--dataset", "d").out


def test_a_judge_that_finds_what_the_labels_confirm_can_rank(dataset, systems):
    for name, count in {"a": 6, "b": 30, "c": 54}.items():
        add_system(dataset, name, people=count, judge=count + 3)
    [found] = systems()
    assert (list(found["by_name"]), found["can_rank"], found["rank_correlation"]["value"]) == (list("cba"), True, 1)
    assert found["sentences"]["labels"] == ["No more are needed: every difference is settled."]


def test_systems_that_beat_the_same_others_share_a_sentence(dataset, systems):
    for name, count in {"a": 50, "b": 48, "c": 6}.items():
        add_system(dataset, name, people=count, judge=count)
    said = systems()[0]["sentences"]
    assert said["headline"] == "a comes first, but is not clearly better than b."
    assert said["differences"] == ["a and b are better than c."]
    assert said["labels"][0].startswith("a and b are too close for labels on these items to settle.")


def test_with_too_few_labels_no_difference_holds(dataset, systems, cli):
    add_system(dataset, "a", people=60, judge=60, labelled=slice(5))
    add_system(dataset, "b", people=0, judge=0, labelled=slice(0))
    [found] = systems()
    assert [(row["checked"], values(row)) for row in found["systems"]] == [
        (False, [1, 1, None]),
        (False, [None, 0, None]),
    ]
    assert (found["differences"][0]["holds"], found["can_rank"]) == (False, None)
    assert "Label 15 more items of a" in found["sentences"]["labels"][0]
    assert cli("systems", "j", "--dataset", "d").out.count("] unchecked") == 2


def test_it_says_how_many_labels_would_settle_a_gap(dataset, systems):
    add_system(dataset, "a", people=260, judge=400, items=400, labelled=slice(0, None, 20))
    add_system(dataset, "b", people=200, judge=400, items=400, labelled=slice(0, None, 20))
    [gap] = systems()[0]["differences"]
    assert not gap["holds"]
    assert 50 <= gap["labels_to_settle"] <= 80  # a gap of 15 points needs about 82 of each


def test_a_system_cannot_hide_bad_outputs_in_the_judges_failures(dataset, systems):
    made = add_system(dataset, "sly", people=20, judge=20, labelled=slice(0, None, 2))
    Verdict.objects.filter(item__in=made[20:]).update(level=None, failure="unreadable")
    [found] = systems("--by", "system")
    [row] = found["systems"]
    assert (row["failed"], values(row)) == (40, pytest.approx([1 / 3, 1, 1 / 3]))
    assert "no usable answer on 40 items" in found["sentences"]["cautions"][0]


def test_a_judge_that_failed_everywhere_ranks_nothing(dataset, systems):
    add_system(dataset, "a", people=50, judge=0)
    add_system(dataset, "b", people=10, judge=0)
    Verdict.objects.update(level=None, failure="unreadable")
    [found] = systems()
    assert (found["can_rank"], found["differences"][0]["holds"]) == (False, True)


def test_sealed_and_studied_items_count_nowhere_and_a_fitted_level_is_the_held_out_one(dataset, systems):
    made = add_system(dataset, "a", people=30, judge=60)
    add_system(dataset, "secret", people=5, judge=5, items=5, kind=Split.Kind.SEALED)
    add_system(dataset, "a", people=0, judge=0, items=5, kind=Split.Kind.SEALED)
    Verdict.objects.first().version.studied_items.set(made[:10])
    Verdict.objects.filter(item__in=made[10:20]).update(held_out=0)
    [found] = systems("--by", "metadata.system")
    [row] = found["systems"]
    assert (row["items"], row["left_out_as_studied"], values(row)) == (50, 10, pytest.approx([0.4, 0.8, 0.4]))


def test_raw_scores_give_a_mean_and_an_order_but_no_rate_or_kappa(dataset, systems):
    add_system(dataset, "a", people=48, judge=48, labelled=slice(0, None, 2))
    add_system(dataset, "b", people=12, judge=12, labelled=slice(0, None, 2))
    for level, score in {0: -5, 1: 95}.items():
        Verdict.objects.filter(level=level).update(level=None, raw_score=score)
    [found] = systems()
    names = ("mean_raw_score", "raw_rate", "kappa", "corrected_rate")
    assert values(found["by_name"]["a"], names) == [pytest.approx(75), None, None, pytest.approx(0.8)]
    assert found["can_rank"]


def test_a_nominal_scale_gives_only_kappa_and_one_with_no_line_a_mean(db, systems):
    kind = {"key": "kind", "question": "Which?", "scale": "nominal", "levels": ["x", "y", "z"]}
    stars = {"key": "stars", "question": "How good?", "scale": "ordinal", "levels": {1: "Bad", 2: "So-so", 3: "Good"}}
    dataset = factories.dataset(name="d", version=factories.rubric(kind, stars))
    for name in "ab":
        made = factories.add_items(dataset, 4, metadata={"model": name})
        for key, said in {"kind": "xyzx", "stars": [1, 2, 3, 3]}.items():
            factories.add_labels(dataset, "ann", dict(zip(made, said, strict=True)), key)
            factories.add_verdicts(dataset, "j", dict(zip(made, said, strict=True)), key)
    kinds, scores = systems()
    assert (values(kinds["systems"][0], [*FIGURES, "kappa"]), kinds["differences"]) == ([None, None, None, 1], [])
    assert (scores["measure"], values(scores["systems"][0])) == ("mean_score", [0.625] * 3)


def test_a_field_that_names_no_system_is_refused(dataset, cli):
    add_system(dataset, "a", people=2, judge=2, items=4)
    for flags, words in {("--by", "metadata.sytem"): "No development item has", (): "No field divides"}.items():
        result = cli("systems", "j", "--dataset", "d", *flags)
        assert result.code == 2
        assert words in result.err
        assert "Choose from metadata.system, metadata.lang" in result.err


@pytest.mark.parametrize("field", ["group", "metadata.group"])
def test_an_items_group_serves_as_a_field(dataset, systems, api, team, cli, tmp_path, field):
    for name in "xy":
        add_system(dataset, "a", people=2, judge=3, items=4, group=name)
    assert list(systems("--by", field)[0]["by_name"]) == ["x", "y"]
    eve = api(team.eve)
    sliced = eve.get(reverse("api-slices", args=["d"], query={"field": field})).json()
    assert [(one["group"], one["items"]) for one in sliced["groups"]] == [("x", 4), ("y", 4)]
    made_up = eve.get(reverse("api-make-up", args=["d"], query={"field": field})).json()
    assert [(one["name"], one["items"]) for one in made_up["groups"]] == [("x", 4), ("y", 4)]
    assert len(eve.get(reverse("api-items", args=["d"], query={"field": field, "group": "x"})).json()["items"]) == 4
    (tmp_path / "a.csv").write_text(
        'output,reference,group\n"{""a"": 1}","{""a"": 1}",x\n"{""a"": 2}","{""a"": 1}",y\n'
    )
    assert [one["group"] for one in cli("grade", tmp_path / "a.csv", "--by", field, "--json").data["groups"]] == [
        "x",
        "y",
    ]


def test_each_figure_leads_to_its_items_and_those_who_see_them_may_not_label_them(dataset, signed_in, team):
    made = add_system(dataset, "<b>a&b</b>", people=10, judge=13, items=24, labelled=slice(22))
    add_system(dataset, "c", people=0, judge=0, items=3)
    Verdict.objects.filter(item=made[-1]).update(level=None, failure="unreadable")
    eve = signed_in(team.eve)
    page = eve.get(reverse("lab-systems", args=["d"])).text
    assert "<b>a&b</b>" not in page
    assert not Exposure.objects.exists()
    links = map(html.unescape, re.findall(r'href="([^"]*system=%3Cb[^"]*show=[^"]*)"', page))
    listed = {link.rpartition("=")[2]: len(eve.get(link).context["lines"]) for link in links}
    assert listed == {"failed": 1, "labelled": 22, "answered": 23, "all": 24, "disagreements": 3}
    assert Exposure.objects.filter(person=team.eve, verdict_seen_at__isnull=False).count() == 24


def test_the_page_says_what_it_lacks(dataset, signed_in, team):
    address, eve = reverse("lab-systems", args=["d"]), signed_in(team.eve)
    assert "Nothing to study yet" in eve.get(address).text
    factories.add_verdicts(dataset, "j", passes(factories.add_items(dataset, 4), 2))
    assert "No systems to compare" in eve.get(address).text
    for name in "ab":
        add_system(dataset, name, people=0, judge=2, items=4, labelled=slice(0))
    assert "that is unchecked" in eve.get(address).text


def load_imagenhub(shared, cli, tmp_path):
    """With gpt-4o's scores cut as in the data's notes."""
    folder, cuts = shared / "data" / "imagenhub-editing", {"follows": (5.5, 8.5), "natural": (3, 5.5)}
    rubric = cli("rubric", "add", folder / "rubric.yaml", "--json").data["rubric"]
    cli("import", "items", folder / "items.jsonl", "--dataset", "d", "--rubric", rubric, "--sealed-share", 0)
    assert cli("import", "labels", folder / "labels.csv", "--dataset", "d").code == 0
    rows = [
        row for row in csv.DictReader((folder / "verdicts.csv").read_text().splitlines()) if row["judge"] == "gpt-4o"
    ]
    for row in rows:
        row["value"] = row["value"] and ("0", "0.5", "1")[sum(float(row["value"]) >= x for x in cuts[row["criterion"]])]
    (tmp_path / "cut.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("import", "verdicts", tmp_path / "cut.jsonl", "--dataset", "d").code == 0


@pytest.mark.exhaustive
def test_one_judge_ranks_image_editors_on_one_criterion_and_not_on_the_other(shared, cli, systems, tmp_path):
    load_imagenhub(shared, cli, tmp_path)
    expected = [(0.98, True, 4, (-0.01, 0.62)), (0.07, False, 3, (0.27, 0.67))]
    for found, row in zip(systems("--by", "metadata.system", judge="gpt-4o"), expected, strict=True):
        kappas = [round(one["kappa"]["value"], 2) for one in found["systems"]]
        rates = [(one["raw_rate"], one["people_rate"]["value"]) for one in found["systems"]]
        covered = sum(raw["low"] <= people <= raw["high"] for raw, people in rates)
        correlation = round(found["rank_correlation"]["value"], 2)
        assert (correlation, found["can_rank"], covered, (min(kappas), max(kappas))) == row
    report = cli("report", "--dataset", "d", "--json").data
    figures = [values(one, ["kappa", "kappa_vs_people"]) for one in report["judges"]]
    assert figures == [pytest.approx([0.656, 0.607], abs=5e-4), pytest.approx([0.509, 0.456], abs=5e-4)]
    assert [one["kappa_between"]["value"] for one in report["humans"]] == pytest.approx([0.712, 0.591], abs=5e-4)


@pytest.mark.exhaustive
def test_win_rates_on_public_pairs(load, systems):
    load("pandalm-pairs", 0)
    [found] = systems("--by", "metadata.system", judge="gpt-3.5-turbo")
    wins = {"llama-7b": 0.711, "pythia-6.9b": 0.523, "bloom-7b": 0.489, "opt-7b": 0.422, "cerebras-gpt-6.7B": 0.338}
    assert {name: round(row["people_rate"]["value"], 3) for name, row in found["by_name"].items()} == wins
    assert "no usable answer on 25 items" in found["sentences"]["cautions"][0]


def test_a_win_counts_for_the_side_that_was_chosen_and_a_tie_counts_half(db, systems):
    better = {"key": "better", "question": "Which is better?", "scale": "preference"}
    dataset, said = factories.dataset(name="d", version=factories.rubric(better)), {}
    for a, b, choice in [("x", "y", "a"), ("y", "x", "b"), ("x", "y", "tie"), ("y", "x", "a"), ("x", "x", "a")]:
        [item] = factories.add_items(dataset, 1, metadata={"system_a": a, "system_b": b})
        said[item] = choice
    Item.objects.update(output="", output_a="One", output_b="Two")
    factories.add_labels(dataset, "ann", said, "better")
    factories.add_verdicts(dataset, "j", dict.fromkeys(said, "b"), "better")
    [found] = systems()
    assert (found["measure"], found["by_name"]["x"]["items"]) == ("win_rate", 4)
    assert [values(row) for row in found["systems"]] == [[0.625, 0.5, 0.625], [0.375, 0.5, 0.375]]
    assert systems("--by", "metadata.system_a") == [found]
