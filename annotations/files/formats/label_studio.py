"""Label Studio's exports (JSON, JSON-MIN and CSV) as plain rows: one for each task, annotation or prediction."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote, unquote_plus

from annotations.core.errors import BadInput
from annotations.files.base import advice, cells
from annotations.files.formats.tables import Row, Rows, Table

TOOL = "Label Studio"

_UPLOAD = re.compile(r"/data/(upload/\d+/((?:[0-9a-f]{8}-)?(.+)))")
_BARE_UPLOAD = re.compile(r"upload/\d+/[0-9a-f]{8}-.+")  # written under CLOUD_FILE_STORAGE_ENABLED
_LOCAL = "/data/local-files/?d="
_WHOLE = re.compile(r"(\d{1,30})(\.0+)?")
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


def view(table: Table, kind: str, released: bool) -> Table:
    """As `released`, tasks whose uploads have one name are one item."""
    remarks: Counter[str] = Counter()
    convert = _from_task if "annotations" in table.columns else _from_row
    first_tasks = cache(lambda: {} if released else _first_tasks(table))

    def read() -> Rows:
        for number, row in table.read():
            try:
                rows = convert(row, _identified(row, first_tasks), kind, remarks) if isinstance(row, dict) else [row]
                for found in rows:
                    yield number, found
            except (AttributeError, KeyError, TypeError):
                yield number, BadInput("this is not a task as Label Studio exports it.")

    unit = "task" if convert is _from_task else table.unit
    return Table(table.name, table.folder, read, unit, TOOL, remarks=remarks, parts=table.parts)


def _data(row: Row) -> Row:
    if "annotations" in row:
        return row["data"]
    return {name: value for name, value in row.items() if name not in _BOOKKEEPING}


def _upload_name(data: Row) -> str | None:
    uploads = (_UPLOAD.fullmatch(value) for value in data.values() if isinstance(value, str))
    return next((found[3] for found in uploads if found), None)


def _number(value: Any) -> int | None:
    """Label Studio writes CSV through pandas, where a column with a gap holds `1.0` for 1."""
    found = _WHOLE.fullmatch(str(value))
    return int(found[1]) if found else None


def _first_tasks(table: Table) -> dict[str, int]:
    """For each uploaded file's name, the earliest task that has it, in whatever order they were exported."""
    first: dict[str, int] = {}
    for _, row in table.read():
        with suppress(AttributeError, KeyError, TypeError):  # reading the row for its values says what is wrong
            if (
                isinstance(row, dict)
                and (name := _upload_name(_data(row)))
                and (task := _number(row["id"])) is not None
            ):
                first[name] = min(task, first.get(name, task))
    return first


def _identified(row: Row, first_tasks: Callable[[], dict[str, int]]) -> Row:
    """Task numbers and upload prefixes differ between copies of a project, so an uploaded file's own name is the id.

    Where several tasks have that name, each but the earliest adds its number.
    """
    data, task = _data(row), row.get("id")
    identity = next((data[name] for name in ("item_id", "id") if not cells.is_blank(data.get(name))), None)
    if identity is None and (identity := _upload_name(data)):
        number = _number(task)
        if number is not None and first_tasks().get(identity, number) != number:
            identity = f"{identity}#{number}"
    rest = {name: value for name, value in data.items() if name not in ("id", "item_id")}
    return {"id": task if identity is None else identity, "task": task} | rest


def _from_task(task: Row, row: Row, kind: str, remarks: Counter[str]) -> Iterator[Row]:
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
            who = {"annotator": person(annotation.get("completed_by")), "blind": not prefilled}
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


def _from_row(row: Row, data: Row, kind: str, remarks: Counter[str]) -> Iterator[Row]:
    if kind == "items":
        yield data
    elif kind == "labels" and cells.flag(row.get("was_cancelled"), "was_cancelled", False):
        remarks["Skips, which are not labels"] += 1
    elif kind == "labels" and not cells.is_blank(row.get("annotation_id")):
        yield {name: _value(value) for name, value in data.items()} | {"annotator": person(row.get("annotator"))}


def person(who: Any) -> str:
    """The name of a user, whom an export may give only by number."""
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    name = cells.text(who, "annotator")
    found = _WHOLE.fullmatch(name)
    return f"annotator-{found[1]}" if found else name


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
