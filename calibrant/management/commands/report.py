from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from annotations import access
from annotations.models import Actor, Role
from calibrant.management import base
from calibration.agreement import pairs, report
from calibration.agreement.report import Row, Section
from calibration.metrics.figure import Figure

HEADER = ["Judge", "Rubric", "Items", "Kappa", "Vs people", "Spearman", "True pos.", "True neg.", "Answered"]
OF_RANKS = ("Spearman", "True pos.", "True neg.")  # a preference has none of these
NOTES = {
    "provisional_gold": "with provisional gold",
    "failed": "failed, counted as wrong",
    "unjudged": "with gold but no verdict",
    "stale": "stale",
    "left_out_as_studied": "left out as studied",
    "gold_changed_after_verdict": "with gold changed after a verdict was seen",
}


class Command(base.Command):
    help = "Show how well the people agree, and each judge version with them, on the development split."

    def arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dataset", required=True)

    def run(self, args: Namespace, actor: Actor) -> base.Result:
        dataset = access.get_dataset(actor, args.dataset, Role.ENGINEER)
        found = report.build(actor, dataset)
        lines = [f"{dataset}, development split{', simulated labels' * dataset.simulated}. Intervals are 95%."]
        for section in found.sections():
            lines += ["", *_section(section)]
        if not found.rows:
            lines += ["", f"No judge has verdicts here yet. Try `calibrant run JUDGE --dataset {dataset}`."]
        return base.Result(found.as_json(), "\n".join(lines))


def _section(section: Section) -> Iterator[str]:
    people = section.people
    former = "" if section.present else " (not in the present rubric)"
    yield f"{people.criterion.key}{former}: {section.weighting} kappa"
    yield f"  People: alpha {people.alpha} on {people.items:,} items; {people.unresolved:,} in dispute."
    yield f"  One person against another: kappa {people.kappa_between}."
    if people.length_reading:
        yield f"  Longer answer: {people.chooses_longer}. {people.length_reading}"
    table = [HEADER, *map(_cells, section.rows)] if section.rows else []
    if people.chooses_longer:
        table = [[cell for title, cell in zip(HEADER, row, strict=True) if title not in OF_RANKS] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        yield "  " + "  ".join(map(str.ljust, cells, widths)).rstrip()
    for row in section.rows:
        notes = [f"{row.counts[name]:,} {text}" for name, text in NOTES.items() if row.counts[name]]
        notes += [f"kappa is {row.figures.kappa}"] if row.figures.kappa.value is None else []
        if notes:
            yield f"  {row.version}: {'; '.join(notes)}."
    for row in section.rows:
        yield from _choices(row, row.choices) if row.choices else ()


def _choices(row: Row, choices: pairs.Choices) -> Iterator[str]:
    yield f"  {row.version} was asked {pairs.ASKED[choices.asked]}. Same as gold: {row.figures.exact_agreement}."
    consistency = f"{choices.position_consistency}. " if choices.position_consistency.n else ""
    yield f"    Position consistency: {consistency}{choices.order_reading}"
    if choices.length_reading:
        yield f"    Longer answer: {choices.chooses_longer}. {choices.length_reading}"


def _cells(row: Row) -> list[str]:
    def show(figure: Figure, rate: bool = False) -> str:
        return "-" if figure.value is None else f"{figure.value:.1%}" if rate else str(figure)

    figures = row.figures
    rates = [figures.true_positive_rate, figures.true_negative_rate, figures.answer_rate]
    names = [str(row.version), str(row.version.rubric_version), f"{len(row.sample):,}"]
    return [
        *names,
        *map(show, [figures.kappa, row.kappa_vs_people, figures.spearman]),
        *(show(rate, rate=True) for rate in rates),
    ]
