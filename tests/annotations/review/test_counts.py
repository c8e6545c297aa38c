"""Every count, list and cue means the same by "disputed", "labelled" and "queued"."""

import pytest
from django.urls import reverse

from annotations.datasets import dataset_settings
from annotations.labelling import labels, queue
from annotations.models import SYSTEM
from annotations.people import accounts
from tests import factories, forms
from tests.factories import CORRECT, QUALITY

OVERVIEW, QUALITY_PAGE = "/datasets/photos/overview", "/datasets/photos/quality"


def cues(client, url):
    """The desks that a page leads to."""
    links = {link.get("href") for link in forms.parse(client.get(url)).find(".//main").iter("a")}
    return {desk for desk in ("desk", "adjudicate") if reverse(desk, args=["photos"]) in links}


def tile(response, title):
    tiles = [forms.text_of(one) for one in forms.parse(response).findall(".//*[@class='stat']")]
    return next(text for text in tiles if text.startswith(title))


@pytest.fixture
def ada(team):
    person = factories.user("ada")
    accounts.change(SYSTEM, person, may_adjudicate=True)
    return person


@pytest.mark.parametrize("criteria", [[CORRECT], [CORRECT, QUALITY]])
def test_a_dispute_on_a_field_is_in_every_count_and_list(team, ada, signed_in, api, criteria):
    photos = factories.dataset(version=factories.rubric(*criteria))
    factories.add_items(photos, 1, output='{"total": 1}')
    values = {one["key"]: {"correct": "yes", "quality": 3}[one["key"]] for one in criteria}
    for person, total in ((team.ana, "2"), (team.ben, "3")):
        labels.submit(person, queue.take(photos, person)[0], values, corrections={"/total": total})
    eve = api(team.eve)
    overview = eve.get("datasets/photos/overview").json()
    assert (overview["progress"]["total"]["disputed"], overview["next"]) == (1, "Settle disputes")
    assert [item["state"] for item in eve.get("datasets/photos/items?state=disputed").json()["items"]] == ["disputed"]
    assert eve.get("datasets/photos/items?state=disputed&criterion=correct").json()["items"] == []
    assert "to settle" in tile(signed_in(team.eve).get(QUALITY_PAGE), "Disputes")
    assert "await an adjudicator" in signed_in(team.eve).get(f"/items/{photos.items.get().pk}").text
    assert "Settle 1 dispute" in forms.text(signed_in(ada).get(OVERVIEW))


@pytest.mark.parametrize("url", ["/", OVERVIEW])
def test_a_page_calls_each_person_only_to_a_desk_that_has_work_for_them(team, ada, signed_in, url):
    photos = factories.dataset(1)
    accounts.change(SYSTEM, team.ben, may_adjudicate=True)
    ana, ben, third, eve = map(signed_in, (team.ana, team.ben, ada, team.eve))
    factories.label_next(photos, team.ana)
    assert [cues(one, url) for one in (ana, ben)] == [set(), {"desk"}]
    queue.take(photos, team.ben)
    assert [cues(one, url) - {"adjudicate"} for one in (ben, third, eve)] == [{"desk"}, set(), set()]
    factories.label_next(photos, team.ben, correct="no")
    assert [cues(one, url) for one in (ana, ben, third, eve)] == [set(), set(), {"adjudicate"}, {"adjudicate"}]
    dataset_settings.set_archived(SYSTEM, photos, True)
    assert cues(third, url) == set()


def test_the_labelled_tile_counts_only_items(team, signed_in):
    photos = factories.dataset(25)
    factories.add_labels(photos, "ana", dict.fromkeys(photos.items.all(), "yes"))
    text = tile(signed_in(team.eve).get(QUALITY_PAGE), "Labelled")
    assert "0 of 25" in text and "%" not in text


def test_the_disputes_tile_names_the_sealed_part_that_its_list_leaves_out(team, signed_in):
    photos = factories.dataset(2)
    factories.add_items(photos, 3, kind="sealed")
    for name, value in (("ana", "yes"), ("ben", "no")):
        factories.add_labels(photos, name, dict.fromkeys(photos.items.all(), value))
    eve = signed_in(team.eve)
    assert "2 in development, 3 sealed" in tile(eve.get(QUALITY_PAGE), "Disputes")
    assert "2 items match" in eve.get("/datasets/photos/items?state=disputed").text


def test_what_is_set_aside_is_counted_in_items(team, signed_in):
    photos = factories.dataset(3, version=factories.rubric(CORRECT, QUALITY))
    while factories.label_next(photos, team.ana, correct="yes", quality=3):
        pass
    lee, url = signed_in(team.lee), "/datasets/photos/settings"
    assert "labels of ana on 3 items" in forms.submit(lee, url, "Set aside", person="ana").text
    assert "ana Set aside 3" in forms.text(lee.get(QUALITY_PAGE))
    assert "labels of ana on 3 items" in forms.submit(lee, url, "Bring back").text


SPLIT_WORDS = """word => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), lines = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, start = node.data.indexOf(word), range = new Range();
    if (start < 0) continue;
    range.setStart(node, start);
    range.setEnd(node, start + word.length);
    lines.push(range.getClientRects().length);
  }
  return Math.max(...lines);
}"""


def test_names_do_not_break_inside_a_word_on_a_phone(team, open_page):
    key = "extracted_source_faithfulness"
    photos = factories.dataset(version=factories.rubric(CORRECT | {"key": key}))
    (item,) = factories.add_items(photos, 1, output='{"line_items": [{"description": "%s"}]}' % ("A long text. " * 9))
    for name in ("ana", "ben"):
        factories.add_labels(photos, name, {item: "yes"}, key)
    page = open_page(team.eve, viewport={"width": 390, "height": 844})
    for url, word in ((QUALITY_PAGE, "faithfulness"), (f"/items/{item.pk}", "description")):
        page.goto(url)
        assert page.evaluate(SPLIT_WORDS, word) == 1
