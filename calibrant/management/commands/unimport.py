from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.models import Actor, Role
from calibrant.importing import taking_back
from calibrant.management import base


class Command(base.Command):
    help = "Take one import back: remove all that it added, unless other work rests on it."

    def arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("id", type=int, help="as the import printed it; the Data tab lists them")
        add("--dataset", required=True)
        add("--dry-run", action="store_true", help="say what would be removed, and remove nothing")
        add("--shown", metavar="STATE", help="act only if the `state` of --dry-run is still this")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        removal = taking_back.foresee(actor, dataset, args.id)
        removal.check()
        if not args.dry_run:
            if not removal.taken_back:
                self.say(removal.sentences[0])
            removal = taking_back.take_back(actor, dataset, args.id, args.shown or removal.state)
        return base.Result(removal.model_dump(), "\n".join(removal.sentences))
