"""What a lead should know about a result that its figures do not say."""

from collections.abc import Iterator
from typing import Any

from annotations.review.slices import THIN
from calibration.agreement.humans import SHAKY_ALPHA
from calibration.agreement.pairs import ASKED
from calibration.gate.readiness import counted
from calibration.models import Attempt

_GOLD = {
    "settled_by_own_labeller": "a lead ruled on {} that they had labelled themselves",
    "not_blind": "on {}, a label began as a model's prediction",
    "derived": "on {} the people differed, and gold is their majority or median with no adjudication",
    "excluded": "{} could not be judged by people, and left the sample",
}


def of(attempt: Attempt, probes: list[dict[str, Any]]) -> list[str]:
    rows = (attempt.figures or {})["criteria"]
    by_criterion = [f"{row['criterion']}: {text}." for row in rows for text in _on_criterion(row)]
    probed = [f"{probe['criterion']}: {probe['sentence']}" for probe in probes if probe["caution"]]
    return [*_on_attempt(attempt), *probed, *by_criterion, *_on_sample(attempt, rows)]


def _on_attempt(attempt: Attempt) -> Iterator[str]:
    dataset, version, terms = attempt.dataset, attempt.version, attempt.terms
    if dataset.simulated:
        yield "The labels are simulated, so this says nothing about agreement with real people."
    if terms["after_disclosure"]:
        yield "It was made after disclosure of this split's figures by an earlier pass, so it is outside the guarantee."
    present = {criterion.definition_id for criterion in dataset.rubric_version.criteria}
    gone = {each["definition"] for each in terms["gated"]} - present
    if keys := [criterion.key for criterion in version.rubric_version.criteria if criterion.definition_id in gone]:
        yield f"The rubric has since redefined or dropped {', '.join(keys)}. Verdicts on that are not calibrated."
    if version.attempts.filter(dataset=dataset, pk__lt=attempt.pk, state=Attempt.State.NOT_PASSED).exists():
        yield "This version did not pass on an earlier sealed split. Each new split is another chance of a lucky pass."
    if seen := terms["seen_by_author"]:
        yield f"The version's author saw {counted(seen, 'sealed item')} while labelling or adjudicating."
    if terms["overlap"] == 1:
        yield "The overlap was 1, so gold may be one person's label that no one checked."
    if version.is_recorded:
        yield "This is a recorded judge. Its verdicts were imported, so how they were made is not on record here."
    elif not version.can_score:
        yield "It is fitted to a recorded judge. How that judge's verdicts were made is not on record here."


def _on_criterion(row: dict[str, Any]) -> Iterator[str]:
    if row["minority"] < THIN:
        yield f"few items outside the commonest gold class were seen ({row['minority']})"
    if row["pass_at"] is not None and not row["pass_line_tested"]:
        yield "the pass line is untested, since too few gold items lie on one side of it"
    if failed := row["items"] - row["answered"]:
        yield f"the judge gave no usable answer on {counted(failed, 'item')}, counted as wrong"
    if row.get("orders", "both") != "both":
        yield f"the judge was asked {ASKED[row['orders']]}, so a swap of the sides could change its verdicts"
    alpha = row["human_alpha"]["value"]
    if alpha is not None and alpha < SHAKY_ALPHA:
        yield f"the people agree with each other only at alpha {alpha:z.2f}"
    for name, text in _GOLD.items():
        if row["gold"][name]:
            yield text.format(counted(row["gold"][name], "item"))


def _on_sample(attempt: Attempt, rows: list[dict[str, Any]]) -> Iterator[str]:
    if unlabelled := max(row["gold"]["unlabelled"] for row in rows):
        yield f"It left out {counted(unlabelled, 'sealed item')} that no one had labelled."
    if studied := max(row["left_out_as_studied"] for row in rows):
        yield f"It left out {counted(studied, 'sealed item')} whose group the version had studied elsewhere."
