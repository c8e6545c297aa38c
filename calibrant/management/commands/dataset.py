from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.datasets import dataset_settings
from annotations.models import Actor, Role
from calibrant.datasets import deletion
from calibrant.management import base


class Command(base.Command):
    help = "Archive a dataset, bring it back, or delete it for good."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["archive", "unarchive", "delete"])
        parser.add_argument("name")
        parser.add_argument("--confirm", default="", metavar="NAME", help="to delete, its name again")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.name, Role.LEAD)
        if args.action == "delete":
            return base.Result(deletion.delete(actor, dataset, args.confirm), f"Deleted {args.name}")
        archived = args.action == "archive"
        dataset_settings.set_archived(actor, dataset, archived)
        return base.Result({"archived": archived}, f"{'Archived' if archived else 'Brought back'} {args.name}")
