from argparse import ArgumentParser, Namespace
from typing import get_args

from annotations import access
from annotations.core.specs import validate
from annotations.models import Actor, Role
from calibrant import worker
from calibrant.management import base
from calibration.lab.queries import AltTest, NewProbe, Probe, Sampled
from calibration.lab.ranking import probes
from calibration.lab.ranking.annotator_test import AnnotatorTest
from calibration.lab.scope import Scope
from judging.models import Run


class Command(base.Command):
    help = "Run probes on a sample and wait. Then show every probe's result, and the alternative annotator test."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", help="NAME@2, or NAME for its newest version")
        parser.add_argument("probes", nargs="*", metavar="PROBE", help=f"any of {', '.join(get_args(Probe))}")
        parser.add_argument("--dataset", required=True)
        parser.add_argument(
            "--items", type=int, default=Sampled().items, help="the sample's size (default %(default)s)"
        )
        parser.add_argument("--cap", type=float, metavar="DOLLARS", help="pause a probe before it spends more")
        parser.add_argument("--estimate", action="store_true", help="only say what the probes would cost")
        parser.add_argument("--criterion", default="", help="for the annotator test; by default the first")
        parser.add_argument(
            "--allowance", type=float, default=AltTest().allowance, help="for the annotator test (default %(default)s)"
        )

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        query = validate({name: getattr(args, name) for name in AltTest.model_fields}, AltTest)
        row = Scope(actor, dataset).chosen(query)
        common = {"judge": str(row.version), "items": args.items, "cap": args.cap}
        wanted = {name: validate(common | {"probe": name}, NewProbe) for name in args.probes}
        plans = {name: probes.plan(actor, dataset, one) for name, one in wanted.items()}
        if args.estimate:
            text = "\n".join(f"{name}: {plan.sentence}" for name, plan in plans.items())
            return base.Result({name: plan.model_dump() for name, plan in plans.items()}, text)
        stopped = False
        for name, one in wanted.items():
            self.say(f"{name}: {plans[name].sentence}")
            run = worker.wait(probes.start(actor, dataset, one), self.say)
            if stopped := run.state != Run.State.FINISHED:
                self.say(f"The run is {run.state}. {run.message} Give this command again to go on.")
                break
        results, test = probes.results(dataset, row.version), AnnotatorTest(row, query.allowance)
        lines = [f"{one.trial}, {one.criterion.key}: {'Caution. ' * one.caution}{one.sentence}" for one in results]
        lines.append(f"Alternative annotator test, {row.criterion.key} (a diagnostic only): {test.sentence}")
        data = {"judge": str(row.version), "probes": [one.as_json() for one in results]}
        return base.Result(data | {"annotator_test": test.as_json()}, "\n".join(lines), int(stopped))
