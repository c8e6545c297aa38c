"""Files that Label Studio and Strands Evals really wrote."""

import json
from itertools import combinations

import pytest
from sklearn.metrics import cohen_kappa_score

from annotations.images import image_store
from annotations.models import Item, Label
from tests import factories
from tests.calibrant.importing import making
from tests.factories import CORRECT, QUALITY

TRUCKS = {"key": "choice", "question": "Any trucks?", "scale": "nominal", "levels": ["No Trucks", "Trucks"]}


@pytest.fixture
def take(cli, shared):
    def take(kind, name, *flags, code=0):
        done = cli("import", kind, shared / "samples" / name, "--dataset", "photos", *flags, "--json")
        assert done.code == code, done.err
        return done.err if code else done.data

    return take


def test_three_copies_of_a_project_meet_on_their_images(take, team, api):
    factories.dataset(version=factories.rubric(TRUCKS), overlap=3)
    for name in ("a1", "a2", "a3"):
        take("all", f"label-studio-choices-json/{name}.json", "--annotator", name, "--map", "images=")
    labels, items = making.labels(), making.items("key")
    assert (len(items), len(labels)) == (20, 60)
    columns = [[labels[item, name, "choice"] for item in items] for name in ("a1", "a2", "a3")]
    assert [round(cohen_kappa_score(*pair), 3) for pair in combinations(columns, 2)] == [0.894, 0.792, 0.681]


def test_copies_that_all_say_annotator_1_are_not_merged_silently(take):
    factories.dataset(version=factories.rubric(TRUCKS))
    mine, other = (f"label-studio-choices-csv/{name}_cv.csv" for name in ("mine", "other"))
    assert "holds only its path" in take("all", mine, code=2)
    assert take("items", mine, "--map", "images=", "--dry-run")["added"] == 20
    take("all", mine, "--map", "images=")
    assert "name them (--annotator)" in take("all", other, "--map", "images=", code=2)


@pytest.mark.parametrize("name", ["export.json", "export-snapshot-api.json", "export-min.json", "export.csv"])
def test_every_format_gives_the_same_labels_and_a_skip_is_none(take, name):
    factories.dataset(version=factories.rubric(CORRECT, QUALITY))
    take("all", f"label-studio-1.23/{name}", "--map", "images=")
    by_item = {}
    for label in Label.objects.filter(definition__key="quality").order_by("level"):
        by_item.setdefault(label.item.key, []).append(label.definition.value(label.level))
    assert by_item == {"upload5.jpg": [5, 5], "202": [2, 4], "203": [2, 2], "204": [3, 3], "205": [4, 4], "206": [1, 2]}
    assert (Label.objects.count(), len({label.person_id for label in Label.objects.all()})) == (24, 3)
    assert Label.objects.filter(note='Counts wrong, "two" not one').exists()


def test_predictions_become_a_recorded_judge_and_a_label_made_from_one_is_not_blind(take):
    factories.dataset(version=factories.rubric(CORRECT, QUALITY))
    take("all", "label-studio-1.23/export.json", "--map", "images=")
    assert {item for item, _, _ in making.verdicts()} == {"205"}
    assert set(Label.objects.filter(blind=False).values_list("item__key", flat=True)) == {"205"}


@pytest.mark.parametrize(
    ("written", "file", "key"),
    [
        ("/data/local-files/?d=shelf%20photos%5Ca.png", "shelf photos/a.png", "7"),
        ("/data/local-files/?d=shelf+photos%2F%E5%9B%BE.png", "shelf photos/图.png", "7"),
        ("/data/local-files/?d=c++%20logo.png", "c++ logo.png", "7"),
        ("/data/local-files/?d=100%25.png", "100%25.png", "7"),
        ("/data/upload/1/ab12cd34-%E5%9B%BE.png", "images/图.png", "%E5%9B%BE.png"),
        ("upload/1/ab12cd34-x.png", "x.png", "7"),
        ("upload/1/ab12cd34-x.png", "images/ab12cd34-x.png", "7"),
    ],
)
@pytest.mark.parametrize("packed", [False, True])
def test_an_image_is_found_however_label_studio_wrote_its_path(bring, write, written, file, key, packed):
    export = json.dumps([{"id": 7, "data": {"image": written, "output": "A card"}, "annotations": []}])
    if packed:
        bring("items", "export.zip", making.zipped({"export.json": export, file: factories.png()}))
    else:
        assert "holds only its path" in bring("items", "export.json", export, code=2)
        write(file, factories.png())
        bring("items", "export.json", export)
    assert making.items("key", "images") == [(key, [image_store.name_of(factories.png())])]


def test_a_strands_report_gives_items_and_verdicts_and_an_error_is_no_score(take):
    factories.dataset(version=factories.rubric(QUALITY))
    take("all", "strands/report_two_evaluators.json")
    counts = {key: len(names) for key, names in making.items("key", "images")}
    assert counts == {"path": 1, "base64": 1, "data-url": 1, "bytes": 1, "several": 2, "empty-media": 0, "text-only": 0}
    verdicts = making.verdicts()
    found = [verdicts[item, judge, "quality"] for item in ("path", "bytes") for judge in ("Local", "Second")]
    assert found == [4, 1, "evaluator_error", 1]


def test_a_strands_experiment_has_no_outputs_and_may_misname_its_images(take):
    assert "an experiment holds no outputs" in take("items", "strands/experiment_custom.json", code=2)
    assert take("items", "strands/experiment_custom.json", "--map", "output=")["added"] == 8
    take("items", "strands/experiment_jpeg_bytes_trap.json", "--map", "output=")
    assert Item.objects.get(key="jpeg-bytes").images[0].endswith(".jpg")
