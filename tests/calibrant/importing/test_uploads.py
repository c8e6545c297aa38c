import json
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT
from django.utils import timezone

from annotations.datasets import dataset_settings
from annotations.files.base import limits
from annotations.images import image_store
from annotations.models.uploads import Upload
from calibrant.importing import uploads
from tests import factories
from tests.calibrant.importing import making

pytestmark = pytest.mark.usefixtures("prompt_worker")

SHEET = "Ref,Picture,Answer,Model\n007,pics/a.png,<b>=1+1</b>,v2\n"
ZIP = making.zipped({"work/sheet.csv": SHEET, "work/pics/a.png": factories.png()})
MAP = {"id": "Ref", "images": "Picture", "output": "Answer"}


def send(client, files, **options):
    form = {"file": [SimpleUploadedFile(name, data) for name, data in files.items()]}
    form |= {"options": json.dumps(options)} if options else {}
    return client.post("datasets/photos/uploads", form, MULTIPART_CONTENT)


def test_the_api_previews_checks_and_imports_a_zip(team, api):
    factories.dataset()
    eve = api(team.eve)
    pk = send(eve, {"work.zip": ZIP}).json()["id"]
    assert "no column holds the output" in eve.post(f"uploads/{pk}/preview", {}).json()["problems"][0]

    shown = eve.post(f"uploads/{pk}/preview", {"map": MAP}).json()
    assert [column["field"] for column in shown["columns"]] == ["id", "images", "output", "metadata"]
    assert shown["tables"][0]["rows"][0]["images"][0].startswith("data:image/jpeg;base64,")

    assert eve.post(f"uploads/{pk}/import", {"map": MAP, "dry_run": True}).status_code == 202
    assert eve.get(f"uploads/{pk}").json()["state"] == "checked"
    assert making.items("key") == []

    eve.post(f"uploads/{pk}/import", {"map": MAP})
    assert eve.get(f"uploads/{pk}").json()["result"]["added"] == 1
    assert making.items("key", "output", "metadata") == [("007", "<b>=1+1</b>", {"Model": "v2"})]
    assert image_store.read(making.items("images")[0][0]) == factories.png()
    assert not default_storage.exists(Upload.objects.get().path)
    assert eve.post(f"uploads/{pk}/import", {"map": MAP}).status_code == 409
    assert [one["name"] for one in eve.get("datasets/photos/imports").json()["imports"]] == ["work.zip"]


def test_a_sheet_finds_the_images_that_were_chosen_with_it(team, api):
    factories.dataset()
    state = send(api(team.eve), {"a.png": factories.png(), "sheet.csv": SHEET.encode()}, map=MAP).json()
    assert (state["state"], state["result"]["without_images"]) == ("done", 0)


def test_a_failed_upload_lists_every_bad_row_and_can_be_tried_again(team, api):
    factories.dataset()
    state = send(api(team.eve), {"rows.csv": b"output,image\na,x.png\nb,\nc,y.png\n"}, kind="items").json()
    assert state["state"] == "failed"
    assert [line.split(":")[0] for line in state["result"]["problems"]] == ["rows.csv, row 2", "rows.csv, row 4"]
    assert api(team.eve).post(f"uploads/{state['id']}/import", {"map": {"images": []}}).json()["result"]["added"] == 3


def test_rows_in_a_request_are_imported_once(team, api, photos):
    def post(**body):
        return api(team.eve).post("datasets/photos/imports", body).json()

    item = {"id": "new", "images": [making.data_url()], "output": {"total": 5}}
    assert [post(rows=[item])["added"] for _ in range(2)] == [1, 0]
    post(kind="labels", rows=[{"item_id": "new", "annotator": "zoe", "correct": True}])
    post(kind="verdicts", judge="j", rows=[{"item_id": "new", "dimension": "quality", "value": 4}])
    assert making.labels() == {("new", "zoe", "correct"): "yes"}
    assert making.verdicts() == {("new", "j", "quality"): 4}


def test_no_upload_reaches_a_file_of_the_server(team, api, write):
    factories.dataset()
    secret, stored = write("secret.png", factories.png(7)), image_store.store(factories.png(8))
    paths = [
        str(secret),
        "../" * 20 + str(secret),
        f"file://{secret}",
        f"images/{stored}",
        f"../{image_store.path(stored)}",
    ]
    rows = [{"output": "x", "images": path} for path in paths]
    escape = {"items.jsonl": making.jsonl(rows), f"{'../' * 20}{secret.parent}/new.png": b"x"}
    results = [
        send(api(team.eve), {"items.jsonl": making.jsonl(rows)}, kind="items").json()["result"],
        send(api(team.eve), {"items.zip": making.zipped(escape)}, kind="items").json()["result"],
        api(team.eve).post("datasets/photos/imports", {"rows": rows}).json(),
    ]
    assert [len(result["problems"]) for result in results] == [len(paths)] * 3
    assert list(secret.parent.iterdir()) == [secret]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "Choose a file"),
        ({"a.png": b"x"}, "Choose a CSV"),
        ({"a.zip": b"not one"}, "the ZIP is damaged"),
        ({"a.zip": making.zipped({"a.png": b"x"})}, "it holds no CSV"),
        ({"a.zip": ZIP, "b.csv": b"output\nx"}, "Upload a ZIP by itself"),
        ({"a.csv": b"x" * 5001}, "An upload is limited"),
    ],
)
def test_an_unusable_upload_is_refused_and_not_kept(team, api, monkeypatch, files, cause):
    factories.dataset()
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 5000)
    reply = send(api(team.eve), files)
    assert (reply.status_code, cause in reply.json()["error"]) == (400, True)
    assert not Upload.objects.exists()


def test_an_upload_is_its_senders_alone(team, api, signed_in):
    dataset = factories.dataset()
    pk = send(api(team.eve), {"work.zip": ZIP}).json()["id"]
    assert api(team.lee).post(f"uploads/{pk}/preview", {}).status_code == 404
    assert signed_in(team.lee).get(f"/uploads/{pk}").status_code == 404
    assert send(api(team.ana), {"work.zip": ZIP}).status_code == 403
    dataset_settings.set_archived(team.lee, dataset, True)
    assert api(team.eve).post(f"uploads/{pk}/import", {"map": MAP}).status_code == 409
    assert api(team.eve).delete(f"uploads/{pk}").status_code == 204


def test_lost_jobs_are_sent_again_and_old_uploads_go(team, api):
    factories.dataset()
    lost, doomed, old = (send(api(team.eve), {"a.csv": b"output\nx"}).json()["id"] for _ in range(3))
    Upload.objects.filter(pk=lost).update(state="running", tries=1)
    Upload.objects.filter(pk=doomed).update(state="running", tries=uploads.MAX_TRIES)
    Upload.objects.filter(pk=old).update(created_at=timezone.now() - timedelta(days=2))
    path = Upload.objects.get(pk=old).path
    uploads.tend()
    assert dict(Upload.objects.values_list("pk", "state")) == {lost: "done", doomed: "failed"}
    assert not default_storage.exists(path)


def upload_by_page(page, path):
    page.goto("/datasets/photos/files")
    page.set_input_files("#file", path)
    page.get_by_role("button", name="Upload and preview").click()


def choose(page, label, value):
    with page.expect_response("**/uploads/*"):
        page.get_by_label(label, exact=True).select_option(value)
    page.wait_for_selector("#mapping:not(.htmx-request, .htmx-swapping, .htmx-settling, .htmx-added)")


def test_the_page_maps_columns_previews_images_and_imports(team, open_page, write):
    factories.dataset()
    page = open_page(team.eve)
    upload_by_page(page, write("work.zip", ZIP))
    assert "no column holds the output" in page.inner_text(".problems")
    for field, column in MAP.items():
        choose(page, column, field)
    assert page.locator(".rows img").evaluate("image => image.decode().then(() => image.naturalWidth)") == 32
    assert "<b>=1+1</b>" in page.inner_text(".rows")
    page.get_by_role("button", name="Check every row first").click()
    page.get_by_text("Would add 1 item.").wait_for()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("Added 1 item.").wait_for()
    assert making.items("key", "metadata") == [("007", {"Model": "v2"})]


def test_the_page_reads_a_wide_sheet_of_raters(team, open_page, write, photos):
    page = open_page(team.eve)
    upload_by_page(page, write("wide.csv", "Item ID;Ana correct;Ben correct;Stars\ni0;YES;no;4\n"))
    choose(page, "Stars", "criterion.quality")
    page.get_by_label("Who gave the values in Stars").fill("Cy")
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text("Added 3 labels.").wait_for()
    assert making.labels() == {
        ("i0", "ana", "correct"): "yes",
        ("i0", "ben", "correct"): "no",
        ("i0", "Cy", "quality"): 4,
    }
