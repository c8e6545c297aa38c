from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from annotations import access
from annotations.core.errors import BadInput
from annotations.models import Actor, Role
from calibrant.exports import downloads, formats, strands
from calibrant.management import base
from judging.versions import judges


class Command(base.Command):
    help = "Write a table of the development split, all of it as a ZIP with the images, or a judge for Strands Evals."

    def arguments(self, parser: ArgumentParser) -> None:
        fields = downloads.Export.model_fields
        tables, kinds = [*get_args(fields["table"].annotation), "judge"], [*formats.MEDIA_TYPES, "strands"]
        parser.add_argument("table", choices=tables, help=fields["table"].description)
        parser.add_argument("judge", nargs="?", metavar="JUDGE", help="for `export judge`: NAME@2, or NAME")
        parser.add_argument("--dataset", help="required, but for `export judge`")
        parser.add_argument("--format", choices=kinds, help="default: the ending of --output, or jsonl")
        parser.add_argument("--split", choices=get_args(fields["split"].annotation), default="development")
        parser.add_argument("--embed-images", action="store_true", help=fields["embed_images"].description)
        parser.add_argument("--excel", action="store_true", help=fields["excel"].description)
        parser.add_argument("--output", metavar="FILE", help="write to this file")

    def run(self, args: Namespace, actor: Actor) -> base.Result | None:
        if args.table == "judge":
            return self._judge(args, actor)
        if args.judge or args.format == "strands":
            raise BadInput("A judge is exported with `export judge JUDGE --format strands`; a table takes no judge.")
        if not args.dataset:
            raise BadInput("Name the dataset with --dataset.")
        ending = Path(args.output or "").suffix[1:].lower()
        args.format = args.format or (ending if ending in formats.MEDIA_TYPES else "jsonl")
        export = downloads.Export(**{name: getattr(args, name) for name in downloads.Export.model_fields})
        if not args.output:
            if args.json and (export.format != "jsonl" or export.table == "all"):
                raise BadInput("--json prints rows as one JSON list. For any other format, add --output FILE.")
            if (export.format == "parquet" or export.table == "all") and self.stdout.isatty():
                raise BadInput("This export is not text. Add --output FILE.")
        content = downloads.start(actor, access.get_dataset(actor, args.dataset, Role.ENGINEER), export).content
        if args.output:
            with base.writing_file(args.output) as file:
                file.writelines(content)
            return base.Result({"file": args.output}, f"Wrote {args.output}")
        self.stdout.buffer.writelines(formats.as_list(content) if args.json else content)
        self.stdout.flush()
        return None

    def _judge(self, args: Namespace, actor: Actor) -> base.Result:
        if not args.judge or args.format not in (None, "strands"):
            raise BadInput("Use `export judge JUDGE --format strands`. `judge show JUDGE` prints a judge as YAML.")
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER) if args.dataset else None
        exported = strands.export(actor, judges.get_version(args.judge, dataset))
        self.say("\n".join(exported.cautions))
        if not args.output:
            return base.Result(exported.data, exported.text)
        with base.writing_file(args.output) as file:
            file.write(f"{exported.text}\n".encode())
        return base.Result({"file": args.output}, f"Wrote {args.output}")
