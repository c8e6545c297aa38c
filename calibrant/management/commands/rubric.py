from argparse import ArgumentParser, Namespace

from annotations.core.errors import naming
from annotations.core.specs import read_yaml
from annotations.models import Actor
from annotations.rubrics import rubric_versions
from annotations.rubrics.rubric_spec import RubricSpec
from calibrant.management import base


class Command(base.Command):
    help = "Add a rubric version from a YAML file. An unchanged file adds nothing."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add"])
        parser.add_argument("file")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        text = base.read_text(args.file)
        with naming(args.file):
            version, added = rubric_versions.add_version(actor, read_yaml(text, RubricSpec))
        return base.Result({"rubric": str(version), "added": added}, f"{'Added' if added else 'Unchanged:'} {version}")
