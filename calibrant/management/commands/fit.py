from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab.scope import Scope
from calibration.lab.variants import fitting


class Command(base.Command):
    help = "Fit cut points for one judge, or a panel, to the development labels. Exit 1 where that gains nothing."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judges", nargs="+", metavar="JUDGE", help="one judge, or the members of a panel")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--key", required=True, metavar="NAME", help="the fitted judge's name")
        parser.add_argument("--keep", type=int, metavar="N", help="keep only the N members that do best together")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        scope = Scope(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER))
        wanted = validate({"judges": args.judges, "key": args.key, "keep": args.keep}, fitting.NewFit)
        preview, version = fitting.make(scope, wanted)
        lines = [*(one.sentence for one in preview.chosen.criteria), preview.sentence]
        if version:
            members = ", ".join(map(str, preview.chosen.members))
            lines.append(f"{version} is the fitted version of {members}. Cost for 1,000 items: {preview.chosen.cost}.")
        return base.Result(preview.as_json(version), "\n".join(lines), exit_code=0 if version else 1)
