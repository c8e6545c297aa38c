import pytest

from annotations.labelling import queue
from annotations.models import AuditEvent, Label
from annotations.review.progress import progress
from tests import factories
from tests.factories import CORRECT, QUALITY

URL = "/datasets/photos/settings"


def patch(client, **body):
    return client.patch("datasets/photos/settings", body, "application/json")


@pytest.fixture
def photos(team):
    return factories.dataset(4)


def test_a_change_is_all_or_nothing(photos, team, api):
    lee = api(team.lee)
    before = lee.get("datasets/photos/settings").json()
    assert patch(lee, description="New", overlap=3, members=["nobody"]).status_code == 400
    assert patch(api(team.eve), description="New", overlap=3).status_code == 403
    assert lee.get("datasets/photos/settings").json() == before
    assert patch(api(team.eve), **before | {"description": "New"}).json() == before | {"description": "New"}
    assert [event.action for event in AuditEvent.objects.filter(actor=team.eve)] == ["description.changed"]


def test_an_engineers_form_changes_only_the_description(photos, team, signed_in):
    signed_in(team.eve).post(URL, {"action": "general", "description": "Cats", "overlap": 5})
    photos.refresh_from_db()
    assert (photos.description, photos.overlap, photos.show_reference) == ("Cats", 2, True)
    for action in ("members", "release", "aside", "restore", "archive"):
        assert signed_in(team.eve).post(URL, {"action": action, "person": "ana"}).status_code == 403


def test_the_overlap_goes_up_and_down_without_losing_a_label(photos, team, signed_in):
    for person in (team.ana, team.ben):
        factories.label_next(photos, person)
    for overlap, left in ((3, 10), (1, 3)):
        signed_in(team.lee).post(URL, {"action": "general", "overlap": overlap, "sealed_share": 0})
        photos.refresh_from_db()
        assert (progress(photos).total.labels_left, Label.objects.filter(status="vote").count()) == (left, 2)
    assert not photos.show_reference


def test_the_share_moves_items_only_until_the_first_label(photos, team, api):
    patch(api(team.lee), sealed_share=1)
    assert progress(photos).splits["sealed"].items == 4
    factories.label_next(photos, team.ana)
    patch(api(team.lee), sealed_share=0)
    assert progress(photos).splits["sealed"].items == 4


def test_restricting_hides_the_dataset_and_takes_leases_back(photos, team, signed_in, api):
    for person in (team.ana, team.ben):
        queue.take(photos, person)
    signed_in(team.lee).post(URL, {"action": "members", "restricted": "on", "members": ["ana"]})
    assert [lease.person for lease in queue.held(photos)] == [team.ana]
    assert api(team.eve).get("datasets").json() == {"datasets": []}
    assert signed_in(team.eve).get(URL).status_code == 404
    assert "photos" not in signed_in(team.eve).get("/rubrics").text


def test_releasing_leases(photos, team, signed_in, api):
    for person in (team.ana, team.ben):
        queue.take(photos, person, 2)
    assert "<strong>ana</strong> holds 2 items" in signed_in(team.lee).get(URL).text
    signed_in(team.lee).post(URL, {"action": "release", "person": "ana"})
    assert {lease["person"] for lease in api(team.lee).get("datasets/photos/leases").json()["leases"]} == {"ben"}
    assert api(team.lee).delete("datasets/photos/leases").json() == {"released": 2}


def test_setting_aside_queues_the_slots_again_and_can_be_undone(photos, team, signed_in, api):
    item = factories.label_next(photos, team.ana).item
    factories.label_next(photos, team.ben)
    text = signed_in(team.lee).post(URL, {"action": "aside", "person": "ben", "reason": "Rushed"}, follow=True).text
    assert "Rushed" in text and item.gold.get().state == "provisional"
    assert queue.take(photos, team.ben) == [] and progress(photos).total.labels_left == 7
    assert api(team.lee).delete("datasets/photos/asides?person=ben").json() == {"labels": 1}
    assert item.gold.get().state == "agreed"
    acts = AuditEvent.objects.filter(action__startswith="labels.").order_by("pk")
    assert [event.action for event in acts] == ["labels.set_aside", "labels.restored"]


def test_pinning_shows_its_consequences_first(photos, team, signed_in):
    factories.rubric(CORRECT, QUALITY)
    eve = signed_in(team.eve)
    assert "It needs labels." in eve.get(f"{URL}?rubric=captions@2").text
    assert "now label under captions@2" in eve.post(URL, {"action": "pin", "rubric": "captions@2"}, follow=True).text


def test_an_archived_dataset_is_read_but_not_changed(photos, team, signed_in, api):
    signed_in(team.lee).post(URL, {"action": "archive"})
    lee = api(team.lee)
    assert lee.post("datasets/photos/next").status_code == patch(lee, overlap=3).status_code == 409
    assert len(lee.get("datasets/photos/items").json()["items"]) == 4
    assert patch(lee, archived=False, overlap=3).json()["overlap"] == 3


def test_a_dataset_is_created_by_api_with_a_slash_in_its_name(team, api):
    eve = api(team.eve)
    assert eve.post("datasets", {"name": "shop/items"}).json()["rubric"] == "image-task@1"
    assert eve.get("datasets/shop/items/items").json()["items"] == []
    assert eve.post("datasets", {"name": "shop/items"}).status_code == 400


def test_a_refused_name_does_not_speak_of_a_restricted_dataset(photos, team, api):
    patch(api(team.lee), restricted=True)
    eve = api(team.eve)
    assert eve.post("datasets", {"name": "photos"}).json()["error"] == "That name cannot be used. Choose another."
    hidden, free = (eve.post("datasets", {"name": name, "overlap": 0}).json() for name in ("photos", "free"))
    assert hidden == free
    assert "is taken" in api(team.lee).post("datasets", {"name": "photos"}).json()["error"]


def test_deleting_warns_that_only_a_backup_holds_the_sealed_split(photos, team, signed_in):
    factories.add_labels(photos, "ana", dict.fromkeys(factories.add_items(photos, 3, kind="sealed")[:2], "yes"))
    page = signed_in(team.lee).get("/datasets/photos/delete").text
    assert "No export holds the 3 sealed items or their 2 labels." in page and "calibrant backup" in page
