import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from annotations import access
from annotations.errors import BadInput
from annotations.models import Actor, Role
from calibrant.exports import downloads, formats
from calibrant.management import base


class Command(base.Command):
    help = "Write a table of the development split to standard output, or all of it as a ZIP with the images."

    def arguments(self, parser: ArgumentParser) -> None:
        fields = downloads.Export.model_fields
        parser.add_argument("table", choices=get_args(fields["table"].annotation), help=fields["table"].description)
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--format", choices=formats.MEDIA_TYPES, help="default: the ending of --output, or jsonl")
        parser.add_argument("--split", choices=get_args(fields["split"].annotation), default="development")
        parser.add_argument("--embed-images", action="store_true", help=fields["embed_images"].description)
        parser.add_argument("--excel", action="store_true", help=fields["excel"].description)
        parser.add_argument("--output", metavar="FILE", help="write to this file")

    def run(self, args: Namespace, actor: Actor) -> base.Result | None:
        ending = Path(args.output or "").suffix[1:].lower()
        args.format = args.format or (ending if ending in formats.MEDIA_TYPES else "jsonl")
        export = downloads.Export(**{name: getattr(args, name) for name in downloads.Export.model_fields})
        if not args.output:
            if args.json and (export.format != "jsonl" or export.table == "all"):
                raise BadInput("--json prints rows as one JSON list. For any other format, add --output FILE.")
            if (export.format == "parquet" or export.table == "all") and sys.stdout.isatty():
                raise BadInput("This export is not text. Add --output FILE.")
        content = downloads.start(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER), export).content
        if args.output:
            with base.writing_file(args.output) as file:
                file.writelines(content)
            return base.Result({"file": args.output}, f"Wrote {args.output}")
        self.stdout.buffer.writelines(formats.as_list(content) if args.json else content)
        self.stdout.flush()
        return None
