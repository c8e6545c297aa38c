"""One team does its whole job through the pages of a real server, from an empty data folder to a live judge."""

import re
import subprocess

import requests

from tests import factories, servers
from tests.annotations.desk.driving import open_desk, press, saved, shown
from tests.calibrant.importing import making
from tests.whole import crawling

ITEMS, AT_THE_DESK = 260, 3
RUBRIC = "key: captions\ncriteria:\n  - {key: correct, question: 'Is it right?', scale: binary}\n"


def truth(item):
    return "yes" if int(item[1:]) % 2 else "no"


def join(browser, url, link, name):
    page = browser.new_context(base_url=url).new_page()
    page.set_default_timeout(60_000)
    page.goto(link)
    assert name != "lee" or not crawling.faults(page)
    page.get_by_label("Name").fill(name)
    for field in page.locator("[type=password]").all():
        field.fill(factories.PASSWORD)
    with page.expect_navigation():
        press(page, "Enter")
    return page


def invite(lead, role):
    lead.goto("/people")
    lead.get_by_role("radio", name=re.compile(f"^{role}", re.IGNORECASE)).check()
    with lead.expect_navigation():
        lead.get_by_role("button", name="Create a link").click()
    return re.search(r"/join/[\w-]+", lead.content())[0]


def tab(page, name):
    page.get_by_role("navigation", name="Dataset").get_by_role("link", name=name, exact=True).click()


def upload(page, name, data, result):
    tab(page, "Files")
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": data})
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_text(result).wait_for()


def test_from_an_upload_to_an_approved_judge(browser, provider, tmp_path):
    site = servers.Site(tmp_path / "home", migrated=False)
    provider.reply = lambda request: request.verdict(correct=truth(request.output.split()[-1]))
    keys = [f"i{n}" for n in range(ITEMS)]
    sheet = making.delimited([["id", "image", "output"], *([key, f"{key}.png", f"Caption {key}"] for key in keys)])
    packed = making.zipped({"items.csv": sheet} | {f"{key}.png": factories.png(n) for n, key in enumerate(keys)})
    (tmp_path / "rubric.yaml").write_text(RUBRIC)
    site.json("rubric", "add", tmp_path / "rubric.yaml")

    with site.serve(stdout=subprocess.PIPE, text=True) as server:
        lee = join(browser, server.url, server.stdout.readline().split()[-1], "lee")
        roles = {"ana": "annotator", "ben": "annotator", "eve": "engineer"}
        ana, ben, eve = (join(browser, server.url, invite(lee, role), name) for name, role in roles.items())

        eve.get_by_role("link", name="New dataset").click()
        eve.get_by_label("Name").fill("photos")
        eve.get_by_label("Rubric").select_option("captions@1")
        eve.get_by_role("button", name="Create dataset").click()
        upload(eve, "photos.zip", packed, f"Added {ITEMS} items.")
        tab(eve, "Overview")
        eve.get_by_text("more sealed items").first.wait_for()

        labelled = {}
        for page in (ana, ben):
            item = open_desk(page)
            for number in range(AT_THE_DESK):
                slip = page is ben and number == 0
                press(page, "y" if (truth(item) == "yes") != slip else "n", "Enter")
                labelled.setdefault(item, []).append(page)
                item = shown(page, item)
            saved(page)
            page.goto("/")
        assert list(labelled.values()) == [[ana, ben]] * AT_THE_DESK

        disputed = open_desk(eve, desk="adjudicate")
        assert disputed == next(iter(labelled))
        press(eve, truth(disputed)[0], "Enter")
        eve.get_by_text("No dispute to settle").wait_for()
        rest = [[key, truth(key), truth(key)] for key in keys if key not in labelled]
        bulk = making.delimited([["id", "cy correct", "di correct"], *rest]).encode()
        upload(eve, "labels.csv", bulk, f"Added {2 * len(rest)} labels.")

        eve.goto("/judges")
        eve.get_by_role("link", name="Make the first judge").click()
        eve.get_by_role("button", name="Edit as YAML").click()
        eve.get_by_label("YAML").fill(
            "{key: sonnet, rubric: captions@1, provider: anthropic, model: claude-sonnet-5-6}"
        )
        eve.get_by_role("button", name="Save version").click()
        eve.get_by_role("heading", name="sonnet@1").wait_for()
        eve.goto("/datasets/photos/runs")
        eve.get_by_role("button", name="Start run").click()
        eve.get_by_text("Finished", exact=True).first.wait_for()
        tab(eve, "Agreement")
        eve.get_by_text("1.00").first.wait_for()

        tab(eve, "Gate")
        eve.get_by_role("button", name="Request the gate").click()
        eve.wait_for_url("**/attempts/*")
        lee.goto(eve.url)
        lee.get_by_label("Reason").fill("It agrees with our people.")
        with lee.expect_navigation():
            lee.get_by_role("button", name="Approve").click()
        lee.goto("/audit")
        assert "It agrees with our people." in lee.inner_text("main")

        headers = {"Authorization": f"Bearer {site.json('user', 'add', 'sam', '--role', 'service')['token']}"}
        item = {"output": "Caption i1001", "images": making.data_url()}
        answer = requests.post(f"{server.url}/api/v1/datasets/photos/score", json=item, headers=headers).json()
    assert (answer["judge"], answer["verdicts"][0]["value"], answer["verdicts"][0]["calibrated"]) == (
        "sonnet@1",
        "yes",
        True,
    )
    assert provider.count == ITEMS + 1
    for page in (lee, ana, ben, eve):
        page.context.close()
