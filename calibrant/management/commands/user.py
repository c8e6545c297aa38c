from argparse import ArgumentParser, Namespace

from annotations import people, tokens
from annotations.locking import writing
from annotations.models import Actor, Role
from calibrant.management import base


class Command(base.Command):
    help = "Add an account and print its API token."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add"])
        parser.add_argument("name")
        parser.add_argument("--role", required=True, choices=Role.values)
        parser.add_argument("--password", help="without one, the account works by token only")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        with writing():
            user = people.add_user(actor, name=args.name, role=args.role, password=args.password)
            token = tokens.issue(actor, user=user, name="command line")
        return base.Result({"user": user.username, "token": token}, f"Added {user}. Token, shown once: {token}")
