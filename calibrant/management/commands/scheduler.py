from argparse import ArgumentParser, Namespace
from pathlib import Path

from django.conf import settings

from annotations.core.errors import BadInput
from annotations.models import Actor
from calibrant import worker
from calibrant.management import base


class Command(base.Command):
    help = "Send the periodic tasks to REDIS_URL, for workers that were started with --no-scheduler."
    needs_database = False

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--alive-file", type=Path, help="touch this file for as long as Redis answers")

    def run(self, args: Namespace, actor: Actor) -> None:
        if not settings.REDIS_URL:
            raise BadInput("Set REDIS_URL. Without it, `calibrant serve` runs the scheduler itself.")
        if args.alive_file:
            worker.show_signs_of_life(args.alive_file)
        worker.run_scheduler()
