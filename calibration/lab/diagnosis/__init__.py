"""Why a judge falls short of the gate on the development split, and the step that follows from it."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from calibration import policy
from calibration.lab import advice
from calibration.lab.advice import Prompt
from calibration.lab.diagnosis.causes import Cause, Causes, Finding, lowered
from calibration.lab.diagnosis.standing import Standing
from calibration.lab.queries import link
from calibration.lab.scope import Scope
from judging.models import JudgeVersion

__all__ = ["Cause", "Finding", "Findings", "gated", "weakest"]


class Findings(Standing):
    @cached_property
    def _causes(self) -> Causes:
        return Causes(self)

    @cached_property
    def all(self) -> list[Finding]:
        return list(self._causes)

    @cached_property
    def onward(self) -> Prompt | None:
        """The step for a judge that reaches the line here: another gated criterion, or else the gate."""
        if not self.reaches or self.was_turned_down:
            return None
        if weak := next((other.key for other in gated(self.scope, self.version) if not other.reaches), None):
            detail = f"{self.version} reaches the gate's line on {self.key}, but not yet on {weak}."
            there = link("lab-improve", self.dataset, judge=self.version, criterion=weak)
            return Prompt(f"Work on {weak}", detail, "See what to try there", there)
        return advice.at_the_gate(self.dataset, self.version, self.attempt)

    @cached_property
    def _first(self) -> Finding | None:
        return next(iter(self._causes), None)

    @property
    def goes_onward(self) -> bool:
        """Doubt alone keeps no judge from the gate, which has a forecast of its own."""
        return self.onward is not None and (self._first is None or self._first.cause == "too_few_labels")

    @property
    def next_step(self) -> Prompt | None:
        """The one step, for a page that shows no more."""
        if self.goes_onward or not (first := self._first):
            return self.onward
        remedy = first.remedy
        if not self.can_tell:
            return Prompt(remedy.title, f"{first.evidence} {remedy.detail}", remedy.action, remedy.url)
        detail = f"{self.version} on {self.key}: {lowered(first.title)}. {remedy.detail}"
        straight = (("go straight to the remedy", remedy.url),)
        return Prompt(remedy.title, detail, "See why, and what to do", self.link("lab-improve"), straight)

    def as_json(self) -> dict[str, Any]:
        return {
            "judge": str(self.version),
            "criterion": self.key,
            "kappa": self.row.figures.kappa.as_json(),
            "reaches": self.reaches,
            "rules_not_met": list(self.broken),
            "summary": self.summary,
            "findings": [finding.as_json() for finding in self.all],
        }


def gated(scope: Scope, version: JudgeVersion) -> Iterator[Findings]:
    keys = policy.in_force(scope.dataset).gated(scope.dataset)
    return (Findings(scope, scope.row(version, one)) for one in version.rubric_version.criteria if one.key in keys)


def weakest(scope: Scope, version: JudgeVersion) -> Findings | None:
    """Of the gated criterion that most needs work. None where its figures show no fault on any."""
    short = [one for one in gated(scope, version) if one.broken or one.sample.raw_only]
    return min(short, key=lambda one: (one.reaches, one.row.figures.kappa.value or 0), default=None)
