import io
from pathlib import Path

from django.core.files.storage import default_storage
from PIL import Image

from annotations.datasets import items
from annotations.desk import visibility
from annotations.images import image_store
from annotations.labelling import queue
from tests import factories


def test_a_display_copy_is_upright_scaled_stored_and_privately_cached(team, api):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (3200, 800)).save(file, "JPEG", exif=exif)
    name = image_store.store(file.getvalue())
    (item,) = items.add(factories.dataset(), [items.build(images=[name], output="x")])
    client, address = api(team.eve), f"items/{item.pk}/images/1"

    reply = client.get(f"{address}?size=display", headers={"Accept": "image/*"})
    assert Image.open(io.BytesIO(reply.content)).size == (400, 1600)
    assert reply["Cache-Control"].startswith("private")
    assert default_storage.listdir(image_store.copies_folder(name))[1] == ["display.jpg"]
    assert client.get(f"{address}?size=display").content == reply.content
    assert client.get(f"{address}?size=display", headers={"If-None-Match": reply["ETag"]}).status_code == 304
    assert Image.open(io.BytesIO(client.get(f"{address}?size=thumb").content)).size == (60, 240)
    assert client.get(address).content == file.getvalue()
    assert client.get(f"{address}?size=huge").status_code == 400
    assert client.get(f"items/{item.pk}/images/2").status_code == 404


def test_a_sealed_image_opens_only_to_its_labellers_and_to_adjudicators_of_its_dispute(team, api):
    dataset = factories.dataset(1, pictures=True, sealed_share=1)
    cy = factories.user("cy")

    def statuses():
        people = [team.ana, cy, team.lee, team.sam]
        return [api(person).get(f"items/{dataset.items.get().pk}/images/1").status_code for person in people]

    assert statuses() == [403, 403, 404, 403]
    queue.take(dataset, team.ana)
    assert statuses() == [200, 403, 404, 403]
    factories.label_next(dataset, team.ana, correct="yes")
    factories.label_next(dataset, team.ben, correct="no")
    assert statuses() == [200, 403, 200, 403]
    assert [visibility.sealed_items_seen(person, dataset.split("sealed")) for person in (team.ana, cy)] == [1, 0]


def test_an_image_that_a_power_cut_left_short_is_written_again():
    name = image_store.store(factories.png(77_000), hurried=True)
    assert image_store.read(name) == factories.png(77_000)
    Path(default_storage.path(image_store.path(name))).write_bytes(b"")
    assert image_store.read(image_store.store(factories.png(77_000))) == factories.png(77_000)
