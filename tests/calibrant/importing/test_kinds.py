"""Output images, pairs, conversations and groups, from a file to an export and back. All of the data is simulated."""

import base64
import io
import json

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.datasets import splits
from annotations.files import sources
from annotations.files.base.options import Options
from annotations.images import image_store
from annotations.labelling import derived_state
from annotations.models import SYSTEM, Dataset, Item, conversations, item_fields
from calibrant.exports import downloads
from calibrant.importing import engine
from calibration.scoring import image_use
from tests import factories

BETTER = {"key": "better", "question": "Which is better?", "scale": "preference"}
NAME = [image_store.name_of(factories.png(n)) for n in range(4)]
DATA = [base64.b64encode(factories.png(n)).decode() for n in range(4)]
URL = [f"data:image/png;base64,{data}" for data in DATA]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def image(address):
    return {"type": "image_url", "image_url": {"url": address}}


def text(words):
    return {"type": "text", "text": words}


CALL = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": '{"card": 7}'}}
STORED = [
    {"role": "system", "content": "Be brief, and be kind."},
    {"role": "user", "content": [image(NAME[0]), text("What is it?")]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "Seven", "tool_call_id": "c1"},
    {"role": "assistant", "content": "A card"},
]
OPENAI = [STORED[0], {"role": "user", "content": [image(URL[0]), text("What is it?")]}, *STORED[2:]]
ANTHROPIC = [
    {
        "role": "user",
        "content": [{"type": "image", "source": {"type": "base64", "data": DATA[0]}}, text("What is it?")],
    },
    {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "look_up", "input": {"card": 7}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": [text("Seven")]}]},
    {"role": "assistant", "content": [text("A card")]},
]
RESPONSES = [
    STORED[0],
    {
        "role": "user",
        "content": [{"type": "input_image", "image_url": URL[0]}, {"type": "input_text", "text": "What is it?"}],
    },
    {"type": "function_call", "call_id": "c1", "name": "look_up", "arguments": '{"card": 7}'},
    {"type": "function_call_output", "call_id": "c1", "output": "Seven"},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A card"}]},
]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": OPENAI},
        {"Messages": json.dumps(OPENAI)},
        {"system": "Be brief, and be kind.", "messages": ANTHROPIC},
        {"id": "a", "conversation": {"system": [text("Be brief, and be kind.")], "messages": ANTHROPIC}},
        {"messages": RESPONSES},
    ],
)
def test_a_conversation_is_the_same_item_in_each_shape(door, row):
    door.imports("items", {"chat.jsonl": lines(row)})
    item = Item.objects.get()
    assert (item.messages, item.output, item.images, item.metadata) == (STORED, "A card", NAME[:1], {})


def test_llava_marks_take_the_rows_images_in_order(door):
    said = [{"from": "human", "value": "<image>\nAnd <image> or <image>?"}, {"from": "gpt", "value": "The first"}]
    row = {"id": 1, "image": ["a.png", "b.png"], "conversations": said, "system": "llava-7b"}
    door.imports("items", {"set.json": json.dumps([row]), "a.png": factories.png(1), "b.png": factories.png(2)})
    item = Item.objects.get()
    assert item.messages[0]["content"] == [image(NAME[1]), text("And "), image(NAME[2]), text(" or <image>?")]
    assert (item.images, item.output, item.metadata) == (NAME[1:3], "The first", {"system": "llava-7b"})


ASKED, SAID, THANKS = ({"role": r, "content": c} for r, c in [("user", "Hi"), ("assistant", "No."), ("user", "Please")])


@pytest.mark.parametrize(
    ("row", "output", "judged"),
    [
        ({"messages": [ASKED, SAID, THANKS]}, "No.", 1),
        ({"messages": [ASKED, SAID, THANKS], "output": "No."}, "No.", None),
        ({"messages": [ASKED, SAID], "output": "Yes."}, "Yes.", None),
        ({"messages": [ASKED, SAID], "output": ""}, "No.", 1),
        ({"messages": [ASKED, STORED[2]]}, json.dumps([CALL["function"]]), 1),
    ],
)
def test_the_last_assistant_turn_is_the_output_unless_one_is_given(bring, db, row, output, judged):
    bring("items", "chat.jsonl", lines(row))
    item = Item.objects.get()
    assert (item.output, conversations.judged(item.messages, item.output)) == (output, judged)


def test_an_image_in_the_judged_turn_is_an_output_image(bring, db):
    bring("items", "chat.jsonl", lines({"messages": [ASKED, {"role": "assistant", "content": [image(URL[1])]}]}))
    assert Item.objects.values_list("images", "output_images").get() == ([], NAME[1:2])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"messages": [ASKED]}, "has no assistant turn"),
        ({"messages": [ASKED, {"content": "Who?"}]}, "turn 2: a turn needs a role"),
        ({"messages": [{"role": "user", "content": [{"type": "input_audio"}]}, SAID]}, "not 'input_audio'"),
        ({"messages": [{"role": "user", "content": [image("gone.png")]}, SAID]}, "no such file"),
        ({"messages": [ASKED] * 2001}, "limited to 2,000 turns"),
        ({"output_a": "One"}, "a pair needs both sides"),
        ({"output_a": "One", "output_b": ""}, "the rubric has no preference"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(door, row, cause):
    assert cause in door.refuses("items", {"rows.jsonl": lines(row)})
    assert not Item.including_hidden.exists()


def test_one_output_is_refused_where_the_rubric_compares_pairs(door):
    factories.dataset(version=factories.rubric(BETTER))
    assert "the rubric compares pairs" in door.refuses("items", {"rows.csv": "id,output\na,One\n"})


def test_headings_that_mean_something_else_stay_metadata(door):
    door.imports("items", {"rows.csv": "id,output,messages,answer_a,answer_b\na,B,4,Paris,Rome\n"})
    assert Item.objects.get().metadata == {"messages": "4", "answer_a": "Paris", "answer_b": "Rome"}


@pytest.mark.parametrize(
    ("row", "rubric"),
    [
        ({"output_a": "One", "output_b": "Two"}, "better-of-two@1"),
        ({"image_a": URL[0], "image_b": URL[1]}, "better-of-two@1"),
        ({"prompt": "A cat", "generated_image": URL[0]}, "generated-image@1"),
        ({"image": URL[0], "Output image": URL[1]}, "edited-image@1"),
        ({"messages": [ASKED, SAID]}, "image-task@1"),
    ],
)
def test_a_new_dataset_gets_the_ready_rubric_for_its_kind(bring, db, row, rubric):
    assert bring("items", "rows.jsonl", lines(row))["warnings"] == []
    assert str(Dataset.objects.get().rubric_version) == rubric


def test_outputs_of_one_prompt_are_one_group_and_too_few_are_warned_of(bring, db):
    made = [f"data:image/png;base64,{base64.b64encode(factories.png(n)).decode()}" for n in range(120)]
    rows = [{"instruction": f"Prompt {n % 40}", "output_images": [one]} for n, one in enumerate(made)]
    summary = bring("items", "rows.jsonl", lines(*rows))
    assert (summary["groups"], summary["without_images"]) == (40, 0)
    assert "the dataset has 40, so about 20 are sealed, and the gate needs 50" in summary["warnings"][0]
    assert Item.objects.values("instruction", "split").distinct().count() == 40
    more = [{"group": f"g{n % 60}", "output_images": [one]} for n, one in enumerate(made)]
    assert bring("items", "more.jsonl", lines(*more))["warnings"] == []


def run(data, name, file="rows.jsonl", **options):
    with sources.uploaded(file, lambda: io.BytesIO(data)) as source:
        return engine.run(SYSTEM, name, source, Options(**{"kind": "items"} | options))


WORDS = st.sampled_from(["", "One", "=two\n", '"三"'])
IMAGES = st.lists(st.sampled_from(URL), max_size=2)
TURN = st.fixed_dictionaries(
    {
        "role": st.sampled_from(["user", "assistant", "tool"]),
        "content": WORDS | st.lists(st.sampled_from([*map(image, URL), text("One"), text("<image>")]), max_size=3),
    },
    optional={"tool_calls": st.just([CALL])},
)
INPUTS = {"instruction": WORDS, "images": IMAGES, "group": WORDS, "messages": st.lists(TURN, max_size=3)}
SINGLE = st.fixed_dictionaries({"output": WORDS}, optional=INPUTS | {"output_images": IMAGES})
PAIR = st.fixed_dictionaries(
    {"output_a": st.just("A"), "output_b": WORDS},
    optional=INPUTS | {"output_images_a": IMAGES, "output_images_b": IMAGES},
)


@settings(max_examples=40)
@given(st.lists(SINGLE, min_size=1, max_size=3) | st.lists(PAIR, min_size=1, max_size=3), st.integers(0, 3))
def test_each_kind_survives_export_and_import(db, rows, way):
    def held(name):
        return list(
            Item.objects.filter(dataset__name=name).order_by("key").values(*item_fields.NAMES, "key", "picture")
        )

    with transaction.atomic():
        version = factories.rubric(BETTER if "output_a" in rows[0] else factories.CORRECT)
        dataset = factories.dataset(version=version)
        factories.dataset(name="copy", version=version)
        run(lines(*(row | {"id": n} for n, row in enumerate(rows))).encode(), "photos")
        file = ["all.zip", "items.jsonl", "items.csv", "items.parquet"][way]
        table, form = file.split(".")
        export = downloads.Export(table=table, **{"format": form, "embed_images": True} if way else {})
        data = b"".join(downloads.start(SYSTEM, dataset, export).content)
        run(data, "copy", file, kind=table)
        assert held("copy") == held("photos")
        assert run(data, "photos", file, kind=table).added == 0
        assert image_use.in_use(dataset) == {name for name in NAME if name in str(held("photos"))}
        transaction.set_rollback(True)


def test_an_export_has_only_the_added_columns_that_are_used(bring, db):
    bring("items", "rows.csv", "id,output,group\na,One,g\n", "--sealed-share", "0")
    export = downloads.start(SYSTEM, Dataset.objects.get(), downloads.Export(table="items", format="csv"))
    assert b"".join(export.content).splitlines()[0].endswith(b"environment_state,metadata,group")


# Each row's group is known apart from the product: by its name, else its first input image, else its prompt.
GROUPED = st.one_of(
    st.integers(0, 5).map(lambda n: (f"name {n}", {"group": f" G{n}" if n % 2 else f"g{n}", "images": URL[n % 4]})),
    st.integers(0, 3).map(lambda n: (f"image {n}", {"images": URL[n], "instruction": "Edit it."})),
    st.integers(0, 5).map(lambda n: (f"prompt {n}", {"instruction": f"Draw {n}."})),
    st.integers(0, 5).map(lambda n: (f"chat {n}", {"messages": [{"role": "user", "content": f"Draw {n}."}]})),
)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.lists(GROUPED, min_size=1, max_size=8), st.sampled_from("ihr")), min_size=2, max_size=4))
def test_no_group_straddles_the_seal(db, steps):
    """After each import, hand-picked (h) or not, and after the sealed split is retired (r)."""
    with transaction.atomic():
        dataset, count = factories.dataset(sealed_share=0.5), 0
        for grouped, step in steps:
            rows = [
                row | {"id": f"{group}/{(count := count + 1)}", "output_images": URL[count % 4], "output": str(count)}
                for group, row in grouped
            ]
            run(lines(*rows).encode(), "photos", development=step == "h")
            if step == "r":
                factories.add_labels(dataset, "ana", {dataset.items.get(key=rows[0]["id"]): "yes"})
                with derived_state.changing(dataset):
                    splits.retire(dataset)
            placed = {(key.split("/")[0], *rest) for key, *rest in dataset.items.values_list("key", "picture", "split")}
            assert len(placed) == len({one[0] for one in placed}) == len({one[1] for one in placed})
        transaction.set_rollback(True)
