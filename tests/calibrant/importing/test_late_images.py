"""An item that came without its images can gain them."""

import io

import pytest
from django.core.files.storage import default_storage

from annotations.datasets import splits
from annotations.images import image_store
from annotations.labelling import derived_state
from annotations.models import SYSTEM, Dataset, Item
from calibrant.backups.write import write as backup
from calibrant.importing.writing import publish
from calibration.scoring import image_use
from judging.models import Verdict
from tests import factories
from tests.calibrant.importing import making
from tests.judging import making as judges

SHEET = making.delimited([["id", "photo", "output"], *([f"a{n}", f"{n % 2}.png", f"Cat {n}"] for n in range(12))])
AS_IMAGES = ("--map", "images=photo")


@pytest.fixture
def text_only(bring, write):
    """Twelve outputs of two photos, imported with the photos' names as metadata."""

    def text_only(share):
        for n in range(2):
            write(f"{n}.png", factories.png(8100 + n))
        bring("items", "a.csv", SHEET, "--sealed-share", share)
        return Dataset.objects.get()

    return text_only


def test_items_gain_their_images_once_and_both_readings_of_the_file_still_match(text_only, bring):
    text_only(0)
    hashes = making.items("content_hash")
    summary = bring("items", "a.csv", SHEET, *AS_IMAGES)
    assert (summary["added"], summary["supplemented"]) == (0, 12)
    assert [image_store.read(name) for (name,) in making.items("images")[:2]] == [
        factories.png(8100),
        factories.png(8101),
    ]
    assert making.items("content_hash") == hashes
    assert [bring("items", "a.csv", SHEET, *flags)["unchanged"] for flags in (AS_IMAGES, ())] == [12, 12]


def test_other_images_or_other_text_are_still_refused(text_only, bring):
    text_only(0)
    assert "Items never change" in bring("items", "a.csv", SHEET.replace("Cat", "Dog"), *AS_IMAGES, code=2)
    bring("items", "a.csv", SHEET, *AS_IMAGES)
    assert "Items never change" in bring("items", "a.csv", SHEET.replace("0.png", "1.png"), *AS_IMAGES, code=2)


def test_the_outputs_of_one_photo_end_in_one_split(text_only, bring):
    text_only(0.5)
    assert len(set(making.items("split"))) == 2
    bring("items", "a.csv", SHEET + "new,0.png,Cat\r\n", *AS_IMAGES)
    assert len(set(making.items("picture"))) == len(set(making.items("picture", "split"))) == 2


def test_items_that_can_move_no_more_gain_no_photo_of_the_other_split(text_only, bring):
    derived_state.fix_splits(text_only(0.5))
    assert "an item of the other split" in bring("items", "a.csv", SHEET, *AS_IMAGES, code=2)
    assert not any(making.items("images"))


def test_a_frozen_item_gains_no_images(text_only, bring):
    dataset = text_only(1)
    splits.freeze(dataset, [criterion.definition_id for criterion in dataset.rubric_version.criteria])
    assert "is in a frozen split, so it cannot gain images" in bring("items", "a.csv", SHEET, *AS_IMAGES, code=2)


def test_a_verdict_given_without_the_image_is_stale_and_a_label_is_counted(text_only, bring, team, provider):
    dataset = text_only(0)
    factories.rubric(factories.CORRECT, factories.QUALITY)
    definition = dataset.rubric_version.criteria[0].definition
    Verdict.objects.create(version=judges.version(), item=Item.objects.first(), definition=definition, level=0)
    factories.label_next(
        dataset, team.ana, **{one.key: one.definition.values[0] for one in dataset.rubric_version.criteria}
    )
    notes = bring("items", "a.csv", SHEET, *AS_IMAGES)["notes"]
    assert Verdict.objects.get().stale
    assert "Of those, items that people labelled without them, whose labels stay: 1." in notes


def test_an_image_that_an_item_is_about_to_gain_is_not_swept(text_only, bring, monkeypatch):
    text_only(0)
    name, original = image_store.name_of(factories.png(8100)), publish._publish
    monkeypatch.setattr(publish, "_publish", lambda *args: image_use.discard({name}) or original(*args))
    bring("items", "a.csv", SHEET, *AS_IMAGES)
    assert default_storage.exists(image_store.path(name))


def test_a_backup_made_during_an_import_misses_no_image(bring, monkeypatch):
    store, missing = publish._store_images, []
    monkeypatch.setattr(
        publish,
        "_store_images",
        lambda plan: missing.append(backup(SYSTEM, io.BytesIO()).missing_images) or store(plan),
    )
    bring("items", "a.jsonl", making.jsonl([{"output": "x", "images": making.data_url(factories.png(8200))}]))
    assert missing == [[]]
