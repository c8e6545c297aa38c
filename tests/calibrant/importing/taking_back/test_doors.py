from annotations.models import Item
from tests import factories, forms
from tests.calibrant.importing.taking_back.stored import sheet


def test_the_page_says_how_much_and_a_second_press_does_no_more(team, signed_in, bring):
    factories.dataset()
    pk, lee = bring("all", "a.csv", sheet(2))["import"], signed_in(team.lee)
    page = f"/datasets/photos/imports/{pk}/unimport"
    assert page in lee.get("/datasets/photos/files").text
    assert "This removes 2 items and 2 labels." in forms.text(lee.get(page))
    assert "Take it back" not in forms.text(signed_in(team.eve).get(page))
    said = forms.text(forms.submit(lee, page, "Take it back"))
    assert f"Took back import {pk} (a.csv), and removed 2 items and 2 labels." in said and "Taken back" in said
    assert "That was done earlier, by lee." in forms.text(lee.post(page, follow=True))


def test_the_api_lists_every_import_and_refuses_with_the_reason(team, api):
    dataset, eve = factories.dataset(), api(team.eve)
    rows = ({"kind": "items", "rows": [{"output": f"Text {n}"}]} for n in range(21))
    ids = [eve.post("datasets/photos/imports", body).json()["import"] for body in rows]
    pages = [eve.get("datasets/photos/imports", query).json()["imports"] for query in ({}, {"before": ids[1]})]
    assert [one["id"] for page in pages for one in page] == ids[::-1]
    labelled = factories.label_next(dataset, team.ana).item.batch_id
    reply = eve.post(f"datasets/photos/imports/{labelled}/unimport", {})
    assert (reply.status_code, "at the desk" in reply.json()["problems"][0]) == (409, True)
    free = next(pk for pk in ids if pk != labelled)
    foreseen = eve.get(path := f"datasets/photos/imports/{free}/unimport").json()
    assert (foreseen["import"], foreseen["items"], foreseen["refusals"], Item.objects.count()) == (free, 1, [], 21)
    assert eve.post(path, {"shown": foreseen["state"]}).json()["taken_back"]
    assert Item.objects.count() == 20
