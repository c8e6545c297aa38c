from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.errors import BadInput
from annotations.core.specs import validate
from annotations.models import Actor
from calibrant.management import base
from calibration.scoring.shadow import spells


class Command(base.Command):
    help = "Put a judge in shadow on production items, as the lead named with --as. With no judge, show which is."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", nargs="?", default="", help="NAME@2, or NAME for its newest version")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--shown", metavar="STATE", help="act only if the `state` that --json gave is still this")
        either = parser.add_mutually_exclusive_group()
        either.add_argument("--cap", type=float, metavar="DOLLARS", help=f"a day (default {spells.DEFAULT_CAP:g})")
        either.add_argument("--stop", action="store_true", help="take the judge out of shadow")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset, named, said = access.get_dataset(actor, args.dataset), {"judge": args.judge, "shown": args.shown}, ""
        if args.stop:
            said = spells.stop(actor, dataset, validate(named, spells.ShadowEnd))
        elif args.judge:
            spells.start(actor, dataset, validate(named | {"daily_cap": args.cap}, spells.NewShadow))
        elif args.cap is not None:
            raise BadInput("Name the judge whose cap this is.")
        status = spells.status(actor, dataset)
        return base.Result(status.model_dump(mode="json"), said or f"{status.message} {status.warning or ''}".strip())
