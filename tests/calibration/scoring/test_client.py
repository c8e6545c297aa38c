import base64
import io
import subprocess
import sys
from urllib.request import OpenerDirector

import pytest
from PIL import Image

from annotations.models import SYSTEM
from annotations.people import tokens
from calibrant.client import CalibrantError, Client, Item
from calibration.scoring import score_batches
from tests import factories, servers


@pytest.fixture
def scorer(transactional_db, live, team, live_server):
    return Client(live_server.url, tokens.issue(SYSTEM, user=team.sam, name="test"))


def test_it_imports_only_the_standard_library():
    code = "import sys, calibrant.client; print(*{'django', 'PIL', 'pydantic', 'celery'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=servers.ROOT).strip() == b""


def test_every_form_of_image_reaches_the_judge(provider, scorer, tmp_path, monkeypatch):
    data, jpeg = factories.png(7), io.BytesIO()
    Image.new("RGB", (32, 24), "red").save(jpeg, "JPEG")
    (path := tmp_path / "发票 #1.png").write_bytes(data)
    text = base64.b64encode(data).decode()
    monkeypatch.setattr("annotations.files.fetching.fetch", {"https://images.test/a.png": data}.get)
    forms = [path, str(path), data, text, f"data:image/png;base64,{text}", "https://images.test/a.png"]
    score = scorer.score("photos", Item("A cat", images=[*forms, base64.b64encode(jpeg.getvalue()).decode()]))
    assert (score.judge, score["correct"].passed) == ("sonnet@1", True)
    assert provider.requests[0].images == [data] * 6 + [jpeg.getvalue()]

    scorer.score("photos", Item({"total": 7}, images=Image.new("CMYK", (9, 5))))
    assert Image.open(io.BytesIO(provider.requests[1].images[0])).size == (9, 5)
    with pytest.raises(FileNotFoundError):
        scorer.score("photos", Item("A cat", images="missing.png"))


def test_a_lost_answer_is_asked_for_again_and_paid_for_once(provider, scorer, monkeypatch):
    urlopen, lost = OpenerDirector.open, [ConnectionResetError()]

    def flaky(*arguments, **options):
        response = urlopen(*arguments, **options)
        if lost:
            response.close()
            raise lost.pop()
        return response

    monkeypatch.setattr(OpenerDirector, "open", flaky)
    assert (scorer.score("photos", Item("A cat"))["correct"].value, provider.count) == ("yes", 1)

    provider.reply = "garbage"
    with pytest.raises(CalibrantError) as raised:
        scorer.score("photos", Item("A cat"))
    assert (raised.value.status, raised.value.code, provider.count) == (502, "unreadable", 3)


def test_a_batch_is_polled_and_read_in_pages(provider, scorer, monkeypatch):
    monkeypatch.setattr(score_batches, "PAGE", 2)
    provider.script("garbage", "garbage")
    batch = scorer.submit("photos", (Item(f"Output {n}", id=str(n)) for n in range(3)))
    with pytest.raises(TimeoutError, match="0 of 3"):
        scorer.results(batch, timeout=0)
    while score_batches.work(batch):
        pass
    failed, *others = scorer.results(batch)
    assert [(score.id, score["correct"].value) for score in others] == [("1", "yes"), ("2", "yes")]
    with pytest.raises(CalibrantError):
        failed["correct"]
