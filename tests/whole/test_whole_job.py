"""One team does its whole job on a real server, from an empty data folder to a live judge, by the pages' own prompts.

No one types an address or opens a tab: each presses what the page puts forward, or goes back to the overview.
"""

import re
import subprocess

import requests
from playwright.sync_api import expect

from tests import factories, servers
from tests.annotations.desk.driving import press, saved, shown
from tests.calibrant.importing import making
from tests.whole import crawling

ITEMS, AT_THE_DESK = 260, 3
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
CRITERIA = ["quality", "correctness", "faithfulness", "instruction_following"]  # of the rubric that is offered first


def truth(item):
    return dict(zip(CRITERIA, [5, "yes", "yes", "yes"] if int(item[1:]) % 2 else [2, "no", "no", "no"], strict=True))


def answer(page, values):
    press(page, *(str(value)[0] for value in values.values()), "Enter")


def join(browser, url, link, name, viewport):
    page = browser.new_context(base_url=url, viewport=viewport).new_page()
    page.set_default_timeout(60_000)
    page.goto(link)
    assert name != "lee" or not crawling.faults(page)
    page.get_by_label("Name").fill(name)
    for field in page.locator("[type=password]").all():
        field.fill(factories.PASSWORD)
    with page.expect_navigation():
        press(page, "Enter")
    return page


def follow(page, *prompts):
    """Presses each in turn. It must be the page's first primary button."""
    for prompt in prompts:
        button = page.locator("main .primary:visible").first
        expect(button).to_have_text(re.compile(prompt), timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
        button.click()


def overview(page):
    page.get_by_role("link", name="Calibrant", exact=True).click()
    page.get_by_role("link", name="photos", exact=True).click()


def invite(lead, role):
    lead.get_by_role("radio", name=re.compile(f"^{role}", re.IGNORECASE)).check()
    with lead.expect_navigation():
        follow(lead, "Create a link")
    return lead.input_value("#secret")


def upload(page, name, data, result):
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": data})
    follow(page, "Upload and preview", "^Import$")
    page.get_by_text(result).wait_for()
    follow(page, "See what the dataset needs next")


def test_from_an_upload_to_an_approved_judge(browser, provider, tmp_path):
    site = servers.Site(tmp_path / "home", migrated=False)
    provider.reply = lambda request: request.verdict(**truth(request.output.split()[-1]))
    keys = [f"i{n}" for n in range(ITEMS)]
    sheet = making.delimited([["id", "image", "output"], *([key, f"{key}.png", f"Caption {key}"] for key in keys)])
    packed = making.zipped({"items.csv": sheet} | {f"{key}.png": factories.png(n) for n, key in enumerate(keys)})

    with site.serve(stdout=subprocess.PIPE, text=True) as server:
        lee = join(browser, server.url, server.stdout.readline().split()[-1], "lee", WIDE)
        follow(lee, "New dataset")
        lee.get_by_label("Name").fill("photos")
        follow(lee, "Create dataset", "Import items")
        upload(lee, "photos.zip", packed, f"Added {ITEMS} items.")
        follow(lee, "Invite people")
        team = [("ana", "annotator", WIDE), ("ben", "annotator", NARROW), ("eve", "engineer", NARROW)]
        ana, ben, eve = (join(browser, server.url, invite(lee, role), name, size) for name, role, size in team)

        labelled = {}
        for page in (ana, ben):
            overview(page)
            follow(page, "Start labelling")
            page.wait_for_url("**/label")
            item = shown(page)
            for number in range(AT_THE_DESK):
                slip = {"correctness": "no" if truth(item)["correctness"] == "yes" else "yes"}
                answer(page, truth(item) | (slip if page is ben and number == 0 else {}))
                labelled.setdefault(item, []).append(page)
                item = shown(page, item)
            saved(page)
            overview(page)
        assert list(labelled.values()) == [[ana, ben]] * AT_THE_DESK

        overview(eve)
        follow(eve, "Settle 1 dispute")
        eve.wait_for_url("**/adjudicate")
        disputed = shown(eve)
        assert disputed == next(iter(labelled))
        press(eve, truth(disputed)["correctness"][0], "Enter")
        eve.get_by_text("No dispute to settle").wait_for()
        follow(eve, "See what is next")
        eve.get_by_role("link", name="import labels that you have").click()
        rest = [[key, name, *truth(key).values()] for key in keys if key not in labelled for name in ("cy", "di")]
        bulk = making.delimited([["id", "annotator", *CRITERIA], *rest]).encode()
        upload(eve, "labels.csv", bulk, f"Added {len(CRITERIA) * len(rest):,} labels.")

        follow(eve, "Make a judge")
        eve.get_by_label("Name", exact=True).fill("sonnet")
        eve.get_by_label("Model", exact=True).fill("claude-sonnet-5-6")
        follow(eve, "Save version", "Run on photos", "Start run", "See how it agrees with people")
        eve.get_by_role("heading", name="sonnet@1 stands alone").wait_for()
        follow(eve, "Go to the gate", "Request the gate")
        eve.get_by_text("sonnet@1 passed the gate").wait_for()

        overview(lee)
        follow(lee, "Read the evidence")
        lee.get_by_label("Reason").fill("It agrees with our people.")
        follow(lee, "Approve", "Open production")
        lee.get_by_role("link", name="Audit trail").click()
        lee.get_by_text("It agrees with our people.").wait_for()

        headers = {"Authorization": f"Bearer {site.json('user', 'add', 'sam', '--role', 'service')['token']}"}
        item = {"output": "Caption i1001", "images": making.data_url()}
        scored = requests.post(f"{server.url}/api/v1/datasets/photos/score", json=item, headers=headers).json()
    assert scored["judge"] == "sonnet@1"
    assert [(one["value"], one["calibrated"]) for one in scored["verdicts"]] == [(5, True), *[("yes", True)] * 3]
    assert provider.count == ITEMS + 1
    for page in (lee, ana, ben, eve):
        page.context.close()
