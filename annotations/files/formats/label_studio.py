"""Label Studio's exports (JSON, JSON-MIN and CSV) as plain rows: one for each task, annotation or prediction."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, unquote_plus

from annotations.core.errors import BadInput
from annotations.files.base import advice, cells
from annotations.files.formats.tables import Row, Rows, Table

TOOL = "Label Studio"

_UPLOAD = re.compile(r"/data/(upload/\d+/((?:[0-9a-f]{8}-)?(.+)))")
_BARE_UPLOAD = re.compile(r"upload/\d+/[0-9a-f]{8}-.+")  # written under CLOUD_FILE_STORAGE_ENABLED
_LOCAL = "/data/local-files/?d="
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled")


def wrote(table: Table) -> bool:
    columns = set(table.columns)
    return {"data", "annotations"} <= columns or {"annotation_id", "annotator", "id"} <= columns


def places(source: str) -> list[str]:
    """Where an image that Label Studio held may lie beside the export, with or without the prefix that it gave it.

    Label Studio percent-encodes the paths that it writes, and scripts that make tasks often do not.
    """
    written = _places(f"/data/{source}" if _BARE_UPLOAD.fullmatch(source) else source)
    decodings = (str, unquote, unquote_plus) if source.startswith(_LOCAL) else (str, unquote)
    return list(dict.fromkeys(decode(place) for decode in decodings for place in written))


def _places(source: str) -> list[str]:
    if source.startswith(_LOCAL):
        return [source.removeprefix(_LOCAL)]
    found = _UPLOAD.fullmatch(source)
    return [found[1], *(f"{folder}{found[n]}" for n in (2, 3) for folder in ("", "images/"))] if found else []


def only_a_path() -> BadInput:
    how = advice.leaving_out("images", "choose “Leave out” under “Columns”")
    return BadInput(f"the export holds only its path. Put the image beside the export, or leave images out ({how}).")


def view(table: Table, kind: str) -> Table:
    remarks: Counter[str] = Counter()
    convert = _from_task if "annotations" in table.columns else _from_row

    def read() -> Rows:
        for number, row in table.read():
            try:
                for found in convert(row, kind, remarks) if isinstance(row, dict) else [row]:
                    yield number, found
            except (AttributeError, KeyError, TypeError):
                yield number, BadInput("this is not a task as Label Studio exports it.")

    unit = "task" if convert is _from_task else table.unit
    return Table(table.name, table.folder, read, unit, TOOL, remarks=remarks)


def _identified(data: Row, task: Any) -> Row:
    """Task numbers and upload prefixes differ between copies of a project, so an uploaded file's own name is the id."""
    uploads = (_UPLOAD.fullmatch(value) for value in data.values() if isinstance(value, str))
    own = next((data[name] for name in ("item_id", "id") if not cells.is_blank(data.get(name))), None)
    identity = own if own is not None else next((found[3] for found in uploads if found), task)
    return {"id": identity, "task": task} | {
        name: value for name, value in data.items() if name not in ("id", "item_id")
    }


def _from_task(task: Row, kind: str, remarks: Counter[str]) -> Iterator[Row]:
    row = _identified(task["data"], task.get("id"))
    annotations = task.get("annotations") or []
    if kind == "items":
        yield row
    elif kind == "labels":
        for annotation in annotations:
            if annotation.get("was_cancelled"):
                remarks["Skips, which are not labels"] += 1
                continue
            origins = [str(result.get("origin")) for result in annotation["result"]]
            prefilled = annotation.get("parent_prediction") or any(one.startswith("prediction") for one in origins)
            who = {"annotator": _person(annotation.get("completed_by")), "blind": not prefilled}
            yield _keys(row) | who | _values(annotation)
    else:
        copies = {one["prediction"].get("id"): one["prediction"] for one in annotations if one.get("prediction")}
        for given in task.get("predictions") or []:
            if prediction := given if isinstance(given, dict) else copies.get(given):
                yield _keys(row) | {"judge": prediction.get("model_version") or "prediction"} | _values(prediction)
            else:
                remarks["Predictions that the export gives only by number, and so are left out"] += 1


def _keys(row: Row) -> Row:
    """What can identify the item. The rest of a task's data could be taken for answers."""
    return {name: value for name, value in row.items() if cells.plain(name).endswith(("id", "task", "image", "name"))}


def _from_row(row: Row, kind: str, remarks: Counter[str]) -> Iterator[Row]:
    data = _identified({name: value for name, value in row.items() if name not in _BOOKKEEPING}, row.get("id"))
    if kind == "items":
        yield data
    elif kind == "labels" and cells.flag(row.get("was_cancelled"), "was_cancelled", False):
        remarks["Skips, which are not labels"] += 1
    elif kind == "labels" and not cells.is_blank(row.get("annotation_id")):
        yield {name: _value(value) for name, value in data.items()} | {"annotator": _person(row.get("annotator"))}


def _person(who: Any) -> str:
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    name = cells.text(who, "annotator")
    return f"annotator-{name}" if name.isdigit() else name


def _values(annotation: Row) -> Row:
    return {result["from_name"]: _value(result["value"]) for result in annotation["result"] if "from_name" in result}


def _value(value: Any) -> Any:
    """The one value inside forms such as `[{"rating": 4}]` and `{"choices": ["yes"]}`."""
    if isinstance(value, str) and value.startswith(('[{"', '{"')):
        with suppress(ValueError):
            value = cells.parse(value)
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict):
        value = next((value[name] for name in ("rating", "number", "choices", "text") if name in value), value)
    return value[0] if isinstance(value, list) and len(value) == 1 else value
