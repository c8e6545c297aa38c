"""Text from scans, with the real engine."""

import subprocess

import pytest
from PIL import Image, ImageDraw, ImageFont

from annotations.datasets import items
from annotations.images import image_store
from judging.checks import ocr, ocr_engine
from judging.models import Verdict
from tests import factories, servers
from tests.calibrant.importing.making import data_url
from tests.calibration.gate.helpers import make_live
from tests.judging import making
from tests.judging.runs.helpers import judged


def scan(text, font=None):
    page = Image.new("RGB", (640, 220), "white")
    ImageDraw.Draw(page).text((30, 60), text, "black", font or ImageFont.load_default(44))
    return making.saved(page)


def test_it_reads_chinese():
    found = subprocess.run([servers.program("fc-list"), ":lang=zh", "-f", "%{file}\n"], capture_output=True, text=True)
    if not found.stdout:
        pytest.skip("no Chinese font is installed")
    assert "发票金额" in ocr_engine.read(scan("发票金额", ImageFont.truetype(min(found.stdout.splitlines()), 44)))


def test_items_gain_marked_text_and_only_a_judge_that_reads_it_goes_stale(provider, team, api):
    dataset, receipt = factories.dataset(), image_store.store(scan("Total 7450"))
    built = [
        items.build(key="bare", images=[receipt], output='{"total": 745}'),
        items.build(key="typed", images=[receipt], output='{"total": 7450}', source_text="A transcript: 7450"),
        items.build(key="blank", images=[image_store.store(scan(""))], output="{}"),
    ]
    items.add(dataset, built)
    for version in (making.version(), making.version(key="reader", show_source_text=True)):
        judged(dataset, version)
    assert not ocr.read_some(dataset)
    assert dataset.items.get(key="bare").source_text == ""

    eve = api(team.eve)
    assert eve.put("datasets/photos/ocr", {"on": True}, "application/json").status_code == 200
    ocr.read_some(dataset)
    read = {item.key: (item.source_text, item.source_text_origin) for item in dataset.items.all()}
    assert read == {"bare": ("Total 7450", ocr_engine.name()), "typed": ("A transcript: 7450", ""), "blank": ("", "")}
    assert [eve.get("datasets/photos/ocr").json()[name] for name in ("read", "blank", "unread")] == [1, 1, 0]
    assert list(Verdict.objects.filter(stale=True).values_list("version__judge__key", "item__key")) == [
        ("reader", "bare")
    ]
    assert eve.get("datasets/photos/checks").json()["hallucination_rate"] == 0.5


def test_the_same_step_runs_when_scoring(team, api):
    dataset = factories.dataset()
    make_live(dataset, making.version("rules", "rules"), team.lee)

    def score(total):
        item = {"output": {"total": total}, "images": data_url(scan("Total 7450"))}
        return api(team.sam).post("datasets/photos/score", item).json()

    assert score(7450)["code"] == "nothing_to_compare"
    ocr.switch(team.eve, dataset, on=True)
    assert [score(total)["verdicts"][0]["value"] for total in (7450, 745)] == ["yes", "no"]
