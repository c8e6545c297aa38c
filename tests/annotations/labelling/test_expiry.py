"""What runs out with time, while nobody does anything."""

import pytest
from django.test import Client

from annotations.core.background import PERIODIC
from annotations.labelling import labels, queue
from annotations.models import Gold
from annotations.people import invitations, signing_in
from calibrant.celery import app
from tests import factories, forms

SETTINGS = "/datasets/photos/settings"


@pytest.fixture
def photos(team, settings):
    settings.LEASE_SECONDS = 600
    return factories.dataset(1, overlap=1)


def test_a_lease_holds_its_slot_on_every_page_until_it_runs_out(photos, team, signed_in, api, wait):
    queue.take(photos, team.ana)
    ben, lee = signed_in(team.ben), signed_in(team.lee)
    wait(seconds=500)
    assert "Nothing queued" in forms.text(ben.get("/"))
    assert "ana holds 1 item" in forms.text(lee.get(SETTINGS))
    wait(seconds=101)
    assert 'aria-label="Label photos"' in ben.get("/").text
    assert "Start labelling" in forms.text(ben.get("/datasets/photos/overview"))
    assert "Nobody holds an item" in forms.text(lee.get(SETTINGS))
    assert api(team.lee).get("datasets/photos/leases").json() == {"leases": []}
    assert api(team.lee).delete("datasets/photos/leases").json() == {"released": 0}
    assert factories.label_next(photos, team.ben)


@pytest.mark.parametrize(("seconds", "status", "said"), [(0, "spare", True), (601, "vote", False)])
def test_a_label_that_is_brought_back_takes_the_slot_of_an_expired_lease(
    photos, team, signed_in, wait, seconds, status, said
):
    lee = signed_in(team.lee)
    factories.label_next(photos, team.ana)
    forms.submit(lee, SETTINGS, "Set aside", person="ana")
    queue.take(photos, team.ben)
    wait(seconds=seconds)
    page = forms.text(forms.submit(lee, SETTINGS, "Bring back"))
    assert (team.ana.labels.get().status, "no slot is free" in page) == (status, said)


def test_a_late_label_comes_to_count_when_the_lease_in_its_way_runs_out(photos, team, signed_in, wait):
    (late,) = queue.take(photos, team.ana)
    wait(seconds=601)
    queue.take(photos, team.ben)
    assert labels.submit(team.ana, late, {"correct": "yes"}).outcome == "spare"
    wait(seconds=601)
    assert "Nothing queued" in forms.text(signed_in(team.eve).get("/"))
    app.loader.import_default_modules()
    for name in PERIODIC:
        if name.startswith("annotations."):
            app.tasks[name]()
    assert list(Gold.objects.values_list("level", "complete")) == [(1, True)]


def test_an_item_whose_lease_ran_out_keeps_its_answers_from_whoever_could_label_it(team, signed_in, settings, wait):
    photos = factories.dataset(1)
    item = factories.label_next(photos, team.ana).item
    queue.take(photos, team.ben)
    wait(seconds=settings.LEASE_SECONDS + 1)
    assert "You can still label this item" in signed_in(team.eve).get(f"/items/{item.pk}").text


def test_a_password_link_lasts_a_day_and_an_invitation_a_week(team, client, wait):
    links = [invitations.password_link(team.lee, team.ana), invitations.invite(team.lee, "annotator")]
    for hours, statuses in ((23, [200, 200]), (2, [404, 200]), (142, [404, 200]), (2, [404, 404])):
        wait(hours=hours)
        assert [client.get(f"/join/{secret}").status_code for secret in links] == statuses


def test_a_name_is_locked_for_a_quarter_of_an_hour(team, wait):
    def sign_in(password=factories.PASSWORD):
        return Client().post("/sign-in", {"username": "ana", "password": password})

    for _ in range(signing_in.TRIES_FROM_ONE_ADDRESS):
        sign_in("wrong")
    wait(minutes=14)
    assert "Try again in 1 min" in sign_in().text
    wait(minutes=1)
    assert sign_in().status_code == 302
