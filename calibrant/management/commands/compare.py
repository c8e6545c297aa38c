from argparse import ArgumentParser, Namespace

from annotations import access
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.lab.ranking import comparison
from judging.versions import judges


class Command(base.Command):
    help = "Say whether judge B is better than judge A, on the development items that both have judged."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("a", metavar="A", help="NAME@2, or NAME for its newest version")
        parser.add_argument("b", metavar="B")
        parser.add_argument("--dataset", required=True)

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        found = comparison.compare(actor, dataset, *(judges.get_version(name, dataset) for name in (args.a, args.b)))
        lines = []
        for one in found.criteria:
            lines.append(f"{one.criterion.key}: {one.sentence}")
            if one.counts["items"]:
                lines += [
                    f"  Kappa ({one.weighting}) on {one.counts['items']:,} items: {one.kappas[0]} to {one.kappas[1]}",
                    f"  Difference {one.difference}; {one.counts['fixed']:,} fixed, {one.counts['broken']:,} broken",
                ]
        changes = [*(f"the rubric's {change.key}" for change in found.rubric_changes), *found.setting_changes]
        if changes:
            lines.append(f"They differ in {', '.join(changes)}.")
        return base.Result(found.as_json(), "\n".join(lines))
