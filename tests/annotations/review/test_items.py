import pytest

from annotations.datasets import items
from annotations.labelling import labels, queue
from annotations.models import SYSTEM, Assignment, Exposure
from annotations.review import browsing, slices
from tests import factories
from tests.factories import CORRECT, QUALITY


def listed(dataset, actor=SYSTEM, **wanted):
    return [item.key for item, _ in browsing.browse(actor, dataset, browsing.ItemFilter(**wanted)).rows]


@pytest.fixture
def photos(team):
    """i0 is agreed, i1 disputed, i2 half-labelled, i3 untouched and i4 sealed."""
    dataset = factories.dataset()
    a, b, c, _ = factories.add_items(dataset, 4, pictures=True)
    (sealed,) = factories.add_items(dataset, 1, kind="sealed", output="A secret")
    factories.add_labels(dataset, "ana", {a: "yes", b: "yes", c: "no", sealed: "no"})
    factories.add_labels(dataset, "ben", {a: "yes", b: "no", sealed: "yes"})
    return dataset


@pytest.mark.parametrize(
    ("wanted", "keys"),
    [
        ({}, "i0 i1 i2 i3"),
        ({"state": "labelled"}, "i0 i1"),
        ({"state": "disputed"}, "i1"),
        ({"state": "half_labelled"}, "i2"),
        ({"state": "unlabelled"}, "i3"),
        ({"state": "excluded"}, ""),
        ({"gold": "Pass"}, "i0"),
        ({"annotator": "BEN"}, "i0 i1"),
        ({"q": "OUTPUT 2"}, "i2"),
        ({"q": "secret"}, ""),
        ({"q": "%"}, ""),
        ({"field": "difficulty", "group": slices.DISAGREED}, "i1"),
        ({"field": "difficulty", "group": slices.PLAIN}, "i0 i2"),
    ],
)
def test_filters_never_reach_the_sealed_split(photos, wanted, keys):
    assert listed(photos, **wanted) == keys.split()


def test_an_item_is_labelled_only_when_every_criterion_is(db):
    dataset = factories.dataset(version=factories.rubric(CORRECT, QUALITY), overlap=1)
    a, b = factories.add_items(dataset, 2)
    factories.add_labels(dataset, "ana", {a: "yes", b: "no"})
    factories.add_labels(dataset, "ana", {a: 3}, "quality")
    assert (listed(dataset, state="labelled"), listed(dataset, state="half_labelled")) == (["i0"], ["i1"])
    assert listed(dataset, state="labelled", criterion="correct") == ["i0", "i1"]


def test_search_ignores_case_in_any_script(db):
    dataset = factories.dataset()
    items.add(dataset, [items.build(key=text, output=text) for text in ("École (a)", "发票")])
    items.add(dataset, [items.build(key="shop", output="x", metadata={"city": "München"})])
    assert (listed(dataset, q="école ("), listed(dataset, q="票")) == (["École (a)"], ["发票"])
    assert listed(dataset, q="München") == ["shop"]


def test_every_counted_group_leads_to_just_its_items(db):
    dataset = factories.dataset()
    values = ["v1", "v10", "V1", 1, 1.5, 1e-7, True, "true", None, "", '中"文', ["a", 1], {"b": 1, "a": 2}]
    items.add(dataset, [items.build(key=str(n), output="x", metadata={"0.a": v}) for n, v in enumerate(values)])
    counts = slices.counts(dataset.items.all(), "metadata.0.a")
    assert (counts.total(), counts["true"], counts[slices.NOT_GIVEN]) == (len(values), 2, 2)
    assert {group: len(listed(dataset, field="metadata.0.a", group=group)) for group in counts} == counts


def test_pages_cover_the_list_in_both_directions_with_a_fixed_number_of_queries(db, django_assert_max_num_queries):
    dataset = factories.dataset(25)
    pages = [browsing.browse(SYSTEM, dataset, browsing.ItemFilter(limit=10))]
    while pages[-1].next:
        with django_assert_max_num_queries(4):
            pages.append(browsing.browse(SYSTEM, dataset, browsing.ItemFilter(limit=10, after=pages[-1].next)))
    assert [item.key for page in pages for item, _ in page.rows] == [f"i{n}" for n in range(25)]
    back = browsing.browse(SYSTEM, dataset, browsing.ItemFilter(limit=10, before=pages[1].previous))
    assert (back.rows, back.previous, back.next) == (pages[0].rows, None, pages[0].next)


def test_the_list_shows_no_answer_unless_asked_by_gold(photos, team, signed_in):
    eve = signed_in(team.eve)
    text = eve.get("/datasets/photos/items?state=&q=").text
    assert "Output 3" in text and "A secret" not in text
    assert not Exposure.objects.exists()
    eve.get("/datasets/photos/items?gold=no")
    assert [row.item.key for row in Exposure.objects.all()] == ["i2"]
    assert "is not a value of correct" in eve.get("/datasets/photos/items?gold=maybe").text


def test_next_steps_through_the_filtered_list(photos, team, signed_in):
    first, second = photos.items.order_by("pk")[:2]
    url = "/datasets/photos/items?state=labelled&limit=1&open=1&after="
    assert signed_in(team.eve).get(f"{url}{first.pk}").url == f"/items/{second.pk}?state=labelled"
    assert signed_in(team.eve).get(f"{url}{second.pk}").url == "/datasets/photos/items?state=labelled"


def test_an_item_that_you_could_label_keeps_its_answers_until_you_ask(photos, team, signed_in):
    half, eve = photos.items.get(key="i2"), signed_in(team.eve)
    factories.add_verdicts(photos, "gpt", {half: "yes"})
    assert queue.take(photos, team.eve)[0].item == half
    text = eve.get(f"/items/{half.pk}").text
    assert "You can still label this item" in text and "gpt@1" not in text and not Exposure.objects.exists()
    text = eve.post(f"/items/{half.pk}").text
    assert "gpt@1" in text and "Provisional" in text and "Differs" in text
    assert Exposure.objects.get().verdict_seen_at
    assert not Assignment.objects.filter(state="held").exists()
    assert queue.take(photos, team.eve)[0].item != half


def test_an_untouched_item_stays_on_offer_and_a_sealed_one_has_no_page(photos, team, signed_in):
    eve = signed_in(team.eve)
    assert "Nobody has labelled" in eve.get(f"/items/{photos.items.get(key='i3').pk}").text
    assert not Exposure.objects.exists()
    assert signed_in(team.lee).get(f"/items/{photos.items.get(key='i4').pk}").status_code == 404


def test_gold_can_be_sent_back(photos, team, signed_in):
    item = photos.items.get(key="i0")
    data = {"criterion": "correct", "reason": "<b>Look</b>"}
    text = signed_in(team.eve).post(f"/items/{item.pk}/send-back", data, follow=True).text
    assert "&lt;b&gt;Look" in text and item.gold.get().state == "disputed"


def test_the_api_gives_an_item_freely_and_its_answers_at_the_price_of_labelling_it(team, api):
    dataset, eve = factories.dataset(1), api(team.eve)
    assignment = factories.label_next(dataset, team.ana)
    labels.submit(team.ana, assignment, {"correct": "no"}, note="On a second look")
    factories.add_verdicts(dataset, "gpt", {assignment.item: None})
    (row,) = eve.get("datasets/photos/items").json()["items"]
    assert eve.get(f"items/{row['number']}").json()["output"] == "Output 0" and not Exposure.objects.exists()
    (criterion,) = eve.get(f"items/{row['number']}/answers").json()["criteria"]
    assert [(one["value"], one["status"]) for one in criterion["labels"]] == [("yes", "revised"), ("no", "vote")]
    assert criterion["gold"] == {"value": "no", "state": "provisional"}
    assert [(one["value"], one["error"]) for one in criterion["verdicts"]] == [(None, "unreadable")]
    assert queue.take(dataset, team.eve) == []
