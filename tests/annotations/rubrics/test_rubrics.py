import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotations.core.specs import read_yaml
from annotations.labelling import queue
from annotations.models import Gold, RubricVersion
from annotations.rubrics import rubric_versions
from annotations.rubrics.rubric_spec import MAX_CRITERIA, MAX_LEVELS, RubricSpec
from tests import factories, forms
from tests.factories import CORRECT, QUALITY

awkward = st.sampled_from(["no", "1.10", "007", "null", "~", "a: b", "# x", "是", "- y", "*z", "two\nlines", "'q\""])


@given(st.lists(awkward, min_size=2, max_size=5, unique=True), awkward, st.booleans())
def test_downloaded_yaml_reads_back_as_typed(levels, text, described):
    levels = dict.fromkeys(levels, text) if described else levels
    spec = RubricSpec(key="r", criteria=[{"key": "null", "question": text, "scale": "nominal", "levels": levels}])
    assert read_yaml(spec.yaml(), RubricSpec).model_dump_json() == spec.model_dump_json()


def form(version, **changes):
    """The editor's fields for the one criterion `correct`."""
    fields = {"key": "correct", "question": "Is it right?", "scale": "binary", "definition": 1, "use_reference": "on"}
    fields |= {"value": ["yes", "no"], "description": ["", ""]} | changes
    return {"key": "captions", "newest": version.pk, "action": "save"} | {f"0-{k}": v for k, v in fields.items()}


@pytest.fixture
def labelled(team):
    dataset = factories.dataset(2, overlap=1)
    factories.add_labels(dataset, "ana", dict.fromkeys(dataset.items.all(), "yes"))
    return dataset


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"question": "Is all of it\r\nright?"}, "Reworded"),
        ({"change": "redefine"}, "Redefined"),
        ({"scale": "ordinal", "value": ["bad", "good", ""], "description": ["", "", ""]}, "Redefined"),
    ],
)
def test_rewording_keeps_labels_and_redefining_queues_them_again(labelled, team, signed_in, changes, kind):
    eve, old = signed_in(team.eve), labelled.rubric_version
    url, data = f"/rubrics/{old.pk}/edit", form(old, **changes) | {"pin": "photos"}
    assert f">{kind}</span>" in eve.post(url, data | {"action": "preview"}).text
    assert RubricVersion.objects.count() == 1
    assert f">{kind}</span>" in eve.post(url, data, follow=True).text
    labelled.refresh_from_db()
    assert str(labelled.rubric_version) == "captions@2" and "\r" not in labelled.rubric_version.criteria[0].question
    assert len(queue.take(labelled, team.ana, 5)) == (0 if kind == "Reworded" else 2)
    assert Gold.objects.filter(definition=old.criteria[0].definition, level=1).count() == 2


def test_redefining_an_old_version_never_revives_another_definitions_labels(team, signed_in):
    first, second = factories.rubric(CORRECT), factories.rubric(CORRECT | {"definition": 2})
    signed_in(team.eve).post(f"/rubrics/{first.pk}/edit", form(second, change="redefine"))
    assert rubric_versions.get_version("captions").criteria[0].definition.number == 3


def test_an_unchanged_form_adds_nothing_and_a_bad_one_loses_nothing(team, signed_in):
    eve, version = signed_in(team.eve), factories.rubric()
    url = f"/rubrics/{version.pk}/edit"
    assert "Nothing changed" in eve.post(url, form(version), follow=True).text
    text = eve.post(url, form(version, question="Kept <text>", scale="nominal", value=["a", "a"])).text
    assert "Criterion 1: a level is given twice" in text and "Kept &lt;text&gt;" in text
    text = eve.post(url, {"yaml": "key: captions\ncriteria: [", "action": "save"}).text
    assert "not valid YAML" in text and "criteria: [" in text
    assert RubricVersion.objects.count() == 1


def test_no_one_adds_to_a_rubric_or_over_a_version_that_they_have_not_seen(team, signed_in):
    eve, first = signed_in(team.eve), factories.rubric()
    assert "already a rubric" in eve.post("/new-rubric", form(first, question="Mine?")).text
    second = factories.rubric(CORRECT, QUALITY)
    assert "Someone saved captions@2" in eve.post(f"/rubrics/{first.pk}/edit", form(first, question="Mine?")).text
    assert rubric_versions.get_version("captions") == second


def test_a_version_is_pinned_and_downloaded_from_its_page(labelled, team, signed_in, cli, tmp_path):
    eve, version = signed_in(team.eve), factories.rubric(CORRECT, QUALITY)
    assert "That queues quality for labelling" in eve.get(f"/rubrics/{version.pk}").text
    assert (
        "now label photos under captions@2"
        in eve.post(f"/rubrics/{version.pk}", {"dataset": "photos"}, follow=True).text
    )
    (tmp_path / "r.yaml").write_bytes(eve.get(f"/rubrics/{version.pk}/yaml").content)
    assert cli("rubric", "add", tmp_path / "r.yaml", "--json").data == {"rubric": "captions@2", "added": False}


def test_the_api_writes_previews_and_compares(team, api):
    eve = api(team.eve)
    assert (
        sum(len(eve.get(f"rubrics/{one['id']}").json()["criteria"]) for one in eve.get("rubrics").json()["rubrics"])
        == 13
    )
    first = eve.post("rubrics", {"key": "captions", "criteria": [CORRECT, QUALITY]}).json()
    stored = eve.get(f"rubrics/{first['id']}").json()
    assert not eve.post("rubrics", {"key": "captions", "criteria": stored["criteria"]}).json()["added"]
    shrunk = {"key": "captions", "criteria": [QUALITY | {"levels": [1, 2, 3, 4]}]}
    assert [row["change"] for row in eve.post("rubrics/preview", shrunk).json()["criteria"]] == ["redefined", "removed"]
    second = eve.post("rubrics/from-yaml", {"yaml": stored["yaml"].replace("right", "true")}).json()
    correct, quality = eve.get(f"rubrics/{second['id']}/diff?against=captions@1").json()["criteria"]
    assert {"kind": "added", "text": "true"} in correct["diff"] and quality["change"] == "unchanged"


def test_writing_a_rubric_in_the_browser(team, open_page):
    page = open_page(team.eve)
    page.goto("/new-rubric")
    page.get_by_label("Name").fill("charts")
    page.get_by_label("Key", exact=True).fill("correct")
    page.get_by_label("Question").fill("Is it right?")
    page.get_by_role("button", name="Add a criterion").click()
    second = page.get_by_role("region", name="Criterion 2")
    second.get_by_label("Scale").select_option("ordinal")
    second.get_by_label("Lowest value that passes").fill("4")
    second.get_by_label("Key", exact=True).fill("quality")
    second.get_by_label("Question").fill("How good?")
    second.get_by_label("Description of level 5").fill("Flawless: really.")
    page.get_by_role("button", name="Edit as YAML").click()
    assert "Flawless: really." in page.get_by_label("YAML").input_value()
    page.get_by_role("button", name="Edit as a form").click()
    page.get_by_role("button", name="Save version").click()
    page.get_by_text("Saved charts@1.").wait_for()
    correct, quality = rubric_versions.get_version("charts").criteria
    assert (correct.scale, quality.pass_level, quality.options[-1]) == ("binary", 3, (5, "Flawless: really."))


def test_the_largest_rubric_fits_the_form(team, signed_in):
    levels = {f"level {n}": "Words." for n in range(MAX_LEVELS)}
    criteria = [
        {"key": f"c{n}", "question": "Which?", "scale": "ordinal", "levels": levels} for n in range(MAX_CRITERIA)
    ]
    version = factories.rubric(*criteria)
    data = {"key": "captions", "newest": version.pk, "action": "save", "note": "", "csrfmiddlewaretoken": ""}
    for n, criterion in enumerate(criteria):
        data |= {f"{n}-{name}": criterion[name] for name in ("key", "question", "scale")}
        data |= {f"{n}-value": list(levels), f"{n}-description": list(levels.values()), f"{n}-definition": 1}
        data |= {f"{n}-use_reference": "on", f"{n}-pass_at": "", f"{n}-change": "reword"}
    assert "Nothing changed" in signed_in(team.eve).post(f"/rubrics/{version.pk}/edit", data, follow=True).text


def test_a_starter_is_offered_before_it_is_stored(team, signed_in):
    form = forms.find(signed_in(team.eve), "/new-dataset", "Create dataset")
    assert (form.fields["rubric"], rubric_versions.versions()) == (["image-task@1"], [])
    form.submit(name="invoices", rubric="extraction@1")
    assert [str(version) for version in rubric_versions.versions()] == ["extraction@1"]
