from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor
from calibrant.management import base
from calibration.gate import promotions
from calibration.gate.gate_inputs import Decision

OTHER_ACTS = {
    "reject": "turn down a version that passed",
    "roll_back": "make an earlier approved version live again",
    "withdraw": "leave the dataset with no live judge",
}


class Command(base.Command):
    help = "Approve a judge that passed the gate, as the lead named with --as. Exit 1 if that is refused."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", nargs="?", default="", help="NAME@2, or NAME for its newest version")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--reason", default="", help="for the record; all but an approval need one")
        parser.add_argument(
            "--shown",
            metavar="STATE",
            help="act only if the `decision_state` of gate --check is still this",
        )
        instead = parser.add_mutually_exclusive_group()
        for act, text in OTHER_ACTS.items():
            instead.add_argument(f"--{act.replace('_', '-')}", action="store_true", help=text)

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset)
        action = next((act for act in OTHER_ACTS if getattr(args, act)), "approve")
        decision = validate(
            {"action": action, "judge": args.judge, "reason": args.reason, "shown": args.shown}, Decision
        )
        promotion = promotions.decide(actor, dataset, decision)
        return base.Result(promotions.as_json(promotion), promotions.sentence(promotion))
