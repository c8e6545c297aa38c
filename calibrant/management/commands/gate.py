from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.models import Actor, Dataset, Role
from calibrant import worker
from calibrant.management import base
from calibration.agreement import pairs
from calibration.card import rule_words
from calibration.gate import attempts, gate_status, readiness
from calibration.gate.gate_inputs import Sending
from calibration.models import Attempt
from calibration.request_change import RequestChange
from judging.runs import run_progress
from judging.versions import judges

EXIT_CODES = {"passed": 0, readiness.READY: 0, "not_passed": 1}
UNDECIDED = 3


class Command(base.Command):
    help = "Test a judge on the sealed split, and wait. Exit 0 if it passed, 1 if it did not, and 3 with no result."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("judge", nargs="?", default="", help="NAME@2, or NAME for its newest version")
        parser.add_argument("--dataset", required=True)
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--check", action="store_true", help="say what is missing, and a judge's chance and cost")
        instead.add_argument("--cancel", action="store_true", help="give back the judge's attempt while it waits")
        parser.add_argument("--cap", type=float, metavar="DOLLARS", help="wait rather than spend more than this")
        parser.add_argument("--concurrency", type=int, help="items at once (default 8)")
        parser.add_argument("--batch", action="store_true", help="use Message Batches: half the price, within a day")
        parser.add_argument("--shown", metavar="STATE", help="act only if the `state` of --json is still this")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        attempts.conclude_all(dataset.attempts.all())
        if args.check:
            status = gate_status.of(actor, dataset, args.judge)
            code = EXIT_CODES.get(status.needs.result, UNDECIDED)
            return base.Result(status.as_json(), "\n".join(_status(status)), code)
        if not args.judge:
            raise BadInput("Name a judge, or give --check to see what the gate still needs.")
        if args.cancel:
            return _cancel(actor, dataset, args.judge, args.shown)
        given = {name: getattr(args, name) for name in Sending.model_fields}
        sending = validate({name: value for name, value in given.items() if value is not None}, Sending)
        outcome = attempts.request(actor, dataset, judges.get_version(args.judge, dataset), sending, args.shown)
        if (attempt := outcome.attempt) and attempt.run and not attempt.is_spent:
            worker.wait(attempt.run, self.say)
            outcome = attempts.outcome(attempts.conclude(attempts.get_attempt(actor, attempt.pk)))
        return base.Result(outcome.as_json(), "\n".join(_outcome(outcome)), EXIT_CODES.get(outcome.result, UNDECIDED))


def _cancel(actor: Actor, dataset: Dataset, judge: str, shown: str | None) -> base.Result:
    status = gate_status.of(actor, dataset, judge)
    if status.own_attempt is None:
        raise Refused(f"{status.version} has no attempt on this sealed split.")
    attempts.cancel(actor, status.own_attempt, shown)
    return base.Result(attempts.outcome(status.own_attempt).as_json(), attempts.sentence(status.own_attempt))


def _status(status: gate_status.Status) -> Iterator[str]:
    yield from [status.needs.sentence, *status.needs.advice]
    if status.own_attempt:
        yield attempts.sentence(status.own_attempt)
    yield from (part.sentence for part in (status.forecast, status.plan) if part)
    yield f"Attempts left: {status.needs.attempts_left}."


def _outcome(outcome: attempts.GateResult) -> Iterator[str]:
    if outcome.obstacle:
        yield from [outcome.obstacle.sentence, *outcome.obstacle.advice, "No attempt was spent."]
    elif attempt := outcome.attempt:
        yield attempts.sentence(attempt)
        if attempt.state == Attempt.State.PASSED:
            yield from _passed(attempt)
        elif attempt.run and not attempt.is_spent:
            yield f"{run_progress.of(attempt.run).sentence} Give this command again to go on, or add --cancel."
    yield f"Attempts left: {outcome.attempts_left}."


def _passed(attempt: Attempt) -> Iterator[str]:
    for row in (attempt.figures or {})["criteria"]:
        yield f"{row['criterion']}:"
        if "orders" in row:
            yield f"  The judge was asked {pairs.ASKED[row['orders']]}."
        for rule in row["rules"]:
            words = rule_words.describe(rule, row)
            yield f"  {words.title}: {words.found} ({words.needed})"
    yield from (f"Weaker than the default policy. {text}." for text in attempt.terms["weaker_policy"])
    if change := RequestChange.of(attempt):
        yield change.sentence
    elif not attempt.promotions.exists():
        yield f"A lead can now run `calibrant promote {attempt.version} --dataset {attempt.dataset} --as NAME`."
