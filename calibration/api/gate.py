from typing import Any

from django.http import HttpResponse
from django.urls import path
from pydantic import Field

from annotations.core.shown_state import Shown
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from calibration import live_judge, policy
from calibration.api import gate_replies as replies
from calibration.card import download, judge_card
from calibration.gate import attempts, gate_states, gate_status, promotions
from calibration.gate.gate_inputs import Cancelling, Candidate, Decision, NewAttempt, Reason
from judging.versions import judges


class Gate(Api):
    @operation(Role.ENGINEER, query=Candidate, gives=replies.GateStatus)
    def get(self, dataset: Dataset, query: Candidate) -> dict[str, Any]:
        """What the gate still needs, the attempts so far and the live judge. It spends nothing."""
        attempts.conclude_all(dataset.attempts.all())
        return gate_status.of(self.user, dataset, query.judge).as_json()

    @operation(Role.ENGINEER, takes=NewAttempt, gives=replies.GateReply)
    def post(self, dataset: Dataset, body: NewAttempt) -> dict[str, Any]:
        """Request the gate. While `result` is `waiting`, poll the attempt. Asking again spends nothing more."""
        version = judges.get_version(body.judge, dataset)
        return attempts.request(self.user, dataset, version, body, body.shown).as_json()


class OneAttempt(Api):
    @operation(Role.ENGINEER, gives=replies.AttemptReply)
    def get(self, pk: int) -> dict[str, Any]:
        """An attempt's result. One that passed comes with its whole judge card."""
        return judge_card.build(self.user, attempts.conclude(attempts.get_attempt(self.user, pk)))


class Cancel(Api):
    @operation(Role.ENGINEER, query=Cancelling, gives=replies.GateOutcome)
    def post(self, pk: int, query: Cancelling) -> dict[str, Any]:
        """Give back an attempt that is still waiting."""
        attempt = attempts.get_attempt(self.user, pk)
        attempts.cancel(self.user, attempt, query.shown)
        return attempts.outcome(attempt).as_json()


class PrintableCard(Api):
    @operation(Role.ENGINEER, gives=bytes)
    def get(self, pk: int) -> HttpResponse:
        """The judge card as one printable HTML file."""
        attempt = attempts.conclude(attempts.get_attempt(self.user, pk))
        return download.attached(HttpResponse(download.as_html(self.user, attempt)), attempt, "html")


class Policy(policy.Policy):
    shown: Shown = Field(default=None, exclude=True)


class GatePolicy(Api):
    @operation(Role.ENGINEER, gives=replies.PolicyInForce)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """The thresholds and gated criteria in force."""
        return policy.as_json(dataset)

    @operation(Role.LEAD, takes=Policy, gives=replies.PolicyInForce)
    def patch(self, dataset: Dataset, body: Policy) -> dict[str, Any]:
        """Set the fields given. Thresholds and criteria lock at a sealed split's first attempt."""
        policy.change(self.user, dataset, body, body.shown)
        return policy.as_json(dataset)


class Promotions(Api):
    @operation(Role.ENGINEER, gives=replies.GateDecisions)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """The live judge, and every decision from the newest back."""
        state, live = gate_states.of_decisions(dataset), live_judge.live(dataset)
        return {
            "live": promotions.as_json(live.promotion) if live else None,
            "promotions": [promotions.as_json(promotion) for promotion in live_judge.history(dataset)],
            "state": state.token,
        }

    @operation(Role.LEAD, takes=Decision, gives=replies.GateDecision)
    def post(self, dataset: Dataset, body: Decision) -> dict[str, Any]:
        """Approve or reject a version that passed, roll back to one that was approved, or withdraw the live one."""
        return promotions.as_json(promotions.decide(self.user, dataset, body))


class Retire(Api):
    @operation(Role.LEAD, takes=Reason, gives=replies.RetiredSplit)
    def post(self, dataset: Dataset, body: Reason) -> dict[str, int]:
        """Open the sealed split for good. Its labelled groups move to development, and the rest are sealed anew."""
        return attempts.retire(self.user, dataset, body.reason, body.shown)


urlpatterns = [
    path("datasets/<name:d>/gate", Gate.as_view(), name="api-gate"),
    path("datasets/<name:d>/policy", GatePolicy.as_view(), name="api-policy"),
    path("datasets/<name:d>/promotions", Promotions.as_view(), name="api-promotions"),
    path("datasets/<name:d>/retire", Retire.as_view(), name="api-retire"),
    path("attempts/<int:pk>", OneAttempt.as_view(), name="api-attempt"),
    path("attempts/<int:pk>/cancel", Cancel.as_view(), name="api-attempt-cancel"),
    path("attempts/<int:pk>/card", PrintableCard.as_view(), name="api-attempt-card"),
]
