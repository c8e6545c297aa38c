from argparse import ArgumentParser, Namespace

from annotations.core.errors import naming
from annotations.core.specs import load_yaml
from annotations.models import Actor
from calibrant.management import base
from judging.versions import judges, restricted_examples


class Command(base.Command):
    help = "Add a judge version from a YAML file, or show a version as one. An unchanged file adds nothing."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add", "show"])
        parser.add_argument("target", metavar="FILE|JUDGE")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        if args.action == "show":
            version = judges.get_by_pk(actor, judges.get_version(args.target).pk)
            version = restricted_examples.as_shown(actor, version)
            return base.Result(judges.spec_of(version).model_dump(mode="json"), judges.as_yaml(version))
        text = base.read_text(args.target)
        with naming(args.target):
            version, added = judges.add_version(actor, judges.read_spec(load_yaml(text)))
        return base.Result({"judge": str(version), "added": added}, f"{'Added' if added else 'Unchanged:'} {version}")
