"""Two people share a browser and press keys at random, while the network, the page and the sign-in come and go.

A model keeps what each person has given. Whenever a desk says "All saved", the server must hold exactly that, under
that person's name. `DESK_SEEDS=50` runs more sequences.
"""

import os
import random
from dataclasses import dataclass, field

import pytest
from django.contrib.sessions.models import Session

from annotations.models import Adjudication
from tests import factories
from tests.annotations.desk.driving import look_again, sign_in, votes
from tests.factories import CORRECT, QUALITY

SEEDS, STEPS, ITEMS = int(os.environ.get("DESK_SEEDS", 3)), 120, 14
BLANK, SKIPPED = [None, None], "skipped"

# Reads the page just before each key reaches the desk, counts requests under way, and can lose their replies.
WATCH = """
window.read = () => ({
  item: document.getElementById("work").hidden ? "" : document.getElementById("work").dataset.item,
  values: [...document.querySelectorAll(".question")].map((row) =>
    row.querySelector("[aria-pressed=true] :is(strong, .value)")?.textContent.trim().toLowerCase() ?? null),
  stopped: document.getElementById("work").hidden && document.getElementById("idle").hidden,
  status: document.getElementById("saving").textContent,
  refused: document.querySelector("main").textContent.match(/\\w+(?= was not saved)/g) ?? [],
});
addEventListener("keydown", () => (window.before = read()), true);
addEventListener("keydown", () => (window.after = read()));
window.requestAnimationFrame = (then) => setTimeout(then, 8); // Chromium may give a second tab one frame a second
const send = fetch;
let busy = 0;
window.fetch = async (...request) => {
  busy++;
  try {
    const reply = await send(...request);
    const data = await reply.json();
    if (localStorage.deaf === "true") throw new TypeError("The reply is lost");
    return { ok: reply.ok, status: reply.status, json: async () => data };
  } finally {
    busy--;
  }
};
window.rest = async () => {
  for (let calm = 0; calm < 3; calm = busy ? 0 : calm + 1) await new Promise(requestAnimationFrame);
  return read();
};
"""


@dataclass
class Person:
    """`given` has each item's answers from first to last, or SKIPPED. `trail` has the items that undo can reach."""

    user: object
    page: object = None
    given: dict = field(default_factory=dict)
    trail: list = field(default_factory=list)

    def answer(self, item):
        return BLANK if self.given.get(item, SKIPPED) == SKIPPED else self.given[item][-1]

    def give(self, item, answers):
        self.given.pop(item, None)
        self.trail = [other for other in self.trail if other != item]
        if answers:
            self.given[item] = answers
            self.trail.append(item)


class Browser:
    def __init__(self, context, url, desk, users, seed):
        self.context, self.url, self.desk, self.random = context, url, desk, random.Random(f"{desk} {seed}")
        self.people = [Person(user) for user in users]
        self.person, self.signed_in, self.network, self.faults = self.people[0], None, "up", []
        context.add_init_script(WATCH)
        context.on("weberror", self.faults.append)
        for person in reversed(self.people):
            self.person = person
            self.reopen()

    def step(self):
        moves = {
            self.answer: 24, self.choose: 10, self.submit: 4, self.undo: 16, self.back: 12, self.forward: 4,
            self.skip: 4, self.check: 8, self.reload: 2, self.reopen: 1, self.mend: 7, self.lose_network: 3,
            self.end_sign_in: 1, self.swap_sign_in: 1, self.swap_tab: 2,
        }  # fmt: skip
        (move,) = self.random.choices(list(moves), list(moves.values()))
        print(self.person.user.username, move.__name__)
        move()

    def press(self, key):
        self.person.page.keyboard.press(key)
        before, after = self.person.page.evaluate("[before, after]")
        print(" ", key, before, after)
        return before, after

    def rest(self):
        return self.person.page.evaluate("rest()")

    # Keys

    def choose(self):
        self.press(self.random.choice(["y", "n", "1", "2", "3", "4", "5", "ArrowUp", "ArrowDown"]))

    def answer(self):
        for key in ["ArrowUp", self.random.choice("yn"), self.random.choice("12345")]:
            self.person.page.keyboard.press(key)
        self.submit()

    def submit(self):
        person, (before, _) = self.person, self.press("Enter")
        item, values = before["item"], before["values"]
        if item and None not in values and (values != person.answer(item) or item in before["refused"]):
            answers = [] if person.answer(item) == BLANK else person.given[item]
            person.give(item, answers if values == person.answer(item) else [*answers, values])

    def skip(self):
        before, after = self.press("s")
        if before["item"] and before["item"] not in self.person.given:
            self.person.give(before["item"], SKIPPED)
        self.check_arrival(before, after)

    def back(self):
        before, after = self.press("ArrowLeft")
        trail = self.person.trail
        earlier = trail[: trail.index(before["item"])] if before["item"] in trail else trail
        if after["item"] == before["item"]:
            after = self.rest()
        if earlier and self.is_reachable and not before["stopped"]:
            assert after["item"] == earlier[-1]
        self.check_arrival(before, after)

    def forward(self):
        self.check_arrival(*self.press("ArrowRight"))

    def check_arrival(self, before, after):
        if after["item"] != before["item"] and after["item"] in self.person.given:
            assert after["values"] == self.person.answer(after["item"]) or "not submitted" in after["status"]

    def undo(self):
        person, (before, after) = self.person, self.press("u")
        item = before["item"]
        if before["stopped"]:
            return
        if item and before["values"] != person.answer(item):
            assert (after["item"], after["values"]) == (item, person.answer(item))
            return
        if not person.trail:
            self.rest()
            return
        item = item if item in person.trail else person.trail[-1]
        if after["item"] != item:
            after = self.rest()  # the desk must ask for the history
            if after["item"] != item and not self.is_reachable:
                return
        expected, answers = person.answer(item), person.given[item]
        if answers == SKIPPED or item in before["refused"]:
            person.give(item, None)
        elif len(answers) > 1:
            person.give(item, answers[:-1])
            expected = person.answer(item)
        else:
            person.give(item, answers if self.desk == "adjudicate" else None)
        assert (after["item"], after["values"]) == (item, expected)

    # The world

    @property
    def is_reachable(self):
        return self.network == "up" and self.signed_in is self.person

    def set_network(self, network):
        self.network = network
        self.context.set_offline(network == "offline")
        for person in self.people:
            if person.page:
                person.page.evaluate("(deaf) => (localStorage.deaf = deaf)", network == "deaf")

    def lose_network(self):
        self.set_network(self.random.choice(["offline", "deaf"]))

    def end_sign_in(self):
        self.context.clear_cookies(name="sessionid")
        for person in self.people:
            person.page.evaluate("rest()")  # a reply to a session that has gone would clear the next one's cookie
        Session.objects.all().delete()
        self.signed_in = None

    def sign_in(self, person):
        sign_in(self.context, person.user, self.url)
        self.signed_in = person

    def swap_sign_in(self):
        self.sign_in(self.people[self.person is self.people[0]])

    def swap_tab(self):
        self.person = self.people[self.person is self.people[0]]

    def mend(self):
        self.set_network("up")
        self.sign_in(self.person)
        look_again(self.person.page)
        return self.rest()

    def reload(self):
        before = self.person.page.evaluate("read()")
        after = self.load()
        has_draft = before["item"] and before["values"] != self.person.answer(before["item"])
        if has_draft and self.desk == "label":
            assert (after["item"], after["values"]) == (before["item"], before["values"])

    def reopen(self):
        old, self.person.page = self.person.page, None
        if old:
            old.close()
        self.load()

    def load(self):
        person = self.person
        self.sign_in(person)
        self.set_network("up")
        person.page = person.page or self.context.new_page()
        person.page.goto(self.url)
        if self.desk == "adjudicate":  # it has no history, and forgets skips
            person.trail, person.given = [], {item: one for item, one in person.given.items() if one != SKIPPED}
        return self.rest()

    # The server

    def held(self, user):
        if self.desk == "label":
            return {key: str(value) for key, value in votes(person=user).items()}
        rulings = Adjudication.objects.filter(person=user).order_by("pk")
        return {(one.item.key, one.definition.key): str(one.definition.value(one.level)) for one in rulings}

    def check(self):
        """Where nothing waits, the server holds all that was given, but for what the desk says was refused."""
        person, page = self.person, self.rest()
        if "to send" in page["status"]:
            return
        assert (page["status"] == "All saved") <= (not page["refused"])
        assert self.desk == "adjudicate" or not page["refused"]
        answers = {item: person.answer(item) for item in person.given if item not in page["refused"]}
        assert self.held(person.user) == {
            (item, key): value
            for item, values in answers.items()
            for key, value in zip(["correct", "quality"], values, strict=True)
            if value
        }


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("desk", ["label", "adjudicate"])
def test_the_server_holds_what_the_desk_said_was_saved_under_the_right_name(open_page, live_server, team, desk, seed):
    dataset = factories.dataset(ITEMS, version=factories.rubric(CORRECT, QUALITY))
    if desk == "adjudicate":
        for name, correct, quality in [("cy", "yes", 1), ("di", "no", 5)]:
            factories.add_labels(dataset, name, dict.fromkeys(dataset.items.all(), correct))
            factories.add_labels(dataset, name, dict.fromkeys(dataset.items.all(), quality), "quality")
    url = f"{live_server.url}/datasets/photos/{desk}"
    browser = Browser(open_page(viewport={"width": 780, "height": 500}).context, url, desk, [team.eve, team.lee], seed)
    for _ in range(STEPS):
        browser.step()
    for person in browser.people:
        browser.person = person
        assert "to send" not in browser.mend()["status"]
        browser.check()
    assert not browser.faults
