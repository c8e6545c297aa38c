from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab import costs
from calibration.lab.queries import Price
from judging.calls.money import dollars


class Command(base.Command):
    help = "State what a recorded judge costs, for the leaderboard and the escalation what-if."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge")
        parser.add_argument("dollars", help="US dollars for 1,000 items, or `none` to take the price away")
        parser.add_argument("--dataset", required=True)

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        amount = None if args.dollars.lower() == "none" else args.dollars.removeprefix("$")
        version = costs.state(actor, dataset, validate({"judge": args.judge, "per_thousand": amount}, Price))
        cost = costs.of(dataset, version)
        text = f"{version}, for 1,000 items: {dollars(cost.per_thousand)}."
        return base.Result({"judge": str(version), **cost.as_json()}, text)
