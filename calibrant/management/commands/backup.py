from argparse import ArgumentParser, Namespace

from annotations.models import Actor
from calibrant.backups.write import write
from calibrant.management import base


class Command(base.Command):
    help = "Write the database and the images to one file. People can go on working meanwhile."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        with base.writing_file(args.file) as file:
            manifest = write(actor, file)
        for name in manifest.missing_images:
            self.say(f"The image {name} is not in storage, so the backup lacks it.")
        return base.Result({"file": args.file} | manifest.summary(), f"Wrote {manifest} to {args.file}")
