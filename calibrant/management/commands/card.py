from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.card import download, judge_card
from calibration.gate import attempts, gate_status


class Command(base.Command):
    help = "Write a judge's evidence as one printable HTML file, or print it with --json."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", nargs="?", default="", help="by default, the live judge")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--output", metavar="FILE", help="where to write the HTML")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        if not args.output and not args.json:
            raise BadInput("Give --output FILE for the printable card, or --json.")
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        attempts.conclude_all(dataset.attempts.all())
        status = gate_status.of(actor, dataset, args.judge)
        if status.version:
            attempt = next((one for one in status.attempts if one.version == status.version and one.is_spent), None)
        else:
            attempt = status.live.attempt if status.live else None
        if attempt is None:
            lacks = f"{status.version} has no gate result" if status.version else "There is no live judge"
            raise Refused(f"{lacks} on {status.dataset}.")
        data = judge_card.disclosed(actor, attempt)
        if args.output:
            with base.writing_file(args.output) as file:
                file.write(download.as_html(actor, attempt).encode())
        return base.Result(data, f"Wrote the card of {attempt.version} to {args.output}.")
