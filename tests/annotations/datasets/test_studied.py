"""An item that someone who tunes judges has read never becomes a sealed one."""

import pytest
from django.urls import reverse

from annotations.datasets import items
from tests import factories, forms
from tests.judging import making

SETTINGS = "/datasets/photos/settings"


@pytest.fixture
def item(team):
    photos = factories.dataset()
    (first,) = factories.add_items(photos, 1, pictures=True, output='{"total": 1}', reference='{"total": 2}')
    factories.add_items(photos, 3)
    return first


def seal_all(client):
    return forms.submit(client, SETTINGS, "Save", sealed_share="1").text


def unsealed(item):
    return list(item.dataset.items.exclude(split__kind="sealed"))


@pytest.mark.parametrize(
    "door",
    [
        "/items/{item}",
        "/items/{item}/checks",
        "/datasets/photos/items?limit=1",
        "/datasets/photos/check-cases?kind=wrong",
        "/judges/{judge}?dataset=photos",
        "/api/v1/items/{item}",
        "/api/v1/items/{item}/images/1",
        "/api/v1/items/{item}/checks",
        "/api/v1/datasets/photos/items?limit=1",
        "/api/v1/datasets/photos/check-cases?kind=wrong",
        "/api/v1/judges/{judge}/prompt?dataset=photos",
    ],
)
def test_an_item_seen_through_any_door_stays_in_development(item, team, signed_in, door):
    judge = making.version()
    assert signed_in(team.eve).get(door.format(item=item.pk, judge=judge.pk)).status_code == 200
    page = seal_all(signed_in(team.lee))
    assert unsealed(item) == [item]
    assert "3 items moved to the sealed split. 1 item stayed in development" in page


def test_the_form_says_how_many_items_moved_each_way(item, team, signed_in):
    lee = signed_in(team.lee)
    assert "4 items moved to the sealed split." in seal_all(lee)
    assert "4 items moved to development." in forms.submit(lee, SETTINGS, "Save", sealed_share="0").text
    factories.label_next(item.dataset, team.ana)
    assert "No item moved." in seal_all(lee)


def test_the_other_outputs_of_a_studied_image_stay_with_it(item, team, signed_in):
    (sibling,) = items.add(item.dataset, [items.build(key="again", images=item.images, output="Another")])
    signed_in(team.eve).get(reverse("item", args=[item.pk]))
    seal_all(signed_in(team.lee))
    assert set(unsealed(item)) == {item, sibling}
