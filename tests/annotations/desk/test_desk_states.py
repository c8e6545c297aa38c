"""What the desks say of an answer is what the server holds, under the name of the person who gave it."""

import json

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotations.labelling import adjudication, labels, queue
from annotations.models import Adjudication, Dataset, Gold, Label
from tests import factories
from tests.annotations.desk.driving import chosen, look_again, open_desk, press, saved, shown, sign_in, votes
from tests.factories import CORRECT, QUALITY
from tests.servers import wait_for


def disputed(team, count):
    dataset = factories.dataset(count)
    for _ in range(count):
        factories.label_next(dataset, team.ana, correct="yes")
        factories.label_next(dataset, team.ben, correct="no")
    return dataset


@pytest.mark.parametrize("desk", ["label", "adjudicate"])
def test_a_change_that_is_left_unsubmitted_is_dropped_and_the_desk_says_so(open_page, team, desk):
    disputed(team, 2) if desk == "adjudicate" else factories.dataset(2)
    page = open_page(team.lee)
    first = open_desk(page, desk=desk)
    press(page, "n", "Enter")
    saved(page)
    for leave in ["ArrowRight", "s"]:
        press(page, "ArrowLeft", "1")
        assert page.inner_text("#saving") == "1 change not submitted"
        press(page, leave)
        assert f"Item {first}: your change (correct: yes) was not submitted" in page.inner_text("#notices")
        press(page, "Escape", "ArrowLeft")
        assert (chosen(page), page.inner_text("#state")) == (["No"], "Saved")
        press(page, "ArrowRight")
    assert Gold.objects.get(item__key=first).level == 0


@pytest.mark.parametrize("desk", ["label", "adjudicate"])
def test_an_answer_waits_for_its_own_person_while_someone_else_is_signed_in(open_page, team, desk):
    disputed(team, 3) if desk == "adjudicate" else factories.dataset(3)
    given = (Adjudication if desk == "adjudicate" else Label).objects.values_list("person__username", "item__key")
    page = open_page(team.eve)
    first = open_desk(page, desk=desk)
    Session.objects.all().delete()
    press(page, "y", "Enter")
    page.get_by_role("link", name="sign in again").wait_for()
    sign_in(page.context, team.lee, page.url)
    with page.expect_response(lambda reply: reply.request.method == "POST" and reply.status != 401):
        look_again(page)
    assert (list(given.all()), team.lee.assignments.count()) == ([], 0)
    page.get_by_text("lee is signed in now.").wait_for()
    press(page, "n", "Enter")
    assert (page.inner_text("#saving"), page.inner_text("#person")) == ("1 answer to send", "as eve")
    assert "Yes" not in page.inner_text("main")

    sign_in(page.context, team.eve, page.url)
    saved(page)
    assert shown(page) != first
    assert list(given.all()) == [("eve", first)]


def test_a_desk_with_nothing_to_ask_still_stops_for_another_person(open_page, team):
    disputed(team, 3)
    page = open_page(team.eve)
    open_desk(page, desk="adjudicate")
    sign_in(page.context, team.lee, page.url)
    look_again(page)
    page.get_by_text("This is eve's desk, and it has stopped").wait_for()
    assert page.is_hidden("#work")


def test_undo_starts_from_an_answer_that_waited_in_a_closed_tab(open_page, team):
    factories.dataset(4)
    page = open_page(team.ana)
    first = open_desk(page)
    press(page, "y", "Enter")
    saved(page)
    second = shown(page, first)
    page.context.set_offline(True)
    press(page, "n", "Enter")
    page.close()
    page.context.set_offline(False)
    page = page.context.new_page()
    third = open_desk(page)
    press(page, "u")
    assert shown(page, third) == second
    saved(page)
    assert votes() == {(first, "correct"): "yes"}


def test_undo_clears_the_draft_before_it_takes_back_an_answer(open_page, team):
    factories.dataset(3, version=factories.rubric(CORRECT, QUALITY))
    page = open_page(team.ana)
    first = open_desk(page)
    press(page, "y", "4", "Enter")
    second = shown(page, first)
    press(page, "n", "u")
    assert (shown(page), chosen(page)) == (second, [])
    saved(page)
    assert len(votes()) == 2
    press(page, "u")
    assert (shown(page), chosen(page)) == (first, ["Yes", "4"])
    saved(page)
    assert votes() == {}


def test_undo_brings_back_each_earlier_answer_even_after_a_reload(open_page, team):
    factories.dataset(3)
    page = open_page(team.ana)
    first = open_desk(page)
    press(page, "n", "Enter", "ArrowLeft", "y", "Enter", "u")
    saved(page)
    assert (votes(), chosen(page)) == ({(first, "correct"): "no"}, ["No"])
    press(page, "ArrowRight")
    second = shown(page, first)
    press(page, "y", "Enter", "ArrowLeft", "ArrowLeft", "x", "Enter")
    saved(page)
    third = open_desk(page)
    press(page, "u")
    assert shown(page, third) == first
    saved(page)
    assert votes() == {(first, "correct"): "no", (second, "correct"): "yes"}
    press(page, "u")
    saved(page)
    assert votes() == {(second, "correct"): "yes"}


def test_a_draft_comes_back_after_signing_in_again(open_page, team):
    factories.dataset(2, version=factories.rubric(CORRECT, QUALITY))
    page = open_page(team.ana)
    first = open_desk(page)
    page.get_by_text("0 items labelled").wait_for()
    Session.objects.all().delete()
    look_again(page)
    press(page, "n", "c")
    page.keyboard.type("Torn")
    page.get_by_role("link", name="sign in again").click()
    page.fill("[name=username]", "ana")
    page.fill("[name=password]", factories.PASSWORD)
    press(page, "Enter")
    page.wait_for_url("**/label")
    assert (shown(page), chosen(page), page.input_value("#note")) == (first, ["No"], "Torn")

    press(page, "3", "Enter", "ArrowLeft", "y")
    page.reload()
    page.get_by_text("1 change not submitted").wait_for()
    assert (shown(page), chosen(page), votes()[first, "correct"]) == (first, ["Yes", "3"], "no")


def test_the_status_counts_a_refused_answer_until_it_is_taken_back(open_page, team):
    factories.dataset(2)
    page = open_page(team.ana)
    first = open_desk(page)
    page.get_by_text("0 items labelled").wait_for()
    Dataset.objects.update(archived_at=timezone.now())
    press(page, "y", "Enter")
    page.get_by_text(f"Item {first} was not saved").wait_for()
    assert page.inner_text("#saving") == "1 answer not saved"
    assert page.inner_text("#progress").startswith("0 items labelled")
    press(page, "u")
    assert (shown(page), chosen(page), page.inner_text("#refusals")) == (first, ["Yes"], "")
    assert not page.evaluate("Object.keys(localStorage).filter((key) => key.includes('outbox'))")


def test_a_change_that_does_not_count_is_not_shown_as_saved(open_page, team):
    dataset = factories.dataset(1)
    factories.label_next(dataset, team.ben, correct="no")
    page = open_page(team.ana)
    item = open_desk(page)
    press(page, "y", "Enter")
    saved(page)
    adjudication.settle(team.lee, dataset, item, {"correct": "no"})
    press(page, "ArrowLeft", "n", "Enter")
    page.get_by_text("This item has gone to adjudication").wait_for()
    assert page.inner_text("#saving") == "1 answer not counted"
    press(page, "ArrowLeft")
    assert chosen(page) == ["Yes"]


def test_a_tab_learns_that_another_has_sent_its_answers(open_page, team):
    factories.dataset(3)
    page = open_page(team.ana)
    first = open_desk(page)
    page.route("**/api/**", lambda route: route.abort())
    press(page, "y", "Enter", "ArrowLeft", "n", "Enter")
    open_desk(page.context.new_page())
    saved(page)
    page.unroute("**/api/**")
    press(page, "ArrowLeft", "x", "Enter")
    look_again(page)
    saved(page)
    assert (votes(), Label.objects.count()) == ({(first, "correct"): None}, 3)


def test_answers_that_the_first_release_left_in_the_browser_are_sent(open_page, team):
    dataset = disputed(team, 1)
    factories.add_items(dataset, 3)
    one, two, three = queue.take(dataset, team.lee, 3)

    def act(assignment, name, answer="", **body):
        body |= {"item": assignment.item.key, "revision": 0, "dataset": "photos", "take_next": False}
        return {
            "subject": assignment.pk,
            "url": f"/api/v1/assignments/{assignment.pk}/{name}",
            "body": body,
            "answer": answer,
        }

    rest = {"cannot_judge": [], "note": "", "corrections": None, "hard_reason": "", "seconds": 2.5}
    ruling = {
        "item": "i0",
        "revision": 0,
        "values": {"correct": "no"},
        "exclude": [],
        "reason": "",
        "corrections": None,
    }
    entries = [
        act(one, "labels", "correct: yes", values={"correct": "yes"}, **rest),
        act(one, "undo"),
        act(one, "labels", "correct: no", values={"correct": "no"}, **rest),
        act(two, "skip", hard_reason="Blurred"),
        {"subject": "i0", "url": "/api/v1/datasets/photos/rulings", "body": ruling, "answer": "correct: no"},
    ]
    page = open_page(team.lee)
    page.goto("/")
    for number, entry in enumerate(entries):
        key = f'calibrant:outbox:["lee","photos"]:1790000000000:{number:06}:old'
        page.evaluate("(pair) => localStorage.setItem(...pair)", [key, json.dumps({"key": key, "tab": "old", **entry})])
    assert open_desk(page) == three.item.key
    wait_for(lambda: not page.evaluate("localStorage.length"))
    assert votes(person=team.lee) == {(one.item.key, "correct"): "no"}
    assert team.lee.assignments.get(state="skipped").hard_reason == "Blurred"
    assert Adjudication.objects.values_list("person", "level").get() == (team.lee.pk, 0)


def test_the_server_takes_nothing_that_names_another_person(api, team):
    disputed(team, 1)
    zoe, ruling = factories.user("zoë", "lead"), {"item": "i0", "values": {"correct": "yes"}}
    named = {"Calibrant-Person": "zo%C3%AB"}
    reply = api(team.lee).post("datasets/photos/rulings", ruling, headers=named)
    assert (reply.status_code, reply.json().get("code"), Adjudication.objects.count()) == (409, "other_person", 0)
    assert api(zoe).post("datasets/photos/rulings", ruling, headers=named).json()["outcome"] == "saved"


@pytest.mark.parametrize("change", [{"values": {"correct": "no", "quality": 2}}, {"note": "On reflection"}])
def test_a_receipt_names_the_criteria_that_count_and_those_that_do_not(api, team, change):
    dataset = factories.dataset(1, version=factories.rubric(CORRECT, QUALITY))
    mine = factories.label_next(dataset, team.ana, correct="yes", quality=4)
    factories.label_next(dataset, team.ben, correct="no", quality=4)
    adjudication.settle(team.lee, dataset, "i0", {"correct": "yes"})
    body = {"values": {"correct": "yes", "quality": 2}} | change
    reply = api(team.ana).post(f"assignments/{mine.pk}/labels", body).json()
    assert reply["message"] == (
        "This answer counts for quality. "
        "This item has gone to adjudication, so this answer for correct is kept but not counted."
    )
    assert (reply["outcome"], reply["not_counted"]) == ("adjudicated", ["correct"])
    assert reply["stored"]["answer"]["values"] == {"correct": "yes", "quality": 2}
    assert votes(person=team.ana) == {("i0", "correct"): "yes", ("i0", "quality"): 2}


def test_undoing_a_change_takes_back_its_corrections_and_a_repeat_does_no_more(api, team):
    dataset = factories.dataset()
    factories.add_items(dataset, 1, output='{"total": 1}')
    mine = factories.label_next(dataset, team.ana, correct="yes")
    labels.submit(team.ana, mine, {"correct": "no"})
    labels.submit(team.ana, mine, {"correct": "no"}, corrections={"/total": "2"}, hard_reason="Blurred")
    client, url = api(team.ana), f"assignments/{mine.pk}"
    task = client.get(url).json()
    for _ in range(2):
        client.post(f"{url}/labels", task["earlier"][-1] | {"undoing": True, "revision": task["revision"]})
    task = client.get(url).json()
    assert (task["answer"]["values"], task["answer"]["corrections"], task["hard_reason"]) == (
        {"correct": "no"},
        None,
        "",
    )
    assert [answer["values"] for answer in task["earlier"]] == [{"correct": "yes"}]
