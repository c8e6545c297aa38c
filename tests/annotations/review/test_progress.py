from annotations.datasets import dataset_settings, splits
from annotations.labelling import derived_state
from annotations.models import SYSTEM, Import
from annotations.review.progress import Tally, progress
from tests import factories
from tests.factories import CORRECT, QUALITY


def test_counts_by_split_criterion_and_whole_item(db):
    dataset = factories.dataset(version=factories.rubric(CORRECT, QUALITY))
    a, b, c, _ = factories.add_items(dataset, 4)
    (sealed,) = factories.add_items(dataset, 1, kind="sealed")
    factories.add_labels(dataset, "ana", {a: "yes", b: "yes", c: "no", sealed: "no"})
    factories.add_labels(dataset, "ben", {a: "yes", b: "no"})
    factories.add_labels(dataset, "cy", {a: "yes"})
    for name in ("ana", "ben"):
        factories.add_labels(dataset, name, {a: 5, c: 2}, "quality")

    found = progress(dataset)

    assert found.cells["development"]["correct"] == Tally(4, 2, 1, 1, labels_done=5, labels_wanted=8)
    assert found.cells["development"]["quality"] == Tally(4, 2, 0, 0, labels_done=4, labels_wanted=8)
    assert found.splits["development"] == Tally(4, 1, 2, 1, labels_done=9, labels_wanted=16)
    assert found.criteria["correct"] == Tally(5, 2, 2, 1, labels_done=6, labels_wanted=10)
    assert (found.total.items, found.total.unlabelled, found.total.percent) == (5, 1, 50)


def test_an_unfinished_import_is_not_counted(db):
    dataset = factories.dataset(3)
    dataset.items.filter(key="i0").update(batch=Import.objects.create(dataset=dataset))
    assert progress(dataset).total.items == 2


def test_a_frozen_split_wants_labels_only_for_a_redefinition_of_its_labelled_items(db):
    dataset = factories.dataset()
    first, *_ = factories.add_items(dataset, 3, kind="sealed")
    for name in ("ana", "ben"):
        factories.add_labels(dataset, name, {first: "yes"})
    with derived_state.changing(dataset):
        splits.freeze(dataset, [dataset.rubric_version.criteria[0].definition_id])
    assert progress(dataset).total.labels_left == 0
    dataset_settings.pin(SYSTEM, dataset, factories.rubric(CORRECT | {"definition": 2}))
    assert progress(dataset).total.labels_left == 2


def test_the_number_of_queries_does_not_grow(db, django_assert_max_num_queries):
    dataset = factories.dataset(40, version=factories.rubric(CORRECT, QUALITY), sealed_share=0.5)
    factories.add_labels(dataset, "ana", dict.fromkeys(dataset.items.all(), "yes"))
    with django_assert_max_num_queries(6):
        assert progress(dataset).total.half_labelled == 40
