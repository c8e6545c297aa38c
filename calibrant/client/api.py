"""The client's methods, in the order of the work."""

import io
import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack
from urllib.parse import quote

from calibrant.client import commands, replies
from calibrant.client.connection import CalibrantError, Connection
from calibrant.client.scoring import Item, Score, read_score

File: TypeAlias = str | os.PathLike[str]
Kind: TypeAlias = Literal["items", "labels", "verdicts", "all"]
Spec: TypeAlias = Mapping[str, Any] | str | os.PathLike[str]

LONGEST_POLL = 2.0


class ImportOptions(TypedDict, total=False):
    """The flags of `calibrant import`."""

    rubric: str
    overlap: int
    sealed_share: float
    development: bool
    map: Mapping[str, str | Sequence[str] | None]
    value: Mapping[str, str | int | Sequence[str] | None]
    annotator: str
    judge: str
    criterion: str
    trial: str
    raw: bool
    encoding: str
    sheet: str
    table: str
    dry_run: bool


@dataclass(frozen=True)
class Printed:
    """A command's exit code, standard output and standard error."""

    exit_code: int
    output: bytes
    messages: str


class Client:
    """Acts with the role of the token's owner.

    After a lost connection a request is sent again only where that cannot do or pay for anything twice. Otherwise
    the error's `code` is `no_reply`. A method that waits takes a `timeout` in seconds, past which it raises
    `TimeoutError` and the job goes on. `shown` is the `state` of an earlier reply, which must still hold.
    """

    def __init__(self, url: str, token: str, *, timeout: float = 90, retries: int = 3) -> None:
        self._connection = Connection(url, token, timeout=timeout, retries=retries)

    # Datasets and imports

    def datasets(self) -> list[replies.Dataset]:
        return self._get("datasets")["datasets"]

    def create_dataset(
        self,
        name: str,
        *,
        rubric: str | None = None,
        description: str = "",
        overlap: int | None = None,
        sealed_share: float | None = None,
    ) -> replies.Dataset:
        given = _given(rubric=rubric, description=description, overlap=overlap, sealed_share=sealed_share)
        return self._post("datasets", {"name": name, **given})

    def items(self, dataset: str, **filters: str) -> Iterator[replies.ListedItem]:
        """The development split. The filters are the route's, such as `state="disputed"`."""
        after = None
        while True:
            page = self._get(_at(dataset, "items"), **filters, after=after)
            yield from page["items"]
            if (after := page["next"]) is None:
                return

    def import_file(self, dataset: str, kind: Kind, file: File, **options: Unpack[ImportOptions]) -> replies.Imported:
        """A file, ZIP or folder, with the images that it names. The dataset is made if it is new."""
        return self._json_of("import", [kind, os.fspath(file)], dataset=dataset, **options)

    def import_rows(
        self, dataset: str, kind: Kind, rows: Iterable[Item | Mapping[str, Any]], **options: Unpack[ImportOptions]
    ) -> replies.Imported:
        """As `import_file`, for rows that have a file's columns. To send a local image, make the row an `Item`."""
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "rows.jsonl")).open("w") as file:
                for row in rows:
                    print(json.dumps(row.as_json() if isinstance(row, Item) else row, default=dict), file=file)
            return self.import_file(dataset, kind, path, **options)

    def imports(self, dataset: str) -> Iterator[replies.PastImport]:
        """The latest first."""
        return self._newest_first(_at(dataset, "imports"), "imports")

    def unimport(self, dataset: str, id: int, *, dry_run: bool = False, shown: str | None = None) -> replies.Removal:
        path = _at(dataset, f"imports/{id}/unimport")
        return self._get(path) if dry_run else self._post(path, {"shown": shown})

    def export(self, dataset: str, table: Literal["items", "labels", "gold", "verdicts"]) -> list[dict[str, Any]]:
        """The rows of the development split."""
        return self._json_of("export", [table], dataset=dataset)

    # Rubrics and judges

    def rubrics(self) -> list[replies.Rubric]:
        return self._get("rubrics")["rubrics"]

    def add_rubric(self, rubric: Spec) -> replies.SavedRubric:
        """Its fields, or the path of its YAML file. An unchanged one adds no version."""
        return self._add("rubrics", rubric)

    def judges(self) -> list[replies.Judge]:
        return self._get("judges")["judges"]

    def add_judge(self, judge: Spec) -> replies.SavedJudge:
        """As `add_rubric`."""
        return self._add("judges", judge)

    # Measuring and improving

    def estimate(self, dataset: str, judge: str, *, limit: int | None = None, batch: bool = False) -> replies.RunPlan:
        """What `run` would cost."""
        return self._get(_at(dataset, "run-estimate"), judge=judge, limit=limit, batch=batch)

    def run(
        self,
        dataset: str,
        judge: str,
        *,
        cap: float | None = None,
        limit: int | None = None,
        concurrency: int | None = None,
        batch: bool = False,
        timeout: float | None = None,
    ) -> replies.Run:
        """Judge what is missing of the development split, and wait until it has finished or paused."""
        body = _given(judge=judge, cap=cap, limit=limit, concurrency=concurrency, batch=batch)
        run = self._post(_at(dataset, "runs"), body, repeatable=_is_pinned(judge) and cap is None)
        return self._wait(f"runs/{run['id']}", run, lambda now: now["state"] == "running", timeout)

    def runs(self, dataset: str) -> Iterator[replies.Run]:
        """The latest first."""
        return self._newest_first(_at(dataset, "runs"), "runs")

    def failures(self, run: int) -> Iterator[replies.Failure]:
        seen = 0
        while page := self._get(f"runs/{run}/failures", offset=seen)["failures"]:
            yield from page
            seen += len(page)

    def report(self, dataset: str) -> replies.Report:
        return self._get(_at(dataset, "report"))

    def compare(self, dataset: str, a: str, b: str) -> replies.Comparison:
        """The kappa of `b` less that of `a`."""
        return self._get(_at(dataset, "compare"), a=a, b=b)

    def systems(
        self, dataset: str, judge: str | None = None, *, by: str | None = None, criterion: str | None = None
    ) -> replies.Systems:
        """The people's, raw and corrected pass rates for each value of a field, such as `metadata.system`."""
        return self._get(_at(dataset, "systems"), judge=judge, by=by, criterion=criterion)

    def fit(self, dataset: str, judges: str | Sequence[str], *, key: str, keep: int | None = None) -> replies.Fit:
        """One judge or a panel. `judge` is None where fitting gains nothing."""
        members = [judges] if isinstance(judges, str) else list(judges)
        return self._post(_at(dataset, "fit"), _given(judges=members, key=key, keep=keep), repeatable=True)

    def improve(
        self, dataset: str, judge: str, *, cap: float, drafter: str = "", timeout: float | None = None
    ) -> replies.Search:
        """Search for better guidance, and wait. `judge` is None with no gain. An unfinished search goes on."""
        search = self._post(_at(dataset, "searches"), {"judge": judge, "cap": cap, "drafter": drafter})
        return self._wait(f"searches/{search['search']}", search, lambda now: now["status"] == "running", timeout)

    # The gate

    def gate_status(self, dataset: str, judge: str = "") -> replies.GateStatus:
        """What the gate still needs. It spends nothing."""
        return self._get(_at(dataset, "gate"), judge=judge)

    def gate(
        self,
        dataset: str,
        judge: str,
        *,
        cap: float | None = None,
        concurrency: int | None = None,
        batch: bool | None = None,
        shown: str | None = None,
        timeout: float | None = None,
    ) -> replies.GateResult:
        """Spend an attempt, and wait. `result` is `waiting` if its run has paused. A version has only one attempt."""
        body = _given(judge=judge, cap=cap, concurrency=concurrency, batch=batch, shown=shown)
        asked = self._post(_at(dataset, "gate"), body, repeatable=_is_pinned(judge) and (cap, shown) == (None, None))
        if asked["result"] != "waiting":
            return asked
        path = f"attempts/{asked['attempt']}"
        self._wait(path, asked, lambda now: (now["progress"] or {}).get("state") == "running", timeout)
        attempt, left = self._get(path), self.gate_status(dataset)["attempts_left"]
        result: Any = {name: attempt.get(name) for name in asked} | {"attempts_left": left}
        return result

    def promote(
        self,
        dataset: str,
        judge: str = "",
        *,
        action: Literal["approve", "reject", "roll_back", "withdraw"] = "approve",
        reason: str = "",
        shown: str | None = None,
    ) -> replies.Decision:
        """A lead's decision. All but an approval need a reason."""
        body = {"judge": judge, "action": action, "reason": reason, "shown": shown}
        return self._post(_at(dataset, "promotions"), body)

    # Production

    def score(self, dataset: str, item: Item, *, idempotency_key: str | None = None, shadow: bool = False) -> Score:
        """With the live judge, or with the one in `shadow`, whose verdicts are never calibrated."""
        return read_score(self._pay(_at(dataset, "score"), item.as_json(), idempotency_key, shadow))

    def submit(
        self, dataset: str, items: Iterable[Item], *, idempotency_key: str | None = None, shadow: bool = False
    ) -> int:
        """Send a batch to be scored in the background. Gives its id, for `results`."""
        body = {"items": [item.as_json() for item in items]}
        return self._pay(_at(dataset, "score-batches"), body, idempotency_key, shadow)["id"]

    def results(self, batch: int, *, timeout: float | None = None, poll: float = 1.0) -> list[Score]:
        """Wait for a batch. Gives a score for each item, in the order sent."""
        path = f"score-batches/{batch}"
        status = self._wait(path, self._get(path), lambda now: now["state"] != "finished", timeout, poll)
        rows = status["results"]
        while len(rows) < status["total"] and (more := self._get(path, offset=len(rows))["results"]):
            rows += more
        return [read_score(row) for row in rows]

    def score_file(
        self,
        dataset: str,
        file: File,
        *,
        by: str | None = None,
        baseline: File | None = None,
        max_drop: float | None = None,
        only_clear: bool = False,
    ) -> replies.ScoredFile:
        """As `calibrant score`. `baseline` is a file that holds an earlier result as JSON."""
        flags = {"by": by, "baseline": baseline, "max_drop": max_drop, "only_clear": only_clear}
        return self._json_of("score", [os.fspath(file)], dataset=dataset, **flags)

    def monitoring(
        self, dataset: str, *, days: int | None = None, judge: str | None = None, by: str | None = None
    ) -> replies.Monitoring:
        """Of the live judge, or of another that has been live or in shadow. `by` is such as `metadata.model`."""
        return self._get(_at(dataset, "monitoring"), days=days, judge=judge, by=by)

    def shadow_status(self, dataset: str) -> replies.Shadow:
        return self._get(_at(dataset, "shadow"))

    def shadow(
        self, dataset: str, judge: str, *, daily_cap: float | None = None, shown: str | None = None
    ) -> replies.Shadow:
        """A lead puts a judge in shadow, or changes its cap in dollars."""
        return self._post(_at(dataset, "shadow"), _given(judge=judge, daily_cap=daily_cap, shown=shown))

    def stop_shadow(self, dataset: str, judge: str | None = None, *, shown: str | None = None) -> replies.Shadow:
        """Given a judge, it stops no other."""
        return self._connection.json("DELETE", _at(dataset, "shadow"), query={"judge": judge, "shown": shown})

    # All else

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """Any route that answers with JSON, by its path under `/api/v1/`."""
        return self._connection.json(method.upper(), path.lstrip("/").removeprefix("api/v1/"), body, query=query)

    def command(self, *arguments: File) -> Printed:
        """Any command, as with `--server`."""
        output, messages = io.BytesIO(), io.StringIO()
        printer = commands.Printer(
            lambda text: output.write(text.encode(errors="backslashreplace")), output.write, messages.write
        )
        code = commands.run(self._connection, [os.fspath(one) for one in arguments], printer)
        return Printed(code, output.getvalue(), messages.getvalue())

    def _get(self, path: str, **query: Any) -> Any:
        return self._connection.json("GET", path, query=query)

    def _post(self, path: str, body: Any, *, repeatable: bool = False) -> Any:
        return self._connection.json("POST", path, body, repeatable=repeatable)

    def _pay(self, path: str, body: Any, key: str | None, shadow: bool) -> Any:
        query = {"shadow": "true"} if shadow else {}
        return self._connection.json("POST", path, body, query=query, key=key or uuid.uuid4().hex)

    def _add(self, path: str, spec: Spec) -> Any:
        if isinstance(spec, Mapping):
            return self._post(path, spec, repeatable=True)
        return self._post(f"{path}/from-yaml", {"yaml": Path(spec).read_text(encoding="utf-8-sig")}, repeatable=True)

    def _newest_first(self, path: str, name: str) -> Iterator[Any]:
        before = None
        while page := self._get(path, before=before)[name]:
            yield from page
            before = page[-1]["id"]

    def _wait(
        self, path: str, now: Any, goes_on: Callable[[Any], bool], timeout: float | None, poll: float | None = None
    ) -> Any:
        began = time.monotonic()
        while goes_on(now):
            waited = time.monotonic() - began
            if timeout is not None and waited >= timeout:
                counts = now.get("progress") or now
                done = f", with {counts['done']} of {counts['total']} items done" if "total" in counts else ""
                raise TimeoutError(f"{path} is still running{done}.")
            time.sleep(min(LONGEST_POLL, 0.1 + waited / 10) if poll is None else poll)
            now = self._get(path)
        return now

    def _json_of(self, command: str, words: Sequence[str], **flags: Any) -> Any:
        """What reads or writes a whole file goes as a command, so that it means just what that does."""
        printed = self.command(command, "--json", *_flags(flags), "--", *words)
        data = json.loads(printed.output) if printed.output else {"error": printed.messages, "code": "bad_input"}
        if printed.exit_code and "error" in data:
            raise CalibrantError.of(data)
        return data


def _at(dataset: str, route: str) -> str:
    return f"datasets/{quote(dataset)}/{route}"


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _is_pinned(judge: str) -> bool:
    """A bare name could mean a newer version by the time that a request is repeated, and that would be paid for."""
    return "@" in judge


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, Mapping):
            for left, right in value.items():
                parts = right if isinstance(right, list | tuple) else [right]
                yield from (f"{flag}={left}={'' if part is None else part}" for part in parts or [None])
        elif value is True:
            yield flag
        elif value is not None and value is not False:
            yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
