"""Simulated raters are never dropped as worked out, and a column that is worked out always is."""

import random
import statistics

import pytest

from annotations.files.meaning.worked_out import Cell, find


def simulated(seed, raters, rows, accuracy, levels):
    draw = random.Random(seed)
    truth = [draw.randrange(levels) for _ in range(rows)]
    return [[one if draw.random() < accuracy else draw.randrange(levels) for one in truth] for _ in range(raters)]


def dropped(columns):
    cells = {f"r{at}": [Cell(f"{one:g}", one, one == int(one)) for one in some] for at, some in enumerate(columns)}
    return [name for name, finding in find(cells).items() if finding.sure]


@pytest.mark.parametrize("rows", [10, 40, 300])
@pytest.mark.parametrize("levels", [2, 5])
def test_raters_are_kept(rows, levels):
    sheets = (simulated(seed, 3 + seed % 2, rows, 0.6 + seed % 4 / 10, levels) for seed in range(40))
    assert [found for sheet in sheets if (found := dropped(sheet))] == []


@pytest.mark.parametrize("formula", [statistics.median, statistics.fmean, max, lambda row: int(len(set(row)) == 1)])
def test_a_formula_is_found_whatever_its_heading(formula):
    raters = simulated(0, 3, 300, 0.8, 2)
    assert dropped([*raters, [formula(row) for row in zip(*raters, strict=True)]]) == ["r3"]


def beside_two_raters(heading):
    """What is found of a column that never contradicts both."""
    given = {"gpt 4": [1, 0, 1, 1, 0], "Ben": [1, 0, 0, 1, 1], heading: [1, 0, 0, 1, 1]}
    return find({name: [Cell(str(one), one, True) for one in some] for name, some in given.items()})[heading]


@pytest.mark.parametrize("heading", ["Sum Lee", "cy@media.org", "gemini-final", "gpt 4 final", "Ana Gold"])
def test_a_name_that_holds_a_summarys_word_is_kept_with_a_warning(heading):
    assert not beside_two_raters(heading).sure


@pytest.mark.parametrize("heading", ["Gold", "Final label", "majority_vote", "Consensus of Ben and GPT 4", "最终标签"])
def test_a_heading_that_is_only_a_summarys_settles_it(heading):
    assert beside_two_raters(heading).sure
