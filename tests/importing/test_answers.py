"""Labels and verdicts from long and wide sheets, and from Calibrant's own exports."""

import pytest

from annotations import adjudication
from annotations.models import Gold, Label
from judging.models import Verdict
from tests import factories
from tests.importing import making

EXPECTED = {("i0", "ana", "correct"): "yes", ("i0", "ben", "correct"): "no", ("i1", "ana", "correct"): "yes"}
SHEETS = {
    "long": ("Item ID;Annotator;Dimension;Value\ni0;ana;Correct;YES\ni0;ben;correct;false\ni1;Ana;correct;Pass", []),
    "a column per criterion": ("id,rater,correct,quality\ni0,ana,true,\ni0,ben,No,\ni1,ana,1,", []),
    "a column per rater": ("id,ana,ben\ni0,yes,no\ni1,yes,", ["--criterion", "correct"]),
    "a column per both": ("id,ana correct,correct (ben)\ni0,y,n\ni1,y,", []),
    "mapped": (
        "Ref,A,B\ni0,y,n\ni1,y,",
        ["--map", "id=Ref", "--map", "annotator.ana=A", "--map", "annotator.ben=B", "--criterion", "correct"],
    ),
}


@pytest.mark.parametrize("shape", SHEETS)
def test_each_shape_of_sheet_gives_the_same_labels(bring, photos, shape):
    content, flags = SHEETS[shape]
    assert bring("labels", "a.csv", content, *flags)["added"] == 3
    assert making.labels() == EXPECTED
    assert bring("labels", "a.csv", content, *flags)["unchanged"] == 3
    assert sorted(Gold.objects.values_list("state", flat=True)) == ["disputed", "provisional"]


def test_bad_labels_are_all_named_and_none_is_taken(bring, photos):
    rows = [
        "i0,ana,quality,4.0E+00",
        "i9,ana,quality,4",
        "i1,ana,quality,6",
        "i1,ana,tone,1",
        "i0,ana,quality,3",
        "i2,,quality,1",
    ]
    said = bring("labels", "a.csv", "\n".join(["item_id,annotator,criterion,value", *rows]), code=2)
    causes = [
        "3: the dataset has no item 'i9'",
        "4: '6' is not a value",
        "5: the rubric has no",
        "6: row 2 has",
        "7: annotator",
    ]
    assert [cause for cause in causes if f"a.csv, row {cause}" not in said] == []
    assert not Label.objects.exists()


def test_a_changed_verdict_needs_another_trial_and_a_blank_is_a_failure(bring, photos):
    head = "item_id,judge,dimension,value,reason\n"
    bring("verdicts", "a.csv", head + "i0,acme/j-1,correct,yes,Fine\ni1,acme/j-1,correct,,")
    assert making.verdicts() == {("i0", "acme/j-1", "correct"): "yes", ("i1", "acme/j-1", "correct"): "no_value"}
    assert "--trial" in bring("verdicts", "b.csv", head + "i0,acme/j-1,correct,no,", code=2)
    bring("verdicts", "b.csv", head + "i0,acme/j-1,correct,no,", "--trial", "second")
    assert Verdict.objects.get(trial="main", item__key="i0").explanation == "Fine"


@pytest.fixture
def studied(team):
    dataset = factories.dataset()
    fields = {"output": '=1+1\n"é"', "reference": "'-007", "metadata": {"model": "v2", "n": [1, 2.5]}}
    items = factories.add_items(dataset, 3, pictures=True, **fields)
    factories.add_labels(dataset, "ana", dict.fromkeys(items, "yes"))
    factories.add_labels(dataset, "ben", {items[0]: "no", items[1]: "yes"})
    factories.add_verdicts(dataset, "acme", {items[0]: "no", items[1]: None})
    adjudication.settle(team.lee, dataset, "i0", {"correct": "no"})
    return dataset


def _held(name):
    gold = Gold.objects.filter(item__dataset__name=name).order_by("item__key").values_list("state", "level")
    fields = making.items("key", "images", "output", "reference", "metadata", name=name)
    return fields, making.labels(name), making.verdicts(name), list(gold)


def test_an_exported_zip_imports_again_unchanged(cli, studied, tmp_path):
    assert cli("export", "all", "--dataset", "photos", "--output", tmp_path / "all.zip").code == 0
    assert cli("import", "all", tmp_path / "all.zip", "--dataset", "photos", "--json").data["added"] == 0
    assert cli("import", "all", tmp_path / "all.zip", "--dataset", "copy").code == 0
    assert _held("copy") == _held("photos")


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_each_exported_table_imports_again_unchanged(cli, studied, tmp_path, kind):
    for table in ("items", "labels", "verdicts"):
        file = tmp_path / f"{table}.{kind}"
        assert cli("export", table, "--dataset", "photos", "--output", file).code == 0
        done = cli("import", table, file, "--dataset", "copy", "--rubric", "captions")
        assert done.code == 0, done.err
    assert _held("copy")[:3] == _held("photos")[:3]
