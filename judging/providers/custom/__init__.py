"""A team's own judge, behind an HTTP endpoint or a Python function that the operator names."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import Field, StringConstraints

from annotations.core.prepared import prepared
from annotations.models import Item
from judging import orders
from judging.calls.caller import Caller
from judging.calls.prices import FlatPrice
from judging.calls.usage import Usage
from judging.judge_spec import JudgeSpec
from judging.models import Call, JudgeVersion
from judging.outcomes import Answer, OtherRevision, ProviderFault, Unanswerable
from judging.providers.base.form_hints import FormHints
from judging.providers.base.provider import Provider
from judging.providers.custom import endpoints, protocol

RECENT_CALLS = 20  # whose stated costs stand for the next one's
MAX_REVISION = 100


class CustomSpec(JudgeSpec):
    endpoint: Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9_-]{1,50}$")] = Field(
        title="Endpoint",
        description="The NAME of CALIBRANT_ENDPOINT_NAME_URL or _FUNCTION, which the operator sets on the server.",
    )
    revision: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_REVISION)] = Field(
        default="",
        title="Revision",
        description="Your own word for what runs there, such as v1. A reply that states another is not calibrated.",
    )
    image_side: int = Field(default=2048, ge=28, le=8000, title="Longest side", description="In pixels.")

    @property
    def endpoint_name(self) -> str:
        return self.endpoint.replace("-", "_")


class Custom(Provider):
    title = "Custom"
    summary = "Your own judge: an HTTP service or a Python function."
    badge = "Custom"
    Spec = CustomSpec
    has_request = True
    unpriced = (
        'No reply of this version has stated a "cost". Have the judge state one, and run `calibrant judge check`.'
    )

    def form_hints(self) -> FormHints:
        return FormHints(groups={"Images": ["image_side"]}, suggestions={"endpoint": endpoints.names()})

    def endpoints(self, version: JudgeVersion) -> list[str]:
        return [self.spec(version).endpoint_name]

    def reads(self, version: JudgeVersion) -> set[str]:
        return set(protocol.sent_fields())

    def check_ready(self, version: JudgeVersion) -> None:
        endpoints.connect(self.spec(version).endpoint_name)

    def facts(self, version: JudgeVersion) -> dict[str, str]:
        try:
            self.check_ready(version)
        except ProviderFault as fault:
            return {"Not ready": fault.message}
        return {}

    def estimate(self, version: JudgeVersion, item: Item) -> float | None:
        cost = _usual_cost(version, None)
        return cost and cost * len(orders.as_shown(item, version.rubric_version))

    def request(self, version: JudgeVersion, item: Item) -> dict[str, Any]:
        return protocol.request(version.rubric_version, item, self.spec(version).image_side)

    def judge(self, version: JudgeVersion, item: Item, caller: Caller) -> list[Answer]:
        return orders.judge(item, version.rubric_version, partial(self._answers, version, caller))

    def _answers(self, version: JudgeVersion, caller: Caller, item: Item) -> list[Answer]:
        spec, criteria, body = self.spec(version), version.rubric_version.criteria, self.request(version, item)
        transport = _Transport(spec.endpoint_name, _usual_cost(caller.version, caller.member))
        earlier = len(caller.calls)
        try:
            reply = caller.call(transport, body, control=lambda: (transport, protocol.control_like(body)))
            answers = [protocol.answer(one, reply.verdicts.get(one.key)) for one in criteria]
            heard = [caller.last] if caller.last else []
        except Unanswerable as error:  # a failure is not the version's either, if another revision answered its control
            answers, heard = [protocol.failed(one, error) for one in criteria], caller.calls[earlier:]
        stated = (protocol.revision_in(call.reply) for call in heard)
        if other := next((revision for revision in stated if revision not in ("", spec.revision)), ""):
            caller.meet(OtherRevision(str(version), spec.revision, other[: 2 * MAX_REVISION]))
        return [replace(answer, call=caller.last) for answer in answers]


def _usual_cost(version: JudgeVersion, member: JudgeVersion | None) -> float | None:
    """US dollars for a call, by what its last replies stated. None where they stated nothing."""
    rows = _recent_calls(version.pk) if version.pk else []
    costs = [cost for asked, cost in rows if cost is not None and asked == (member and member.pk)]
    return fmean(costs) if costs else None


@prepared
def _recent_calls(version: int) -> QuerySet:
    answered = Call.objects.filter(version=version, error="").exclude(purpose=Call.Purpose.CONTROL)
    return answered.order_by("-pk").values_list("member", "cost")[:RECENT_CALLS]


@dataclass
class _Transport:
    endpoint: str
    usual_cost: float | None

    def price(self) -> FlatPrice | None:
        return None if self.usual_cost is None else FlatPrice(self.usual_cost)

    def expected_usage(self) -> Usage:
        return Usage()

    def connect(self) -> endpoints.Send:
        return endpoints.connect(self.endpoint)

    def read(self, raw: Any) -> protocol.Reply:
        return protocol.read(raw)

    def redact(self, text: str) -> str:
        """The caller hides the endpoint's token, as it does every key."""
        return text


PROVIDER = Custom()
