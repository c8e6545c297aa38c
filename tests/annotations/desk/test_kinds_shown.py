"""What the API and engineers' pages show of output images, conversations and pairs."""

import re

import pytest
from django.template.loader import render_to_string

from annotations.datasets import items
from annotations.desk import own_work
from annotations.labelling import queue
from annotations.models import SYSTEM, Item, SideOrder
from annotations.review import browsing
from calibrant.datasets import deletion
from tests import factories
from tests.annotations.desk import kinds
from tests.annotations.desk.driving import votes


def post(client, path, body=None):
    return client.post(f"/api/v1/{path}", body or {}, content_type="application/json").json()


def test_each_person_gets_a_random_order_that_stays_and_goes_with_its_dataset(team):
    dataset = kinds.dataset(kinds.text_pair, 40)

    def orders(person):
        tasks = [own_work.task(one, html=False) for one in queue.take(dataset, person, 40)]
        return {task.item.id: task.item.shown_first for task in tasks}

    ana = orders(team.ana)
    assert set(ana.values()) == {"a", "b"}
    assert ana == orders(team.ana) != orders(team.ben)
    assert ana == dict(SideOrder.objects.filter(person=team.ana).values_list("item__key", "shown_first"))
    deletion.delete(SYSTEM, dataset, dataset.name)
    assert not SideOrder.objects.exists()


@pytest.mark.parametrize(("first", "second"), ["ab", "ba"])
def test_the_api_names_the_items_own_sides_and_descriptions_keep_their_place(team, signed_in, first, second):
    described = kinds.BETTER | {"levels": {"a": "The first is better", "b": "The second is better"}}
    item = kinds.dataset(kinds.image_pair, criterion=described).items.get()
    SideOrder.objects.create(item=item, person=team.ana, shown_first=first)
    client = signed_in(team.ana)
    task = post(client, "datasets/photos/next")
    assert task["item"]["shown_first"] == first
    for side, colour in {"a": kinds.RED, "b": kinds.BLUE}.items():
        assert client.get(*task["item"][f"output_images_{side}"]).content == factories.png(colour)
    assert task["item"]["panels"][1]["figures"][0]["url"] == task["item"][f"output_images_{first}"][0]
    assert [option["value"] for option in task["criteria"][0]["options"]] == ["a", "tie", "b"]
    assert [tuple(choice.values()) for choice in task["criteria"][0]["choices"]] == [
        (first, "Left", "The first is better"),
        ("tie", "Tie", ""),
        (second, "Right", "The second is better"),
    ]
    post(client, f"assignments/{task['assignment']}/labels", {"values": {"better": "a"}})
    assert votes() == {("i0", "better"): "a"}


def test_a_labeller_is_sent_no_reasoning_and_no_speakers_name(team, signed_in):
    kinds.dataset(kinds.chat)
    (task,) = post(signed_in(team.ana), "datasets/photos/hand", {"html": True})["tasks"]
    assert [turn.get("judged", False) for turn in task["item"]["messages"]] == [False, False, False, True, False]
    assert task["item"]["messages"][0]["content"][0]["image_url"]["url"] == task["item"]["images"][0]
    assert not re.search("Hidden thoughts|alpaca", str(task))


@pytest.mark.parametrize(
    ("turns", "fields", "judged"),
    [
        ([{"role": "user", "content": "Hi"}], {"output": "Given"}, ["Given"]),
        ([{"role": "assistant", "content": "Earlier"}], {"output": "Given"}, ["Given"]),
        ([{"role": "assistant", "content": "Given"}], {"output": "Given"}, ["Given"]),
        ([{"role": "assistant", "content": "Marked", "judged": True}], {"output": "Given"}, ["Marked"]),
        ([{"role": "assistant", "content": ""}], {"output_a": "Given", "output_b": ""}, []),
    ],
)
def test_the_output_is_shown_once_wherever_it_stands(turns, fields, judged):
    item = items.build(messages=turns, **fields)
    page = render_to_string("parts/item.html", {"item": item})
    assert page.count("Given") == 1
    assert re.findall(r'judged">.*?dir="auto">(\w+)', page, re.DOTALL) == judged


@pytest.mark.parametrize(
    ("kind", "words", "images", "query"),
    [
        (kinds.text_pair, ["Side a", "Apples &lt;b&gt;", "Side b", "Beans"], [], "beans"),
        (kinds.image_pair, ["Input", "Side a", "Side b"], ["1", "2", "3"], "task"),
        (kinds.edit, ["Before", "After"], ["1", "2"], "task"),
        (kinds.chat, ["A card"], ["1"], "long result"),
    ],
)
def test_the_list_and_an_items_page_show_each_kind(team, signed_in, kind, words, images, query):
    dataset, client = kinds.dataset(kind), signed_in(team.eve)
    for path in ("/datasets/photos/items", f"/items/{Item.objects.get().pk}"):
        page = client.get(path).text
        assert re.search(".*".join(words), page, re.DOTALL)
        assert re.findall(r"/images/(\d)\?size", page) == images
        assert not re.search(r"Hidden thoughts|\(empty\)|>Empty<", page)
    found = [browsing.browse(SYSTEM, dataset, browsing.ItemFilter(q=text)).matches for text in (query, "absent")]
    assert found == [1, 0]
