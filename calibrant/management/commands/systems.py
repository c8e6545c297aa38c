from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab.scope import Scope
from calibration.lab.systems.study import BySystem, Study
from calibration.metrics.figure import Figure


class Command(base.Command):
    help = "Say which system is better on the development split, and whether this judge can rank them."

    def arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("judge", metavar="JUDGE", help="NAME@2, or NAME for its newest version")
        add("--dataset", required=True)
        add("--by", default="", metavar="FIELD", help="the field that names the system, such as metadata.system")
        add("--criterion", default="", help="by default, all of them")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        scope = Scope(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER))
        query = validate({name: getattr(args, name) for name in BySystem.model_fields}, BySystem)
        report = Study(scope, query).as_json()
        return base.Result(report, "\n".join(lines(report)))


def lines(report: dict[str, Any]) -> Iterator[str]:
    yield f"{report['judge']} by {report['by']}, on the development split. Intervals are 95%."
    for found in report["criteria"]:
        said = found["sentences"]
        yield from ("", f"{found['criterion']}: {said['headline']}")
        rows = [_heads(found), *(_cells(one, found["raw_scores_only"]) for one in found["systems"])]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield from ("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        ranking = [f"Can this judge rank them? {said['ranking']}"] if found["differences"] else []
        yield from (f"  {one}" for one in [*said["differences"], *ranking, *said["labels"], *said["cautions"]])


def _heads(found: dict[str, Any]) -> list[str]:
    people = f"People's {(found['measure'] or 'rate').replace('_', ' ')}"
    judge = "Judge's mean score" if found["raw_scores_only"] else "Judge alone"
    return ["System", "Labelled", "Failed", people, judge, "Corrected", f"Kappa, {found['weighting']}"]


def _cells(one: dict[str, Any], raw_scores: bool) -> list[str]:
    def shown(name: str) -> str:
        return "-" if one[name]["value"] is None else str(Figure(**one[name]))

    judge = shown("mean_raw_score" if raw_scores else "raw_rate") + ("" if one["checked"] else " unchecked")
    counts = [f"{one['labelled']:,} of {one['items']:,}", f"{one['failed']:,}"]
    return [one["system"][:60], *counts, shown("people_rate"), judge, shown("corrected_rate"), shown("kappa")]
