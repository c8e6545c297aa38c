from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab.queries import Members
from calibration.lab.ranking.escalation import WhatIf
from calibration.lab.scope import Scope
from judging.calls.money import dollars


class Command(base.Command):
    help = "Show the kappa and cost that each escalation rule would have given, from stored verdicts."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("first", help="the cheap judge, which answers first")
        parser.add_argument("then", help="the strong judge, which takes the second look")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--criterion", default="", help="by default, the first that has verdicts")
        parser.add_argument(
            "--rule", type=int, metavar="N", help="a rule's number in the JSON, to set it against THEN alone"
        )

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        scope = Scope(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER))
        what_if = WhatIf(scope, validate({name: getattr(args, name) for name in Members.model_fields}, Members))
        width = max(len(option.name) for option in what_if.worth_choosing)
        lines = [
            f"{one.name:{width}}  {one.share:4.0%} sent on  kappa {one.kappa}  per 1,000: {dollars(one.per_thousand)}"
            for one in what_if.worth_choosing
        ]
        return base.Result(what_if.as_json(), "\n".join([*lines, "", what_if.sentence]))
