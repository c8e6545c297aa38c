from argparse import ArgumentParser, Namespace
from typing import Any

from annotations import access
from annotations.core.errors import BadInput
from annotations.core.specs import validate, write_yaml
from annotations.models import Actor, Role
from calibrant.management import base
from calibration import policy


class Command(base.Command):
    help = "Show a dataset's gate policy, or change it."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "changes", nargs="*", metavar="NAME=VALUE", help="such as min_kappa=0.8 or criteria=a,b; NAME= clears one"
        )
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--shown", metavar="STATE", help="act only if the `state` of --json is still this")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        if args.changes:
            policy.change(actor, dataset, validate(dict(map(_change, args.changes)), policy.Policy), args.shown)
        shown = policy.as_json(dataset)
        lines = [write_yaml(shown["policy"]).strip()]
        lines += [f"# Weaker than the default. {text}." for text in shown["weaker_policy"]]
        lines += ["# Locked until the sealed split is retired."] if shown["locked"] else []
        return base.Result(shown, "\n".join(lines))


def _change(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise BadInput(f"{text[:100]!r} is not NAME=VALUE, as in min_kappa=0.8.")
    if value in ("", "null"):
        return name, policy.Policy().model_dump().get(name)
    return name, value.split(",") if name == "criteria" else value
