from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant import worker
from calibrant.management import base
from calibration.lab.queries import Grid
from calibration.lab.variants import grid
from judging.calls.money import dollars
from judging.models import Run
from judging.runs import run_progress


class Command(base.Command):
    help = "Make a judge version for each rubric version and model, run them over the development split, and wait."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judges", nargs="+", metavar="JUDGE", help="whose other settings are kept")
        parser.add_argument("--dataset", required=True)
        parser.add_argument("--rubrics", nargs="+", metavar="NAME@N", default=[], help="by default, each judge's own")
        parser.add_argument("--models", nargs="+", metavar="MODEL", default=[], help="by default, each judge's own")
        parser.add_argument("--items", type=int, metavar="N", help="judge only N items, the same for all")
        parser.add_argument("--cap", type=float, metavar="DOLLARS", help="for the whole grid")
        parser.add_argument("--estimate", action="store_true", help="only say what it would cost")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        wanted = validate({name: getattr(args, name) for name in Grid.model_fields if name in args}, Grid)
        plan = grid.plan(actor, dataset, wanted)
        lines = [
            f"{cell.full_name} under {cell.version.rubric_version}: "
            f"{cell.estimate.items:,} items, {dollars(cell.estimate.cost)}"
            for cell in plan.cells
        ]
        costed = "\n".join([*lines, plan.sentence])
        if args.estimate:
            return base.Result(plan.as_json(), costed)
        self.say(costed)
        done = run_progress.of_each([worker.wait(run, self.say) for run in grid.start(actor, dataset, wanted)])
        text = "\n".join(f"{one.judge} is {one.state}: {one.sentence}" for one in done)
        stopped = any(one.state != Run.State.FINISHED for one in done)
        return base.Result({"runs": [one.model_dump(mode="json") for one in done]}, text, int(stopped))
