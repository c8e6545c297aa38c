import pytest
from django.apps import apps
from django.core.files.storage import default_storage
from django.db.models import QuerySet

from annotations.images import image_store, thumbnails
from annotations.models import AuditEvent, Dataset, Import
from calibrant.backups.layout import models_of
from judging.models import Call
from tests import factories


def row_counts():
    return {model.__name__: QuerySet(model).count() for model in models_of(apps) if model is not AuditEvent}


def test_deleting_takes_all_of_the_dataset_and_nothing_else(team, signed_in):
    kept = factories.dataset(1, name="kept", pictures=True)
    factories.label_next(kept, team.ana)
    before = row_counts()
    doomed = factories.dataset(3, name="a/b", pictures=True)
    shared, own, _ = doomed.items.order_by("pk")
    factories.label_next(doomed, team.ana)
    version = factories.add_verdicts(doomed, "recorded", {own: "yes"})
    Call.objects.create(dataset=doomed, version=version, request={})
    thumbnails.read(own.images[0], "thumb")

    lead = signed_in(team.lee)
    assert "3 items" in lead.get("/datasets/a/b/delete").text
    assert "type its name exactly" in lead.post("/datasets/a/b/delete", {"name": "kept"}).text
    assert Dataset.objects.get(pk=doomed.pk).archived_at is None
    assert lead.post("/datasets/a/b/delete", {"name": "a/b"}).status_code == 302

    assert row_counts() == before
    assert default_storage.exists(image_store.path(shared.images[0]))
    assert not default_storage.exists(image_store.path(own.images[0]))
    assert not default_storage.exists(image_store.copies_folder(own.images[0]))
    event = AuditEvent.objects.get(action="dataset.deleted")
    assert (event.actor, event.dataset_name, event.data) == (team.lee, "a/b", {"items": 3, "labels": 1, "calls": 1})


@pytest.mark.parametrize(("who", "status"), [("eve", 403), ("lee", 200)])
def test_only_a_lead_deletes(team, api, who, status):
    factories.dataset(1)
    assert api(getattr(team, who)).post("datasets/photos/delete", {"name": "photos"}).status_code == status
    assert Dataset.objects.exists() == (status != 200)


def test_the_command_needs_the_name_again_and_waits_for_an_import(db, cli, monkeypatch):
    pending = Import.objects.create(dataset=factories.dataset(1))
    monkeypatch.setattr("calibrant.management.base.recover", lambda: None)  # as while another process imports
    assert cli("dataset", "delete", "photos").code == 2
    assert "import is under way" in cli("dataset", "delete", "photos", "--confirm", "photos").err
    pending.delete()
    assert cli("dataset", "archive", "photos", "--json").data == {"archived": True}
    assert cli("dataset", "delete", "photos", "--confirm", "photos", "--json").data["items"] == 1
