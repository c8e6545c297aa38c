import shlex
import time
from argparse import ArgumentParser, Namespace
from typing import get_args

from annotations.core.errors import BadInput
from annotations.core.specs import validate
from annotations.files import sources
from annotations.files.base.options import Kind, Options
from annotations.models import Actor
from calibrant.importing import engine
from calibrant.management import base

SECONDS_BETWEEN_REPORTS = 2


class Command(base.Command):
    help = "Import items, labels or verdicts: all of the rows, or none. Repeating an import adds nothing."

    def arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("kind", choices=get_args(Kind), help="`all` takes whatever an export or a wide sheet holds")
        add("file", help="CSV, TSV, Excel, JSON, JSON Lines or Parquet; or a ZIP or folder that holds them")
        add("--dataset", required=True, help="made if it is new")
        add("--rubric", help="NAME or NAME@2; a new dataset otherwise gets image-task")
        add("--overlap", type=int, help="how many people label each item (default: 2)")
        add("--sealed-share", type=float, help="from 0 to 1 (default: 0.5)")
        add("--development", action="store_true", help="keep hand-picked or studied items out of the sealed split")
        add("--map", action="append", default=[], metavar="FIELD=COLUMN", help="repeat it; FIELD= leaves a field out")
        add("--value", action="append", default=[], metavar="WORD=LEVEL", help="as in accept=yes; WORD= marks a gap")
        add("--annotator", default="", metavar="NAME", help="who gave every label in the file")
        add("--judge", default="", metavar="NAME", help="which judge gave every verdict in the file")
        add("--criterion", default="", metavar="KEY", help="what the values are for, where the file does not say")
        add("--trial", default="", metavar="NAME", help="keep these verdicts beside the main ones, as a repeated run")
        add(
            "--raw", action="store_true", help="the verdicts' values are numbers on the judge's own scale, to be fitted"
        )
        add("--encoding", default="", help="such as cp1252; needed unless the text is UTF-8 or Excel's UTF-16")
        add("--sheet", default="", metavar="NAME", help="which sheet of a workbook to read")
        add("--table", default="", metavar="NAME", help="which file of a ZIP or folder to read")
        add("--dry-run", action="store_true", help="check every row, and save nothing")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        given = {name: getattr(args, name) for name in Options.model_fields}
        given |= {"map": base.mapping(args.map), "value": _values(args.value)}
        settings = engine.Settings(args.rubric, args.overlap, args.sealed_share)
        self._reported = time.monotonic()
        with sources.on_disk(args.file) as source:
            summary = engine.run(actor, args.dataset, source, validate(given, Options), settings, self._report)
        lines = [f"Warning: {warning}" for warning in summary.warnings] + summary.sentences + summary.account
        if summary.id:
            undo = shlex.join(["calibrant", "unimport", str(summary.id), "--dataset", args.dataset])
            lines.append(f"This is import {summary.id}. To take it back: {undo}")
        return base.Result(summary.model_dump(), "\n".join(lines))

    def _report(self, step: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._reported >= SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            self.say(f"{step}: {done / total:.0%}" if total else f"{step}: {done:,}")


def _values(pairs: list[str]) -> dict[str, list[str]]:
    """The last `=` divides them, since a file's word can be `1 = poor`."""
    levels: dict[str, list[str]] = {}
    for pair in pairs:
        word, _, level = pair.rpartition("=")
        if not word.strip():
            raise BadInput(f"--value takes WORD=LEVEL, such as accept=yes, not {pair!r}.")
        levels.setdefault(word.strip(), []).append(level)
    return levels
