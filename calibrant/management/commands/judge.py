from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.core.errors import BadInput, naming
from annotations.core.specs import load_yaml
from annotations.models import Actor, Role
from calibrant.management import base
from judging.checkup import checkups
from judging.checkup.findings import CheckupReport
from judging.judge_spec import NEWEST_REVISION
from judging.versions import judges, restricted_examples, revisions


class Command(base.Command):
    help = "Add a judge version from a YAML file, show a version as one, or check that it works before a run."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=["add", "show", "check"], help="an unchanged file adds nothing")
        parser.add_argument("target", metavar="FILE|JUDGE")
        parser.add_argument("--dataset", help="with check: test prompts as long as this dataset's; none of it is sent")

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        if args.action == "check":
            return self._check(args, actor)
        if args.dataset:
            raise BadInput("--dataset goes with `calibrant judge check` only.")
        if args.action == "show":
            version = judges.get_by_pk(actor, judges.get_version(args.target).pk)
            version = restricted_examples.as_shown(actor, version)
            return base.Result(judges.spec_of(version).model_dump(mode="json"), judges.as_yaml(version))
        text = base.read_text(args.target)
        with naming(args.target):
            version, added = judges.add_version(actor, judges.read_spec(load_yaml(text)))
        if not added and revisions.missed(version):
            self.say(f"Add `revision: {NEWEST_REVISION}` to the file for a version with mended requests.")
        if added and checkups.is_due(version):
            self.say(f"Before you pay for a run, `calibrant judge check {version}` shows whether it works.")
        return base.Result({"judge": str(version), "added": added}, f"{'Added' if added else 'Unchanged:'} {version}")

    def _check(self, args: Namespace, actor: Actor) -> base.Result:
        named = access.get_dataset(actor, args.dataset, Role.ENGINEER) if args.dataset else None
        version = judges.get_version(args.target, named)
        dataset = named or checkups.only_dataset(actor, version)
        if (offer := checkups.offer(actor, version, dataset)).has_model:
            self.say(f"Checking {version} on made-up items. {offer.sentence}")
        report = checkups.check(actor, version, dataset)
        return base.Result(report.model_dump(mode="json"), _as_text(report), 0 if report.passed else 1)


def _as_text(report: CheckupReport) -> str:
    lines, judge = [], report.judge
    for finding in report.findings:
        if finding.judge != judge:
            lines.append(judge := finding.judge)
        lines.append(f"{finding.result.capitalize():8} {finding.title}: {finding.detail}")
        if finding.remedy:
            lines.append(f"{'':8} {finding.remedy}")
    return "\n".join([*lines, report.sentence])
