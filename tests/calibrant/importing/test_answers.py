"""Labels and verdicts from long and wide sheets, and from Calibrant's own exports."""

import pytest

from annotations.labelling import adjudication
from annotations.models import Gold, Label
from judging.models import Verdict
from tests import factories
from tests.calibrant.importing import making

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


def test_two_spellings_of_a_new_name_are_one_person(bring, photos):
    bring("labels", "a.csv", "item_id,annotator,correct\ni0,émile,yes\ni1,ÉMILE,no")
    assert bring("labels", "b.csv", "item_id,annotator,correct\ni0,Émile,yes")["added"] == 0
    assert making.labels() == {("i0", "émile", "correct"): "yes", ("i1", "émile", "correct"): "no"}


OWN_REASONS = {
    "after the name": ("item_id,gpt correct,claude correct,gpt reason,claude reason", []),
    "before the name": ("item_id,gpt,claude,Reason (gpt),explanation_claude", ["--criterion", "correct"]),
    "after the heading": ("item_id,gpt correct,claude correct,gpt correct reason,claude correct reason", []),
    "mapped": (
        "item_id,gpt correct,claude correct,gpt why,B",
        ["--map", "explanation=gpt why", "--map", "explanation=B", "--map", "judge.claude=B"],
    ),
}


@pytest.mark.parametrize("shape", OWN_REASONS)
def test_a_reason_goes_to_the_judge_whose_column_it_is(bring, photos, shape):
    head, flags = OWN_REASONS[shape]
    bring("verdicts", "a.csv", f"{head}\ni0,yes,no,Sharp,Blurred", *flags)
    assert dict(Verdict.objects.values_list("version__judge__key", "explanation")) == {
        "gpt": "Sharp",
        "claude": "Blurred",
    }


@pytest.mark.parametrize(("kind", "heading"), [("verdicts", "reason"), ("labels", "note")])
def test_a_reason_that_is_nobodys_own_is_kept_only_where_one_rater_answered(bring, photos, kind, heading):
    summary = bring(kind, "a.csv", f"item_id,a correct,b correct,{heading}\ni0,yes,no,Whose?\ni1,,no,Blurred")
    texts = [*Verdict.objects.values_list("item__key", "explanation"), *Label.objects.values_list("item__key", "note")]
    assert sorted(texts) == [("i0", ""), ("i0", ""), ("i1", "Blurred")]
    assert "which does not say whose it is: 2." in summary["notes"][-1]


def test_an_error_and_a_criterions_reason_stay_with_their_own_values(bring, photos):
    bring("verdicts", "a.csv", "item_id,gpt correct,claude correct,gpt error\ni0,,no,timeout")
    assert making.verdicts() == {("i0", "gpt", "correct"): "timeout", ("i0", "claude", "correct"): "no"}
    bring("labels", "a.csv", "id,rater,correct,quality,quality note\ni0,ana,yes,2,Blurred")
    assert dict(Label.objects.values_list("definition__key", "note")) == {"correct": "", "quality": "Blurred"}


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
