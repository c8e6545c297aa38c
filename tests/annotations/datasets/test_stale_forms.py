"""A form that was opened before someone else's change neither undoes that change nor acts on what it never showed."""

import pytest

from annotations.datasets import dataset_settings
from annotations.labelling import adjudication, set_aside
from annotations.models import SYSTEM, AuditEvent, Dataset
from annotations.people import accounts, linking
from annotations.rubrics import rubric_versions
from tests import factories, forms
from tests.factories import CORRECT

SETTINGS = "/datasets/photos/settings"
REFUSED = "Nothing was done, because this changed"


@pytest.fixture
def photos(team):
    return factories.dataset(2)


@pytest.fixture
def lee(team, signed_in):
    return signed_in(team.lee)


@pytest.fixture
def liz(team):
    return factories.user("liz", "lead")


def stored():
    return Dataset.objects.get()


def test_settings_keep_another_leads_change_and_what_was_typed(photos, lee, liz):
    form = forms.find(lee, SETTINGS, "Save")
    dataset_settings.set_overlap(liz, photos, 3)
    page = form.submit(description="Cats")
    assert REFUSED in page.text and "overlap: 3" in page.text and "by liz" in page.text
    assert (stored().overlap, stored().description) == (3, "")
    forms.submit(lee, page, "Save", overlap="3")
    assert (stored().overlap, stored().description) == (3, "Cats")


def test_a_change_through_one_form_does_not_hold_up_another(photos, lee, liz):
    form = forms.find(lee, SETTINGS, "Save members")
    dataset_settings.set_overlap(liz, photos, 3)
    form.submit(restricted="on")
    assert stored().restricted


@pytest.mark.parametrize("meanwhile", ["archived", "demoted"])
def test_a_field_that_was_locked_meanwhile_is_not_said_to_be_saved(photos, team, lee, liz, meanwhile):
    form = forms.find(lee, SETTINGS, "Save")
    if meanwhile == "archived":
        dataset_settings.set_archived(liz, photos, True)
    else:
        accounts.change(liz, team.lee, role="engineer")
    page = form.submit(overlap="3").text
    assert REFUSED in page and "Saved." not in page


def test_untouched_settings_change_nothing(photos, team, lee):
    dataset_settings.set_description(SYSTEM, photos, "Two\nlines")
    dataset_settings.set_members(SYSTEM, photos, restricted=True, members=[team.ana, team.lee])
    events = AuditEvent.objects.count()
    assert "Nothing was changed." in forms.submit(lee, SETTINGS, "Save").text
    forms.submit(lee, SETTINGS, "Save members")
    assert AuditEvent.objects.count() == events


def test_members_do_not_open_a_dataset_that_was_restricted(photos, team, lee, liz):
    form = forms.find(lee, SETTINGS, "Save members")
    dataset_settings.set_members(liz, photos, restricted=True, members=[team.ana])
    assert "members: ana" in form.submit().text and stored().restricted


@pytest.mark.parametrize("door", ["settings", "rubric", "editor"])
def test_a_pin_does_not_replace_one_that_it_did_not_show(photos, lee, liz, door):
    second, third = (factories.rubric(CORRECT | {"question": text}) for text in ("Right?", "Correct?"))
    url, button = {
        "settings": (f"{SETTINGS}?rubric=captions@3", "Pin"),
        "rubric": (f"/rubrics/{third.pk}", "Pin"),
        "editor": (f"/rubrics/{third.pk}/edit?dataset=photos", "Save version"),
    }[door]
    form = forms.find(lee, url, button)
    dataset_settings.pin(liz, photos, second)
    assert "rubric: captions@2" in form.submit().text and stored().rubric_version == second
    forms.submit(lee, url, button)
    assert stored().rubric_version == rubric_versions.get_version("captions")


def test_bringing_back_does_not_undo_a_later_setting_aside(photos, team, lee, liz):
    set_aside.set_aside(liz, photos, team.ana, "Rushed")
    form = forms.find(lee, SETTINGS, "Bring back")
    set_aside.restore(liz, photos, team.ana)
    set_aside.set_aside(liz, photos, team.ana, "Guessed")
    assert REFUSED in form.submit().text and photos.set_aside.exists()


def test_a_persons_form_does_not_reactivate_them(team, lee, liz):
    form = forms.find(lee, f"/people/{team.ana.pk}", "Save")
    accounts.change(liz, team.ana, active=False)
    page = form.submit(role="engineer").text
    assert "ana is an inactive annotator" in page and "by liz" in page
    assert not accounts.named("ana").is_active


def test_a_second_link_says_whose_the_name_is(team, lee, liz):
    name = accounts.annotator_named("rater")
    form = forms.find(lee, f"/people/{name.pk}", "Link")
    linking.link(liz, name, team.ben)
    assert "rater is linked to ben" in form.submit(account="ana").text


def test_sending_back_does_not_reopen_a_ruling_made_since(photos, team, lee, liz):
    item, definition = photos.items.first(), photos.rubric_version.criteria[0].definition
    for name in ("ana", "ben"):
        factories.add_labels(photos, name, {item: "yes"})
    form = forms.find(lee, f"/items/{item.pk}", "Send back")
    adjudication.refer(team.eve, item, definition)
    adjudication.rule(liz, item, definition, value="no")
    assert "ruled on by liz" in form.submit().text and item.gold.get().state == "adjudicated"


def test_deleting_stops_at_labels_that_the_page_did_not_count(photos, team, lee):
    form = forms.find(lee, "/datasets/photos/delete", "Delete for good")
    factories.label_next(photos, team.ana)
    page = form.submit(name="photos")
    assert "now holds 2 items and 1 label" in page.text and not stored().archived_at
    forms.submit(lee, page, "Delete for good")
    assert not Dataset.objects.exists()


def test_the_api_refuses_a_state_that_has_passed(photos, team, api):
    lee, item = api(team.lee), photos.items.first()
    for name in ("ana", "ben"):
        factories.add_labels(photos, name, {item: "yes"})
    person, settings, aside = f"people/{team.eve.pk}", "datasets/photos/settings", "datasets/photos/asides"
    answers = lee.get(f"items/{item.pk}/answers").json()["criteria"][0]
    deletion = {"name": "photos", "shown": lee.get("datasets/photos/delete").json()["state"]}
    for send, url, body, state in [
        (lee.patch, settings, {"description": "New"}, lee.get(settings)["ETag"].strip('"')),
        (lee.patch, person, {"role": "lead"}, lee.get(person).json()["state"]),
        (lee.post, f"items/{item.pk}/send-back", {"criterion": "correct"}, answers["state"]),
        (lee.post, aside, {"person": "ana"}, lee.get(aside).json()["state"]),
    ]:
        first, second = (send(url, body | {"shown": state}, "application/json") for _ in range(2))
        assert (first.status_code < 300, second.json()["code"]) == (True, "changed")
    assert lee.post("datasets/photos/delete", deletion).json()["code"] == "changed"
