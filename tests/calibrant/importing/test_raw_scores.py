"""Verdicts on a judge's own scale, in and out of files."""

import pytest

from annotations.models import SYSTEM
from calibration.lab.scope import Scope
from calibration.lab.variants import fitting
from judging.models import Verdict
from tests import factories

SCORES = 'item_id,judge,value\ni0,a,7\ni1,a,"0,85"\ni2,a,-1e-3\ni3,a,40%\ni4,a,NA\ni5,a,0\n'
STORED = [(7, ""), (0.85, ""), (-0.001, ""), (0.4, ""), (None, "no_value"), (0, "")]


@pytest.fixture
def take(cli, tmp_path):
    dataset = factories.dataset(30)

    def run(text, *options):
        (tmp_path / "scores.csv").write_text(text)
        return cli("import", "verdicts", tmp_path / "scores.csv", "--dataset", "photos", *options)

    run.dataset = dataset
    return run


def stored():
    return list(Verdict.objects.filter(level=None).order_by("item").values_list("raw_score", "failure"))


def test_raw_scores_are_stored_once_and_never_changed(take):
    assert [take(SCORES, "--raw").code for _ in range(2)] == [0, 0]
    assert stored() == STORED
    assert "another value" in take(SCORES.replace("a,7", "a,8"), "--raw").err
    assert "another value" in take("item_id,judge,value\ni5,a,0\n").err


@pytest.mark.parametrize("word", ["high", "inf", "1e999", "7/10"])
def test_what_is_no_number_is_refused(take, word):
    assert "is no raw score" in take(f"item_id,judge,value\ni0,a,1\ni1,a,{word}\n", "--raw").err
    assert stored() == []


def test_they_come_back_from_an_export_and_from_a_column_of_their_name(take, api, team):
    take(SCORES, "--raw")
    exported = api(team.eve).get("datasets/photos/export?table=verdicts&format=csv").getvalue().decode()
    for text in (exported, SCORES.replace("value", "Raw score")):
        Verdict.objects.all().delete()
        assert take(text).code == 0
        assert stored() == STORED


def test_a_members_late_verdict_makes_its_panels_stale(take):
    gold = {item: ("no", "yes")[at % 2] for at, item in enumerate(take.dataset.items.order_by("pk"))}
    factories.add_labels(take.dataset, "ana", gold)
    rows = [f"i{at},{name},{at % 2 * 5 + at / 30}\n" for at in range(30) for name in "ab"]
    take("item_id,judge,value\n" + "".join(rows[1:]), "--raw")
    _, version = fitting.make(Scope(SYSTEM, take.dataset), fitting.NewFit(judges=["a", "b"], key="panel"))
    take("item_id,judge,value\n" + rows[0], "--raw")
    assert list(version.verdicts.filter(stale=True).values_list("item__key", flat=True)) == ["i0"]
