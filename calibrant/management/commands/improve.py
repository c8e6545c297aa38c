from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant import worker
from calibrant.management import base
from calibration.lab.guidance import searches
from calibration.lab.queries import NewSearch
from calibration.metrics.figure import Figure
from judging.calls.money import dollars


class Command(base.Command):
    help = "Search for better guidance for a judge, and measure it on held-out items. A second call resumes it."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", help="NAME@2, or NAME for its newest version")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--cap", type=float, required=True, metavar="DOLLARS", help="for the whole search")
        parser.add_argument(
            "--drafter", default="", metavar="JUDGE", help="whose model writes drafts (default: its own)"
        )

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        wanted = validate({"judge": args.judge, "drafter": args.drafter, "cap": args.cap}, NewSearch)
        search = searches.start(actor, dataset, wanted)
        self.say(
            f"Search {search.pk} from {search.version}, with {dollars(search.spent)} of {dollars(search.cap)} spent."
        )
        worker.wait_for_search(search, self.say)
        if not search.is_over:
            self.say(f"The search is {search.state}. {search.message} Give this command again to go on.")
        lines = [f"{search.message} It spent {dollars(search.spent)} of {dollars(search.cap)}."]
        lines += [
            f"  {row['criterion']}: kappa changes by {Figure(**row['difference'])}" for row in search.differences or ()
        ]
        if search.saved_version:
            lines += ["", "Its guidance:", search.guidance]
        return base.Result(searches.as_json(search), "\n".join(lines), 0 if search.saved_version else 1)
