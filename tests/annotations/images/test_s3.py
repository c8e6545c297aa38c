"""Images in S3, through the real client against a loopback server that keeps objects in memory."""

import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from annotations.images import image_store
from tests import factories, servers
from tests.calibrant.importing import making
from tests.judging.runs.sites import Api
from tests.servers import wait_for


class Bucket(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"1"')
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body)

    def do_PUT(self):
        self.server.objects[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(200)

    def do_GET(self):
        self.server.signature = self.headers["Authorization"]
        status = 200 if self.path in self.server.objects else self.server.missing
        self.answer(status, self.server.objects.get(self.path, b""))

    do_HEAD = do_GET

    def do_DELETE(self):
        self.server.objects.pop(self.path, None)
        self.answer(204)

    def log_message(self, *_):
        pass


@pytest.fixture
def bucket():
    with ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        server.objects, server.missing = {}, 404
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def site_on(bucket, home):
    aws = {"AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{bucket.server_port}", "AWS_REGION": "eu-west-3"}
    aws |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true"}
    return servers.Site(home, CALIBRANT_S3_BUCKET="scans", **aws)


@pytest.mark.process
def test_a_bucket_that_may_not_be_listed_is_explained(bucket, tmp_path):
    bucket.missing, site = 403, site_on(bucket, tmp_path / "home")
    (tmp_path / "items.jsonl").write_bytes(making.jsonl([{"output": "A square", "images": making.data_url()}]))
    refusal = site.json("import", "items", tmp_path / "items.jsonl", "--dataset", "photos", exit_code=1)
    assert (refusal["code"], "s3:ListBucket" in refusal["error"]) == ("storage_unavailable", True)
    assert "/eu-west-3/s3/" in bucket.signature


@pytest.mark.process
def test_an_upload_is_stored_shown_and_backed_up_from_the_bucket(bucket, tmp_path):
    site, picture = site_on(bucket, tmp_path / "home"), factories.png()
    token = site.json("user", "add", "eve", "--role", "engineer")["token"]
    with site.serve() as server:
        eve = Api(server.url, token)
        eve("datasets", {"name": "photos", "rubric": "image-task"})
        packed = making.zipped({"items.csv": "image,output\na.png,A square", "a.png": picture})
        sent = eve.session.post(
            f"{eve.url}/datasets/photos/uploads", {"options": "{}"}, files={"file": ("a.zip", packed)}
        )
        wait_for(lambda: eve(f"uploads/{sent.json()['id']}")["result"])
        (address,) = eve("datasets/photos/next", {})["item"]["images"]
        assert eve.session.get(server.url + address).content == picture
        assert eve.session.get(f"{server.url}{address}?size=display").headers["Content-Type"] == "image/jpeg"
    assert bucket.objects[f"/scans/{image_store.path(image_store.name_of(picture))}"] == picture
    assert not (tmp_path / "home/files").exists()
    site.json("backup", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert backup.read(f"images/{image_store.name_of(picture)}") == picture
