"""The Fit page, sent as it is rendered."""

import numpy as np
import pytest

from annotations.models import SYSTEM
from calibration.lab import costs, plots
from calibration.lab.queries import Price
from judging.models import JudgeVersion
from tests import factories, forms
from tests.calibration.lab.test_diagnosis import World

PAGE, MAKE = "/datasets/photos/fit", "Make the fitted judge"


@pytest.fixture
def world(db):
    world = World(90)
    world.judge(world.seen(0.35, lean=-1), "harsh")
    return world


@pytest.fixture
def eve(team, signed_in):
    return signed_in(team.eve)


def made():
    return [str(version) for version in JudgeVersion.objects.filter(provider="fitted").order_by("pk")]


def test_it_needs_no_choice_and_leads_on_to_the_gate(world, eve):
    form = forms.find(eve, PAGE, MAKE)
    text = forms.text(form.submit())
    assert "harsh-fitted@1 reaches the gate's line" in text
    assert "Take it to the gate" in text
    form.submit()
    forms.submit(eve, PAGE, MAKE)
    assert made() == ["harsh-fitted@1"]


def test_the_tables_count_every_item_and_the_fit_moves_them_to_the_diagonal(world, eve):
    world.judge(np.where(np.arange(90) < 3, np.nan, world.seen(0.35, lean=-1)), "patchy")
    tables = forms.parse(eve.get(f"{PAGE}?judge=patchy")).findall(".//table[@class='matrix']")
    before, after = (
        np.array([[int(forms.text_of(cell)) for cell in row.iter("td")] for row in table.find("tbody")])
        for table in tables
    )
    assert (before.sum(), after.sum(), before[:, -1].sum(), after[:, -1].sum()) == (90, 90, 3, 3)
    assert np.trace(after) > np.trace(before) + 20


def test_a_stale_page_or_a_taken_name_makes_nothing(world, eve):
    form = forms.find(eve, PAGE, MAKE)
    taken = form.submit(key="harsh")
    assert "another kind of judge" in forms.text(taken)
    factories.add_labels(
        world.dataset, "one", dict.fromkeys(more := factories.add_items(world.dataset, 5), "5"), "quality"
    )
    factories.add_verdicts(world.dataset, "harsh", dict.fromkeys(more, "1"), "quality")
    assert "changed after you opened it" in forms.text(form.submit())
    assert made() == []


def test_with_no_gain_or_too_few_labels_it_offers_no_version(world, eve):
    world.judge(world.truth * 1.0, "right")
    factories.add_verdicts(world.dataset, "new", dict.fromkeys(world.items[:5], "3"), "quality")
    for judge, why in (("right", "gains nothing"), ("new", "too little to go on")):
        text = forms.text(eve.get(f"{PAGE}?judge={judge}"))
        assert why in text
        assert MAKE not in text


def test_a_panel_is_drawn_against_its_cost_and_made_at_the_size_chosen(world, eve):
    world.judge(world.seen(0.4, lean=1), "kind")
    world.judge(world.seen(3), "noise")
    assert "needs a price" in forms.text(eve.get(f"{PAGE}?panel=1"))
    for name in ("harsh", "kind", "noise"):
        costs.state(SYSTEM, world.dataset, Price(judge=name, per_thousand=2))
    page = forms.parse(eve.get(f"{PAGE}?panel=1"))
    dots = [link.get("href") for link in page.iter("{http://www.w3.org/2000/svg}a")]
    assert [href[-6:] for href in dots] == ["keep=1", "keep=2", "keep=3"]
    forms.submit(eve, dots[1], MAKE)
    fit = JudgeVersion.objects.get(provider="fitted").settings["fit"]["quality"]
    assert ({term["judge"] for term in fit["terms"]}, made()) == ({"harsh@1", "kind@1"}, ["panel@1"])
    assert "Tick the judges" in forms.text(forms.submit(eve, dots[1], "Show", judges=[]))


@pytest.mark.parametrize("named", [True, False])
def test_a_dot_agrees_with_gold_just_where_it_lies_in_a_band(named):
    random = np.random.default_rng(0)
    gold = random.integers(5, size=300)
    scores = gold + random.normal(0, 1, 300)
    scores = scores.round().clip(0, 4) if named else scores
    plot = plots.scores_against_gold("", scores, gold, [1.0, 1.4, 3.2], 1, "12345", named=named)
    assert sum(int(dot.title.split()[0]) for dot in plot.dots) == 300
    for dot in plot.dots:
        across = [band for band in plot.bands if band.y < dot.y < band.y + band.height]
        assert dot.agrees == any(band.x <= dot.x <= band.x + band.width for band in across)
