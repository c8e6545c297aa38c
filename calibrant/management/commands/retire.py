from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.gate import attempts
from calibration.gate.gate_inputs import Reason


class Command(base.Command):
    help = "Open the sealed split for good: its labelled groups move to development, and the rest are sealed anew."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--reason", default="", help="for the record; needed while the split has attempts left")
        parser.add_argument(
            "--shown",
            metavar="STATE",
            help="act only if the `retire_state` of gate --check is still this",
        )

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.LEAD)
        counts = attempts.retire(actor, dataset, validate({"reason": args.reason}, Reason).reason, args.shown)
        return base.Result(counts, attempts.RETIRED.format(**counts))
