from typing import Any

from django.http import HttpResponse
from django.urls import path

from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from calibration import gate, gate_status, live_judge, policy, promotions
from calibration.gate_inputs import Candidate, Decision, NewAttempt, Reason
from judging import judges


class Gate(Api):
    @operation(Role.ENGINEER, query=Candidate)
    def get(self, dataset: Dataset, query: Candidate) -> dict[str, Any]:
        """What the gate still needs, the attempts so far and the live judge. It spends nothing."""
        return gate_status.of(self.user, dataset, query.judge).as_json()

    @operation(Role.ENGINEER, takes=NewAttempt)
    def post(self, dataset: Dataset, body: NewAttempt) -> dict[str, Any]:
        """Request the gate. While `result` is `waiting`, poll the attempt. Asking again spends nothing more."""
        return gate.request(self.user, dataset, judges.get_version(body.judge, dataset), body).as_json()


class OneAttempt(Api):
    @operation(Role.ENGINEER)
    def get(self, pk: int) -> dict[str, Any]:
        """An attempt's result. One that passed comes with its whole judge card."""
        from calibration import card

        return card.build(gate.get_attempt(self.user, pk))


class Cancel(Api):
    @operation(Role.ENGINEER)
    def post(self, pk: int) -> dict[str, Any]:
        """Give back an attempt that is still waiting."""
        attempt = gate.get_attempt(self.user, pk)
        gate.cancel(self.user, attempt)
        return gate.outcome(attempt).as_json()


class PrintableCard(Api):
    @operation(Role.ENGINEER, gives=bytes)
    def get(self, pk: int) -> HttpResponse:
        """The judge card as one printable HTML file."""
        from calibration import printing

        attempt = gate.get_attempt(self.user, pk)
        return printing.attached(HttpResponse(printing.as_html(attempt)), attempt, "html")


class Policy(Api):
    @operation(Role.ENGINEER)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """The thresholds and gated criteria in force."""
        return policy.as_json(dataset)

    @operation(Role.LEAD, takes=policy.Policy)
    def patch(self, dataset: Dataset, body: policy.Policy) -> dict[str, Any]:
        """Set the fields given. Thresholds and criteria lock at a sealed split's first attempt."""
        policy.change(self.user, dataset, body)
        return policy.as_json(dataset)


class Promotions(Api):
    @operation(Role.ENGINEER)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """The live judge, and every decision from the newest back."""
        live = live_judge.live(dataset)
        return {
            "live": promotions.as_json(live.promotion) if live else None,
            "promotions": [promotions.as_json(promotion) for promotion in live_judge.history(dataset)],
        }

    @operation(Role.LEAD, takes=Decision)
    def post(self, dataset: Dataset, body: Decision) -> dict[str, Any]:
        """Approve or reject a version that passed, roll back to one that was approved, or withdraw the live one."""
        return promotions.as_json(promotions.decide(self.user, dataset, body))


class Retire(Api):
    @operation(Role.LEAD, takes=Reason)
    def post(self, dataset: Dataset, body: Reason) -> dict[str, int]:
        """Open the sealed split for good. Its labelled pictures move to development, and the rest are sealed anew."""
        return gate.retire(self.user, dataset, body.reason)


urlpatterns = [
    path("datasets/<name:d>/gate", Gate.as_view(), name="api-gate"),
    path("datasets/<name:d>/policy", Policy.as_view(), name="api-policy"),
    path("datasets/<name:d>/promotions", Promotions.as_view(), name="api-promotions"),
    path("datasets/<name:d>/retire", Retire.as_view(), name="api-retire"),
    path("attempts/<int:pk>", OneAttempt.as_view(), name="api-attempt"),
    path("attempts/<int:pk>/cancel", Cancel.as_view(), name="api-attempt-cancel"),
    path("attempts/<int:pk>/card", PrintableCard.as_view(), name="api-attempt-card"),
]
