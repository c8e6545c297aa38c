"""Which version of a recorded judge a file's verdicts go to."""

import unicodedata

import pytest

from annotations.datasets import dataset_settings
from annotations.models import SYSTEM
from judging.models import Verdict
from tests import factories

HEAD = "item_id,judge,criterion,value\n"
FIRST = HEAD + "i0,gpt,correct,yes\ni1,gpt,correct,no\n"
SECOND = HEAD + "i0,gpt,correct,no\ni1,gpt,correct,yes\n"


def reword(dataset, question="Is it true?"):
    dataset_settings.pin(
        SYSTEM, dataset, factories.rubric(factories.CORRECT | {"question": question}, factories.QUALITY)
    )


def held(name="photos"):
    found = {}
    for verdict in Verdict.objects.filter(item__dataset__name=name).order_by("item__key"):
        found.setdefault(str(verdict.version), []).append(verdict.level)
    return found


@pytest.fixture
def two_versions(bring, photos):
    bring("verdicts", "a.csv", FIRST)
    reword(photos)
    bring("verdicts", "a.csv", SECOND)
    assert held() == {"gpt@1": [1, 0], "gpt@2": [0, 1]}


def test_a_file_repeated_after_a_rewording_adds_nothing(bring, photos):
    bring("verdicts", "a.csv", FIRST)
    reword(photos)
    assert bring("verdicts", "a.csv", FIRST)["kinds"] == {"verdicts": {"added": 0, "unchanged": 2}}
    assert held() == {"gpt@1": [1, 0]}


def test_the_file_of_any_version_can_be_repeated_and_so_can_both_under_one_name(bring, two_versions):
    files = (FIRST, SECOND, FIRST + SECOND.removeprefix(HEAD))
    assert [bring("verdicts", "a.csv", file)["unchanged"] for file in files] == [2, 2, 4]


def test_a_new_run_is_kept_whole_though_each_value_is_some_earlier_versions(bring, photos, two_versions):
    reword(photos, "Is it so?")
    bring("verdicts", "a.csv", HEAD + "i0,gpt,correct,yes\ni1,gpt,correct,yes")
    assert held()["gpt@3"] == [1, 1]


def test_each_version_leaves_under_its_own_name_and_comes_back_apart(cli, two_versions, tmp_path):
    rows = cli("export", "verdicts", "--dataset", "photos", "--json").data
    assert [row["judge"] for row in rows] == ["gpt@1", "gpt@1", "gpt@2", "gpt@2"]
    cli("export", "all", "--dataset", "photos", "--output", tmp_path / "all.zip")
    assert cli("import", "all", tmp_path / "all.zip", "--dataset", "copy").code == 0
    assert held("copy") == {"gpt-v1@1": [1, 0], "gpt-v2@1": [0, 1]}


def verdicts_of(*names):
    rows = (f'i{at},"{name}",correct,yes' for at, name in enumerate(names))
    return {"a.csv": "\n".join(["item_id,judge,criterion,value", *rows])}


def test_a_judge_spelled_in_another_case_is_the_same_judge(door, photos):
    door.imports("verdicts", verdicts_of("GPT", "gpt"))
    summary = door.imports("verdicts", verdicts_of("gpt", "Gpt", "gPT"))
    assert (summary["added"], summary["unchanged"], held("photos")) == (1, 2, {"GPT@1": [1, 1, 1]})


def test_judges_that_a_dataset_holds_apart_stay_apart_and_leave_apart(cli, bring, photos, tmp_path):
    for name in ("GPT", "gpt"):
        factories.add_verdicts(photos, name, {})
    notes = bring("verdicts", "a.csv", verdicts_of("GPT", "gpt")["a.csv"])["notes"]
    assert "Separate judges whose names differ only in letter case: GPT, gpt." in notes
    cli("export", "all", "--dataset", "photos", "--output", tmp_path / "all.zip")
    cli("import", "all", tmp_path / "all.zip", "--dataset", "copy")
    assert held("copy") == held("photos") == {"GPT@1": [1], "gpt@1": [1]}


@pytest.mark.parametrize(
    "names", [("mode\u0300le", "large (v2)", "llava:13b"), ("gpt-4o, t=0.7 [cot]", "न्यायाधीश", "通义（大）#2")]
)
def test_judges_keep_the_names_that_other_tools_gave_them(door, cli, photos, names):
    assert door.imports("verdicts", verdicts_of(*names))["added"] == 3
    composed = [unicodedata.normalize("NFC", name) for name in names]
    assert [row["judge"] for row in cli("export", "verdicts", "--dataset", "photos", "--json").data] == composed
    assert door.imports("verdicts", verdicts_of(*names))["unchanged"] == 3
    assert composed[1] in cli("report", "--dataset", "photos").out


@pytest.mark.parametrize("name", ["=1+1", "a/../b", "<b>", "a\x07b", "a\u202eb", "x" * 101])
def test_a_name_that_no_page_or_address_could_hold_is_refused(bring, photos, name):
    assert "cannot name a judge" in bring("verdicts", "a.csv", verdicts_of(name)["a.csv"], code=2)
