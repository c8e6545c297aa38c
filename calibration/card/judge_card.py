"""The judge card: an attempt with all that a lead decides on. The evidence page and both downloads show this."""

from typing import Any

from annotations.core.errors import Refused
from annotations.models import Actor
from annotations.rubrics.rubric_spec import RubricSpec
from calibration import live_judge
from calibration.card import cautions
from calibration.gate import attempts, decision_context, promotions
from calibration.models import Attempt, Promotion
from judging.versions import judges, restricted_examples

FORMAT = 1


def build(actor: Actor, attempt: Attempt) -> dict[str, Any]:
    """An attempt that may not show its figures gives only its result."""
    dataset, version = attempt.dataset, attempt.version
    card = attempts.as_json(attempt) | {"format": FORMAT, "dataset": dataset.name, "simulated": dataset.simulated}
    if not attempt.is_disclosed:
        return card
    live = live_judge.live(dataset)
    decisions = list(live_judge.history(dataset).filter(attempt=attempt))
    weighed = next(
        (one for one in decisions if one.action in (Promotion.Action.APPROVE, Promotion.Action.REJECT)), None
    )
    beside = weighed.context if weighed else decision_context.of(attempt, live.attempt if live else None)
    return card | {
        "live": live is not None and live.attempt == attempt,
        "weaker_policy": live_judge.weaker_policy(weighed) if weighed else attempt.terms["weaker_policy"],
        **(attempt.figures or {}),
        "policy": attempt.terms["policy"],
        "overlap": attempt.terms["overlap"],
        "calibrated_inputs": attempt.terms["inputs"],
        "after_disclosure": attempt.terms["after_disclosure"],
        "seen_by_author": attempt.terms["seen_by_author"],
        **{name: beside[name] for name in ("live_judge", "probes", "cost")},
        "cautions": cautions.of(attempt, beside["probes"]),
        "decisions": [promotions.as_json(decision) for decision in decisions],
        "version": {
            "kind": judges.describe(version),
            "author": version.author.username if version.author else None,
            "rubric": str(version.rubric_version),
            "labelled_under": attempt.terms["rubric"],
            "judge_file": None if version.is_recorded else judges.as_yaml(restricted_examples.as_shown(actor, version)),
            "rubric_file": RubricSpec.of(version.rubric_version).yaml(),
        },
    }


def disclosed(actor: Actor, attempt: Attempt) -> dict[str, Any]:
    if not attempt.is_disclosed:
        raise Refused(f"This attempt has no card. {attempts.sentence(attempt)}")
    return build(actor, attempt)
