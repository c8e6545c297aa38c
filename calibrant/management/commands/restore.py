from argparse import ArgumentParser, Namespace
from pathlib import Path

from annotations.models import Actor
from calibrant.backups.restore import restore
from calibrant.management import base


class Command(base.Command):
    help = "Load a backup into an empty database, SQLite or PostgreSQL."
    needs_database = False

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        manifest = restore(Path(args.file))
        return base.Result(manifest.summary(), f"Restored {manifest}, as of {manifest.created_at:%d %b %Y, %H:%M} UTC")
