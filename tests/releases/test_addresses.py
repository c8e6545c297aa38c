"""A link to a page of an earlier release still leads to its content."""

import re
from pathlib import Path

import pytest
from django.urls import resolve, reverse

from tests import forms
from tests.whole import world

PINNED = Path(__file__).parent / "3f1b21b" / "names.txt"
ROUTES = re.findall(r"^route (/(?!api/)\S*)$", PINNED.read_text(), re.MULTILINE)

# Each page's address, with a query that it took, and words of what that shows.
PAGES = {
    "/": "zebra/set.1",
    "/account": "Sign out",
    "/attempts/{}": "sonnet@1 passed the gate",
    "/audit?dataset=zebra/set.1": "It passed.",
    "/datasets/{}/adjudicate": "Reason",
    "/datasets/{}/check-cases?kind=missing": "The reference has the field, and the output does not.",
    "/datasets/{}/check-settings": "Day, month, year",
    "/datasets/{}/checks?sample=2": "a random 2 of the",
    "/datasets/{}/compare?a=sonnet@1&b=sonnet@1": "Two versions on the same development items",
    "/datasets/{}/confusion?judge=sonnet@1&criterion=correct&show=all": "All items",
    "/datasets/{}/delete": "for good",
    "/datasets/{}/disagreements?judge=sonnet@1&at=2": "2 of 3, the widest gap first",
    "/datasets/{}/escalation": "A cheap judge answers first",
    "/datasets/{}/examples?judge=sonnet@1": "Show a judge a few development items",
    "/datasets/{}/files": "Exports hold the development split",
    "/datasets/{}/gate?judge=sonnet@1": "sonnet@1 has its attempt on this split",
    "/datasets/{}/grid?judges=sonnet@1&models=claude-haiku-4-5": "sonnet-claude-haiku-4-5",
    "/datasets/{}/items?state=unlabelled": "i106",
    "/datasets/{}/lab?criterion=correct": "Kappa against cost",
    "/datasets/{}/label": "Mark as hard",
    "/datasets/{}/live-judge": "It passed.",
    "/datasets/{}/make-up?field=origin": "by origin",
    "/datasets/{}/monitoring?days=7": "sonnet@1 is live",
    "/datasets/{}/overview": "The way to a live judge",
    "/datasets/{}/pilot": "pilot items",
    "/datasets/{}/policy": "Gated criteria",
    "/datasets/{}/probes?judge=sonnet@1": "A judge can agree with people for the wrong reasons",
    "/datasets/{}/quality": "Label quality",
    "/datasets/{}/report": "The people, with each other",
    "/datasets/{}/retire": "moves to development",
    "/datasets/{}/runs?judge=sonnet@1": "Start run",
    "/datasets/{}/settings": "Archive or delete",
    "/datasets/{}/slices?judge=sonnet@1&field=failure mode": "(not tagged)",
    "/datasets/{}/suggestions?judge=sonnet@1": "Disagreements to read",
    "/datasets/{}/traffic?days=7": "in the last 7 days",
    "/items/{}": world.OPEN_TEXT,
    "/items/{}/checks": world.OPEN_TEXT,
    "/judges": "sonnet@1",
    "/judges/{}": "Download YAML",
    "/judges/{}/strands": "Strands Evals",
    "/new-dataset": "Create dataset",
    "/new-judge": "Save version",
    "/new-rubric": "Question",
    "/people": "Create a link",
    "/people/{}": "ben",
    "/rubrics": "captions",
    "/rubrics/{}": "Is it right?",
    "/rubrics/{}/edit": "Is it right?",
    "/runs/{}": "Over the development split",
    "/scored/{}": world.OPEN_TEXT,
    "/suggestions/{}": "So?",
    "/uploads/{}": "more.csv",
    "/verdicts/{}": "sonnet@1",
}
# These take only a POST, give a file or a part of a page, or come before signing in.
OTHERS = """alarm-acknowledge attempt-card attempt-json health invitation-cancel item-send-back join judge-yaml
lab-progress rubric-yaml run-estimate run-progress sign-in sign-out token-revoke"""


def test_every_address_is_accounted_for():
    rest = set(ROUTES) - {address.partition("?")[0] for address in PAGES}
    assert sorted(resolve(route.replace("{}", "1")).url_name for route in rest) == OTHERS.split()


@pytest.mark.exhaustive
def test_each_page_shows_what_its_address_asked_for_and_marks_its_tab(provider, team, signed_in):
    provider.reply = lambda request: request.verdict(correct="yes")
    made, lee, eve, faults = world.build(team), signed_in(team.lee), signed_in(team.eve), []
    dataset = reverse("dataset", args=[world.DATASET]).removeprefix("/datasets/").removesuffix("/overview")
    names = {kind: str(one.pk) for kind, one in made.objects.items()} | {"datasets": dataset}
    for address, words in PAGES.items():
        kind = address.split("/")[1]
        response = (eve if kind == "uploads" else lee).get(address.replace("{}", names.get(kind, "")))
        marked = forms.parse(response).findall(".//header//a[@aria-current]")
        if response.status_code != 200 or words not in forms.text(response) or len(marked) != 1:
            faults.append((address, response.status_code, len(marked)))
    assert not faults, "\n".join(map(str, faults))
