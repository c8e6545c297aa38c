"""Run by `test_item_fields`, in a copy of the checkout that declares the field `audience`."""

import pytest

from annotations.datasets import items
from annotations.files.formats import spreadsheets
from annotations.models import SYSTEM, Item
from calibrant.exports import downloads
from calibration.models.scoring import ScoredItem
from judging import harness
from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.judging import making

QUOTED = "<audience>\nChildren\n</audience>"


@pytest.fixture
def item(cli, tmp_path):
    factories.dataset()
    (tmp_path / "items.csv").write_text("id,output,Reader\na,A cat.,Children\n")
    assert cli("import", "items", tmp_path / "items.csv", "--dataset", "photos").code == 0
    return Item.objects.get()


def test_it_is_imported_by_its_synonym_and_tells_items_apart(item):
    assert (item.audience, item.metadata) == ("Children", {})
    assert item.content_hash == items.build(output="A cat.", audience="Children").content_hash
    assert item.content_hash != items.build(output="A cat.").content_hash


def test_it_is_shown_at_the_desk_on_the_item_page_and_by_the_api(item, team, api, signed_in):
    shown = api(team.ana).post("datasets/photos/next").json()["item"]
    assert shown["audience"] == api(team.eve).get(f"items/{item.pk}").json()["audience"] == "Children"
    assert '"audience": "Audience"' in signed_in(team.ana).get("/datasets/photos/label").text
    assert "AudienceChildren" in forms.text(signed_in(team.eve).get(f"/items/{item.pk}"))


def test_a_judge_reads_it(item, provider):
    version = making.version()
    judgement = harness.judge(version, item)
    assert QUOTED in provider.requests[-1].text
    assert judgement.input_hash != harness.input_hash(version, making.item())


def test_it_is_scored_and_kept(provider, team, api):
    make_live(factories.dataset(), making.version(), team.lee)
    assert api(team.sam).post("datasets/photos/score", {"output": "A cat.", "audience": "Children"}).status_code == 200
    assert QUOTED in provider.requests[-1].text
    assert ScoredItem.objects.get().as_item().audience == "Children"


def test_it_is_exported_last_and_an_export_without_it_is_still_known(item):
    export = downloads.start(SYSTEM, item.dataset, downloads.Export(table="items", format="csv"))
    header, row = (line.split(",") for line in b"".join(export.content).decode().splitlines())
    assert (header[-2:], row[-1]) == (["metadata", "audience"], "Children")
    assert spreadsheets.is_export(header)
    assert spreadsheets.is_export(header[:-1])


def test_empty_it_changes_no_hash_and_no_request(provider, db):
    factories.rubric()
    item = making.item(output="A <audience>.")
    judgement = harness.judge(making.version(), item)
    assert "<output>\nA <audience>.\n</output>" in provider.requests[-1].text
    assert (item.content_hash, item.picture) == ("660f4de483ef311572fb3bad3df4b780", "94e2edc4a722db7948da2de04ec1328b")
    assert judgement.input_hash == "11043d0a2039ffc851ba2f0d79415351b8409c1c2a4ccb956eca6b63cdb5f6d0"
