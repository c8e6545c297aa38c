"""A checkup of a team's own judge: one made-up item, and what the reply says of its revision and cost."""

import time
from collections.abc import Iterator

from django.conf import settings

from judging import providers
from judging.calls.caller import Caller
from judging.calls.money import dollars
from judging.checkup import made_up
from judging.checkup.examination import Said
from judging.checkup.findings import CheckupFinding, Subject
from judging.models import JudgeVersion
from judging.outcomes import Answer, ProviderFault, total_cost
from judging.providers.custom import protocol

_DOWN = "Make sure that the judge is up and can answer a made-up item, and check again."
_SHAPE = 'Answer {"verdicts": {CRITERION: {"value": ...}}}, with a value of the scale or a "raw_score" for each.'


class CustomExamination:
    def __init__(self, version: JudgeVersion) -> None:
        self.version, self.provider = version, providers.of(version)

    def estimate(self) -> float | None:
        return self.provider.estimate(self.version, made_up.plain_item(self.version))

    def findings(self, caller: Caller) -> Iterator[CheckupFinding]:
        for subject, (result, detail, remedy) in self._steps(caller):
            yield CheckupFinding(judge=str(self.version), subject=subject, result=result, detail=detail, remedy=remedy)

    def _steps(self, caller: Caller) -> Iterator[tuple[Subject, Said]]:
        caller.deadline, caller.any_revision = time.monotonic() + settings.CALL_SECONDS, True
        try:
            answers = self.provider.judge(self.version, made_up.full_item(self.version), caller)
        except ProviderFault as fault:
            yield "endpoint", ("failed", fault.message, fault.remedy if fault.permanent else _DOWN)
            return
        yield "endpoint", ("passed", f"{self.provider.endpoints(self.version)[0]} answers.", "")
        yield "reply", _shape(answers)
        yield "revision", _revision(caller)
        yield "price", _price(caller)


def _shape(answers: list[Answer]) -> Said:
    if failed := next((answer for answer in answers if answer.failure), None):
        return "failed", failed.explanation, _SHAPE
    if raw := [answer.definition.key for answer in answers if answer.level is None]:
        return "passed", f"It gave a raw score for {', '.join(raw)}. Run it, then fit it to get values.", ""
    return "passed", "It gave a valid value for each criterion.", ""


def _revision(caller: Caller) -> Said:
    if other := caller.other_revision:
        return "failed", other.told(), other.remedy
    if caller.last and protocol.revision_in(caller.last.reply):
        return "passed", "The reply states the revision that this version records.", ""
    return "warning", "The reply states no revision, so a change of the judge goes unseen.", 'Add "revision" to it.'


def _price(caller: Caller) -> Said:
    cost = total_cost(call for call in caller.calls if not call.error)
    if cost is None:
        return "warning", "The reply states no cost, so a run cannot be capped.", 'Add "cost" to it: 0 if it is free.'
    return "passed", f"The reply states a cost of {dollars(cost)}.", ""
