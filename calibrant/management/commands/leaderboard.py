from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab.mistakes.slices import Diagnosis
from calibration.lab.ranking.leaderboard import Leaderboard
from calibration.lab.scope import Scope
from judging.calls.money import dollars


class Command(base.Command):
    help = "Rank the judge versions on the development split, and say whether the leader's lead is real."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--criterion", default="", help="by default, the first that has verdicts")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        scope = Scope(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER))
        board = Leaderboard(scope, args.criterion)
        if board.leader is None:
            return base.Result(board.as_json(), board.best_sentence)
        lines, width = [], max(len(str(entry.row.version)) for entry in board.entries)
        for section in board.sections:
            lines.append(f"{section.criterion.version}, {board.key}. Kappa is {section.weighting}.")
            lines += [
                f"  {entry.row.version!s:{width}}  kappa {entry.row.figures.kappa}  n = {len(entry.row.sample):,}  "
                f"per 1,000: {dollars(entry.cost.per_thousand)}"
                for entry in section.entries
            ]
            lines.append(f"  {'The people':{width}}  alpha {section.people.alpha}\n")
        lines += [
            f"Which is best? {board.leader.version}. {board.best_sentence}",
            f"Is its lead real? {board.lead_sentence}",
            f"Where does it fail? {Diagnosis(scope, board.leader).sentence}",
        ]
        return base.Result(board.as_json(), "\n".join(lines))
