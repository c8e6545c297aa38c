"""Langfuse's exports as plain rows: a table of traces or of observations, or one trace or session."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from annotations.core.errors import BadInput
from annotations.files.base import cells
from annotations.files.chats import traces
from annotations.files.chats.traces import Step
from annotations.files.formats.tables import Row, Table

TOOL = "Langfuse"

_TRACE = {"id", "timestamp", "input", "output"}
_ONLY_THEIRS = {"sessionid", "htmlpath", "projectid", "bookmarked"}
_OBSERVATION = {"traceid", "type", "starttime", "input", "output"}
_MEDIA = "@@@langfuseMedia:"


def wrote(table: Table) -> bool:
    names = set(map(cells.plain, table.columns))
    is_download = {"trace", "observations"} <= names
    return is_download or names >= _OBSERVATION or (names >= _TRACE and bool(names & _ONLY_THEIRS))


def view(table: Table, kind: str, values: Callable[[str], Iterator[Any]]) -> Table:
    """`values` gives a JSON file's values at a prefix. The download of one trace has it beside its observations."""

    def steps() -> Iterator[Step]:
        if table.name.lower().endswith(".json"):
            for trace in values("trace"):
                yield from _steps(trace)
        for _, row in table.read():
            if isinstance(row, BadInput):
                raise row
            yield from _steps(row["trace"] | {"observations": row.get("observations")} if "trace" in row else row)

    return traces.view(table, kind, TOOL, steps)


def _steps(given: Row) -> Iterator[Step]:
    """A trace's own output is what its user saw, so it comes before any generation's."""
    row = _plain(given)
    if "traceid" in row:
        yield _step(row | {"id": row["traceid"]}, row)
        return
    yield Step(str(row["id"]), (2, ""), partial(_item, row, row) if _answers(row) else None)
    for one in row["observations"] if isinstance(row.get("observations"), list) else ():
        if isinstance(one, dict):
            yield _step(row, _plain(one))


def _step(trace: Row, observation: Row) -> Step:
    is_generation = str(observation.get("type")).upper() == "GENERATION"
    usable = _answers(observation) and (is_generation or not observation.get("parentobservationid"))
    rank = (int(is_generation), str(observation.get("starttime")))
    return Step(str(trace["id"]), rank, partial(_item, trace, observation) if usable else None)


def _plain(row: Row) -> Row:
    """Its exports spell `sessionId` and `session_id`."""
    return {cells.plain(name): value for name, value in row.items()}


def _answers(row: Row) -> bool:
    return not cells.is_blank(row.get("output")) and row["output"] != "null"


def _item(trace: Row, step: Row) -> Row:
    if _MEDIA in f"{step.get('input')}{step['output']}":
        raise BadInput("its image stayed in Langfuse, and the export only points to it. Put the image in its place.")
    own = traces.decoded(trace.get("metadata"))
    model = step.get("model") or step.get("providedmodelname")
    about = traces.notes(
        name=trace.get("tracename") or trace.get("name"), model=model, tags=traces.decoded(trace.get("tags"))
    )
    return {
        "id": trace["id"],
        "group": trace.get("sessionid"),
        **traces.exchange(step.get("input"), step["output"]),
        "metadata": about | (own if isinstance(own, dict) else traces.notes(metadata=own)),
    }
