"""Taking an import back is no way to draw a split again, or to look into one."""

import pytest
from django.utils import timezone

from annotations.labelling import blindness, queue
from annotations.models import Dataset, Item
from tests import factories
from tests.calibrant.importing import making

LONG = "An output that is long enough to be told from the others: {}"
AGAIN = {
    "the same file": {},
    "other ids and outputs": {"id": "new{}", "output": "Other {}"},
    "another image column": {"images": "", "output": "Other {}"},
    "nothing but the output": {"images": "", "id": "new{}"},
}


def _rows(labelled=True, **changes):
    def row(n):
        fields = {"id": "i{}", "output": LONG, "images": making.data_url(factories.png(n))} | changes
        answer = {"annotator": "kim", "correct": "yes"} if labelled else {}
        return {name: value.format(n) for name, value in fields.items()} | answer

    return making.jsonl(map(row, range(16)))


def _sides():
    return list(Item.objects.order_by("pk").values_list("split__kind", flat=True))


@pytest.mark.parametrize("flags", [["--development"], ["--sealed-share=1"]])
@pytest.mark.parametrize("changes", AGAIN.values(), ids=AGAIN)
def test_an_item_that_returns_goes_where_it_was(bring, unimport, changes, flags):
    factories.dataset(sealed_share=0.5)
    made, sides = bring("all", "a.jsonl", _rows()), _sides()
    assert set(sides) == {"sealed", "development"}
    unimport(made)
    notes = bring("all", "b.jsonl", _rows(**changes), *flags)["notes"]
    assert _sides() == sides
    assert "Items that were taken back earlier, and return to the split that they were in: 16." in notes


def test_before_any_label_only_what_was_studied_stays_put(team, api, bring, unimport):
    factories.dataset()
    made = bring("items", "a.jsonl", _rows(labelled=False))
    assert api(team.eve).get(f"items/{Item.objects.get(key='i0').pk}").status_code == 200
    unimport(made)
    bring("items", "a.jsonl", _rows(labelled=False))
    bring("items", "a.jsonl", _rows(labelled=False), "--sealed-share=1")
    assert _sides() == ["development"] + ["sealed"] * 15


def test_whoever_saw_its_answers_still_cannot_label_it(team, bring, unimport):
    dataset = factories.dataset()
    made = bring("all", "a.jsonl", _rows())
    blindness.record(team.eve, dataset, Item.objects.values_list("pk", flat=True))
    unimport(made)
    bring("items", "a.jsonl", _rows(labelled=False))
    assert not queue.take(dataset, team.eve)
    assert queue.take(dataset, team.ana)


@pytest.mark.parametrize("fields", [["output_a", "output_b"], ["output_images"]])
def test_a_pair_or_an_output_image_is_known_again_under_a_mended_instruction(bring, unimport, fields):
    def rows(instruction, names):
        def made(n):
            return making.data_url(factories.png(n)) if "output_images" in names else LONG.format(n)

        outputs = ({name: made(2 * n + at) for at, name in enumerate(names)} for n in range(16))
        return making.jsonl({"instruction": f"{instruction} {n}"} | one for n, one in enumerate(outputs))

    made, sides = bring("items", "a.jsonl", rows("Wrong", fields), "--sealed-share=0.5"), _sides()
    Dataset.objects.update(settled_at=timezone.now())
    unimport(made)
    bring("items", "b.jsonl", rows("Right", fields[::-1]), "--development")
    assert _sides() == sides
    assert set(sides) == {"sealed", "development"}
