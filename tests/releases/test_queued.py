"""Work that the first release's own code queued on Redis is finished after an upgrade."""

import json
import shutil
import subprocess
from base64 import b64decode

import pytest
import redis

from tests import servers
from tests.calibrant.importing import making
from tests.judging.checks.test_ocr import scan
from tests.releases import record
from tests.releases.record import D

RELEASE = "3f1b21b"
STORED = servers.ROOT / "tests/releases" / RELEASE / "sqlite"


@pytest.fixture
def old_checkout(tmp_path):
    archive = [servers.program("git"), "-C", servers.ROOT, "archive", "--output", tmp_path / "old.tar", RELEASE]
    if subprocess.run(archive).returncode:
        pytest.skip("this checkout lacks the history")
    subprocess.run(["tar", "--extract", "--file", "old.tar", "--one-top-level"], cwd=tmp_path, check=True)
    return tmp_path / "old"


@pytest.mark.process
def test_a_run_a_score_batch_an_upload_and_ocr_are_finished(provider, old_checkout, tmp_path):
    provider.reply, home = record.reply, tmp_path / "home"
    shutil.unpack_archive(STORED / "home.zip", home)
    token = json.loads((STORED / "pinned.json").read_text())["token"]
    scans = tmp_path / "scans.jsonl"
    scans.write_bytes(making.jsonl([{"id": "scan", "output": "{}", "images": making.data_url(scan("Total 7450"))}]))
    with servers.redis() as url:
        old, new = servers.Site(home, old_checkout, REDIS_URL=url), servers.Site(home, REDIS_URL=url)
        old.json("import", "items", scans, "--dataset", "invoices")
        with old.serve() as server:
            lead = record.Caller(server.url, token)
            lead("post", "judges", {"key": "late", "rubric": "captions@1"} | record.CLAUDE | {"max_tokens": 999})
            run = lead("post", f"{D}/runs", {"judge": "late"})["id"]
            batch = lead("post", f"{D}/score-batches", {"items": [{"output": "Output 304"}]})["id"]
            file = {"file": ("late.csv", "id,output\nlate,Output 305")}
            upload = lead("post", f"{D}/uploads", data={"options": "{}"}, files=file)["id"]
            assert lead("put", "datasets/invoices/ocr", {"on": True})["unread"] > 0
        store = redis.Redis.from_url(url)
        left = store.lrange("celery", 0, -1)
        assert len({json.loads(message)["headers"]["task"] for message in left}) == 4
        assert {type(value) for one in left for value in json.loads(b64decode(json.loads(one)["body"]))[0]} == {int}
        assert provider.count == 0

        with new.start("worker"), new.serve() as server:
            lead = record.Caller(server.url, token)
            ends = {f"runs/{run}": "finished", f"score-batches/{batch}": "finished", f"uploads/{upload}": "done"}
            servers.wait_for(lambda: all(lead("get", path)["state"] == end for path, end in ends.items()))
            servers.wait_for(lambda: not lead("get", "datasets/invoices/ocr")["unread"])
            assert lead("get", "datasets/invoices/ocr")["read"] == 1
            assert [lead("get", f"score-batches/{batch}")[count] for count in ("done", "failed")] == [1, 0]
            assert lead("get", f"uploads/{upload}")["result"]["added"] == 1
        assert store.lrange("celery", 0, -1) == left
