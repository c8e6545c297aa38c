from argparse import ArgumentParser, Namespace

from django.conf import settings

from annotations.errors import BadInput
from annotations.models import Actor
from calibrant import worker
from calibrant.celery import app
from calibrant.management import base


class Command(base.Command):
    help = "Run a Celery worker that takes its tasks from REDIS_URL."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=worker.THREADS)

    def run(self, args: Namespace, actor: Actor) -> None:
        if not settings.REDIS_URL:
            raise BadInput("Set REDIS_URL. Without it, `calibrant serve` runs the worker itself.")
        app.worker_main(["worker", "--pool=threads", f"--concurrency={args.threads}"])
