"""Exports in the shapes that Argilla and Label Studio write, by command and by upload."""

import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from annotations.images import image_store
from annotations.models import Gold, Import, Item, Label
from judging.models import Verdict
from tests import factories
from tests.calibrant.importing import making


def _parquet(rows, **metadata):
    pq.write_table(pa.Table.from_pylist(rows, metadata=metadata), file := io.BytesIO())
    return file.getvalue()


def _said():
    rows = Label.objects.order_by("item__key", "person__username")
    return [(one.item.key, one.person.username, one.definition.value(one.level)) for one in rows]


def _flat(key, values, statuses=("submitted", "submitted"), **more):
    responses = {"correct.responses": values, "correct.responses.users": ["u1", "u2"] if values else None}
    return {"id": key, "status": "completed", **responses, "correct.responses.status": values and list(statuses)} | more


def test_argillas_responses_are_each_users_labels(door):
    factories.dataset(2)
    door.imports("labels", {"train.parquet": _parquet([_flat(key, ["yes", "no"]) for key in ("i0", "i1")])})
    assert _said() == [("i0", "u1", "yes"), ("i0", "u2", "no"), ("i1", "u1", "yes"), ("i1", "u2", "no")]


def _argilla(shape):
    """Record a has two responses and a suggestion, b has one beside a draft or a gap, and c has none."""
    given = {"a": ["yes", "no"], "b": [None if shape in ("nested", "csv") else "yes", "no"], "c": None}
    statuses = {"a": ["submitted"] * 2, "b": ["draft", "submitted"], "c": []}
    for key, values in given.items():
        fields, suggested = {"output": f"Text {key}"}, "yes" if key == "a" else None
        each = zip(values or [], ["u1", "u2"], statuses[key], strict=False)
        responses = [{"value": value, "user_id": user, "status": status} for value, user, status in each if value]
        if shape == "nested":
            suggestions = {"correct": {"value": "yes", "agent": "gpt"}, "better": {"value": "Words", "agent": "llama"}}
            answers = {"responses": {"correct": responses}, "suggestions": suggestions if suggested else {}}
            yield {"id": key, "fields": fields, "metadata": {"lang": "de"}, "vectors": {}, **answers}
        elif shape == "first":
            suggestion = {"correct-suggestion": suggested, "correct-suggestion-metadata": {"agent": "gpt"}}
            yield fields | {"correct": responses, **suggestion, "external_id": key, "metadata": '{"lang": "de"}'}
        else:
            more = {"correct.suggestion": suggested, "correct.suggestion.agent": "gpt", "metadata.lang": "de"}
            yield _flat(key, values, statuses[key], **fields, **more, _server_id="x", **{"vector.v": [0.5]})


def _printed(rows):
    """As pandas writes NumPy's arrays: with no commas."""
    cells = [[str(cell).replace(",", "") if cell else "" for cell in row.values()] for row in rows]
    return making.delimited([list(rows[0]), *cells])


@pytest.mark.parametrize(
    ("shape", "name", "save"),
    [
        ("flat", "train.parquet", _parquet),
        ("csv", "records.csv", _printed),
        ("nested", "records.json", json.dumps),
        ("first", "train.parquet", _parquet),
    ],
)
def test_each_of_argillas_shapes_gives_items_labels_and_suggestions(door, shape, name, save):
    files = {name: save(list(_argilla(shape)))}
    door.imports("all", files)
    assert making.items("key", "output", "metadata") == [(key, f"Text {key}", {"lang": "de"}) for key in "abc"]
    assert _said() == [("a", "u1", "yes"), ("a", "u2", "no"), ("b", "u2", "no")]
    assert list(Label.objects.filter(blind=True).values_list("item__key", flat=True)) == ["b"]
    assert list(making.verdicts()) == [("a", "gpt", "correct")]
    assert door.imports("all", files)["added"] == 0


def test_a_suggestion_stored_as_a_class_number_is_read_by_its_name(door):
    factories.dataset(3)
    rows = [_flat(f"i{n}", None, **{"correct.suggestion": n}) for n in range(3)]
    features = {"correct.suggestion": {"names": ["yes", "None", "no"], "_type": "ClassLabel"}}
    door.imports("verdicts", {"a.parquet": _parquet(rows, huggingface=json.dumps({"info": {"features": features}}))})
    stored = Verdict.objects.order_by("item__key")
    assert [(one.item.key, one.definition.value(one.level)) for one in stored] == [("i0", "yes"), ("i2", "no")]


def test_responses_that_do_not_match_their_users_are_refused(door):
    factories.dataset(1)
    assert "one user for each response" in door.refuses("labels", {"a.jsonl": making.jsonl([_flat("i0", ["yes"])])})


def test_an_argilla_file_that_was_read_as_a_plain_table_stays_unchanged(bring):
    factories.dataset()
    row = _flat("a", ["yes", "no"], output="Text")
    metadata = {name: value for name, value in row.items() if name not in ("id", "output")}
    bring("items", "first.jsonl", making.jsonl([{"id": "a", "output": "Text", "metadata": metadata}]))
    Import.objects.update(summary={})  # as the first release left it
    assert bring("items", "a.jsonl", making.jsonl([row]))["unchanged"] == 1


HEAD = "annotation_id,annotator,correct,id,output\n"


@pytest.mark.parametrize(
    "early",
    [
        {"a.csv": HEAD + "11.0,12.0,yes,1,A van\n,,,2,A cat"},
        {"a.json": '[{"annotation_id": 11.0, "annotator": 12.0, "correct": "yes", "id": 1, "output": "A van"}]'},
    ],
)
def test_an_annotator_written_as_a_float_does_not_agree_with_themselves(door, early):
    door.imports("all", early)
    door.imports("all", {"b.csv": HEAD + "11,12,yes,1,A van\n12,12,no,2,A cat"})
    assert _said() == [("1", "annotator-12", "yes"), ("2", "annotator-12", "no")]
    assert set(Gold.objects.values_list("votes", flat=True)) == {1}


def test_nor_does_one_whom_the_first_release_stored_as_a_float(bring):
    factories.add_labels(factories.dataset(1), "1.0", {Item.objects.get(): "yes"})
    assert bring("labels", "a.csv", HEAD + "11.0,1.0,yes,i0,Output 0")["added"] == 0


def _task(number, image, value, **data):
    result = [{"from_name": "correct", "type": "choices", "value": {"choices": [value]}}]
    return {"id": number, "data": {"image": image, **data}, "annotations": [{"completed_by": 1, "result": result}]}


@pytest.mark.parametrize(
    ("written", "file"),
    [
        ("/data/local-files/?d=shelf%20photos%5Ca.png", "shelf photos/a.png"),
        ("/data/upload/3/0a0a0a0a-caf%C3%A9.png", "images/0a0a0a0a-café.png"),
    ],
)
def test_a_percent_encoded_path_leads_to_its_image(door, written, file):
    door.imports("all", {"export.json": json.dumps([_task(1, written, "yes", output="A")]), file: factories.png()})
    assert (Item.objects.get().images, Label.objects.count()) == ([image_store.name_of(factories.png())], 1)


def test_two_tasks_on_one_upload_are_two_items_in_whatever_order_and_format(door):
    image = {"0a0a0a0a-van.png": factories.png()}
    path = "/data/upload/1/0a0a0a0a-van.png"
    tasks = [_task(9, path, "yes", output="A red van"), _task(10, path, "no", output="A blue bus")]
    door.imports("all", {"export.json": json.dumps(tasks)} | image)
    assert _said() == [("van.png", "annotator-1", "yes"), ("van.png#10", "annotator-1", "no")]
    rows = f"{HEAD.strip()},image\n2,1,no,10,A blue bus,{path}\n1,1,yes,9,A red van,{path}\n3,2,no,9,A red van,{path}"
    assert door.imports("all", {"export.csv": rows} | image)["added"] == 1
    assert ("van.png", "annotator-2", "no") in _said()


def test_two_uploads_of_one_name_are_not_merged_when_their_images_are_left_out(door):
    tasks = [_task(n, f"/data/upload/1/0a0a0a0{n}-photo.png", "yes") for n in (1, 2)]
    door.imports("all", {"export.json": json.dumps(tasks)}, map={"images": []})
    assert [key for key, _, _ in _said()] == ["photo.png", "photo.png#2"]
