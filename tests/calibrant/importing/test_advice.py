"""A message names the control of the door that it came through."""

import pytest

from tests import factories, forms
from tests.calibrant.importing import making


@pytest.mark.parametrize(
    ("files", "control"),
    [
        ({"a.csv": "id,answer\nnew,x"}, "Columns"),
        ({"a.csv": "id,output\nnew,é".encode("cp1252")}, "Encoding"),
        ({"a.csv": "output\nx", "b.csv": "output\ny"}, "File to read"),
        ({"a.csv": "item_id,correct\ni0,yes"}, "One annotator for all"),
        ({"a.csv": "item_id,annotator,value\ni0,ana,yes"}, "Criterion"),
        ({"a.csv": "item_id,annotator,correct\ni1,ana,no"}, "One annotator for all"),
        ({"a.csv": "item_id,judge,correct\ni1,gpt,no"}, "Trial, for a repeated run"),
    ],
)
def test_the_upload_page_names_controls_that_it_has(eve, upload, photos, files, control):
    factories.add_labels(photos, "ana", {photos.items.get(key="i1"): "yes"})
    factories.add_verdicts(photos, "gpt", {photos.items.get(key="i1"): "yes"})
    page = forms.submit(eve, upload(files), "Import")
    assert f"(under “{control}”)" in forms.text(page)
    assert "--" not in forms.text(page)
    assert control in [forms.text_of(one) for one in forms.parse(page).iter() if one.tag in ("label", "h2")]


def test_the_api_names_its_options_and_the_command_its_flags(team, api, bring, photos):
    said = api(team.eve).post("datasets/photos/imports", {"rows": [{"answer": "x"}]}).json()["error"]
    assert '"map": {"output": "COLUMN"}' in said
    assert "--map output=COLUMN" in bring("items", "a.csv", "answer\nx", code=2)


def test_a_missing_rubric_is_to_be_added_through_the_same_door(team, api, bring):
    assert "POST /api/v1/rubrics" in api(team.eve).post("datasets", {"name": "new", "rubric": "nope"}).json()["error"]
    assert "`calibrant rubric add`" in bring("items", "a.csv", "output\nx", "--rubric", "nope", code=2)


def test_a_sheet_can_come_with_120_photos(eve, upload):
    factories.dataset()
    sheet = making.delimited([["image", "output"], *([f"{n}.png", n] for n in range(120))])
    page = upload({"a.csv": sheet} | {f"{n}.png": factories.png(n) for n in range(120)})
    assert "Added 120 items." in forms.text(forms.submit(eve, page, "Import"))


def test_too_many_files_are_refused_with_the_limit_and_the_way_round_it(upload, settings):
    factories.dataset()
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    page = upload({"a.csv": "output\nx", "1.png": b"x", "2.png": b"x"})
    assert page.status_code == 400
    assert "limited to 2 files, and nothing was saved. Put them in a ZIP" in forms.text(page)
