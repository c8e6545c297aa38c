"""What the readers of traces share: one item for each trace, from the input and output that it recorded."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from annotations.core.errors import BadInput
from annotations.files.base import cells, columns
from annotations.files.chats import turns
from annotations.files.formats.tables import Row, Rows, Table

NO_REPLY = "Traces that hold no reply, and are left out"
_COLUMNS = ("id", "group", "messages", "instruction", "output", "metadata")


class Step(NamedTuple):
    """A part of a trace that could be its item. Of one trace's steps, that with the highest `rank` is."""

    trace: str
    rank: tuple[Any, ...]
    row: Callable[[], Row] | None  # None where the step holds no reply


def is_mapped_as_it_stands(mapping: columns.Map) -> bool:
    """Whether a mapping names one of the file's own columns, and so asks for it as a plain table."""
    return any(column.partition(".")[0] not in _COLUMNS for given in mapping.values() for column in given)


def view(table: Table, kind: str, tool: str, steps: Callable[[], Iterator[Step]]) -> Table:
    """A trace's steps lie anywhere in the file, so they are read twice and only their ranks are held."""
    remarks: Counter[str] = Counter()

    def read() -> Rows:
        if kind != "items":
            return
        try:
            best: dict[str, tuple[Any, ...]] = {}
            for place, step in enumerate(steps()):
                ranked = (step.row is not None, step.rank, place)
                best[step.trace] = max(best.get(step.trace, ranked), ranked)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise BadInput(f"this is not a file of traces as {tool} writes it.") from error
        chosen = (step for place, step in enumerate(steps()) if best[step.trace][-1] == place)
        for number, step in enumerate(chosen, 1):
            try:
                if step.row is None:
                    remarks[NO_REPLY] += 1
                else:
                    yield number, step.row()
            except BadInput as error:
                yield number, error
            except (AttributeError, LookupError, TypeError, ValueError):
                yield number, BadInput(f"this is not a trace as {tool} writes it.")

    return Table(table.name, table.folder, read, "trace", tool, remarks=remarks)


def decoded(value: Any) -> Any:
    """Traces hold JSON as text, at times twice over."""
    for _ in range(2):
        if isinstance(value, str) and value.lstrip()[:1] in ("[", "{", '"'):
            with suppress(ValueError):
                value = cells.parse(value)
    return value


def exchange(asked: Any, answered: Any) -> Row:
    """The fields of an item: a conversation where turns were asked, and otherwise an instruction and an output."""
    asked, answered = decoded(asked), decoded(answered)
    if isinstance(answered, dict) and answered.get("choices"):
        answered = answered["choices"][0].get("message", answered)
    before, after = turns.spoken(asked), turns.spoken([answered]) or turns.spoken(answered)
    if not before and not after:
        return {"instruction": asked, "output": answered}
    before = before or [{"role": "user", "content": cells.text(asked, "input")}] * (not cells.is_blank(asked))
    after = after or [{"role": "assistant", "content": cells.text(answered, "output")}]
    repeats = len(after) > 1 and turns.role_of(after[0]) != "assistant"  # an agent gives the whole thread back
    return {"messages": after if repeats else [*before, *after]}


def notes(**given: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if value not in (None, "", [], {})}
