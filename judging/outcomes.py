"""What judging an item ends in: an answer for each criterion, or a fault that is no fault of the item."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from annotations.core.errors import CalibrantError
from annotations.models import Definition
from judging.models import Call, JudgeVersion

FAILURES = {
    "unreadable": "The reply could not be read.",
    "off_scale": "The reply gave no single value of the scale.",
    "judge_error": "The judge reported an error in place of a value.",
    "cut_off": "The reply was cut off at the token limit. Raise max_tokens or lower the effort.",
    "refused": "The model refused to answer.",
    "schema_failed": "The provider twice failed to hold the reply to its schema.",
    "unexpected_stop": "The model stopped for a reason that a judge should not have.",
    "too_large": "The item is more than the model can take.",
    "image_rejected": "The provider could not use one of the item's images.",
    "turned_down": "The provider turned this item down, though it answered a control request.",
    "provider_error": "The provider failed on this item again and again, though it answered control requests.",
    "nothing_to_compare": "The item has no reference or source text for the rules to compare it with.",
    "too_few_members": "Fewer than half of the judge's members answered.",
    "not_a_pair": "The rubric compares two outputs, and the item has only one.",
    "out_of_rounds": "The judge still wanted tools after its last round.",
    "out_of_tokens": "The judge used up its token budget before its verdict.",
    "out_of_time": "The judge reached its deadline before its verdict.",
}

_KINDS = {
    "setup": "The server's key or sign-in for the provider does not work.",
    "rejected": "The request was turned down; a run on development items may show why.",
    "busy": "It is too busy.",
    "outage": "No usable reply came.",
    "timeout": "No reply came in time.",
}

# What to do about a kind of fault, where no more is known of its cause.
REMEDIES = {
    "rejected": "Mend the judge's settings or the server's; `calibrant judge check` tests them.",
    "busy": "Try again later, or with fewer items at once.",
    "outage": "Try again once the provider is back.",
    "timeout": "Try again later, or raise CALIBRANT_CALL_SECONDS and CALIBRANT_ITEM_SECONDS.",
}


@dataclass
class Answer:
    """A level, a raw score or both, with its explanation; or else a named failure."""

    definition: Definition
    level: int | None = None
    explanation: str = ""
    failure: str = ""
    member: JudgeVersion | None = None
    call: Call | None = None
    raw_score: float | None = None  # a number on the judge's own scale
    held_out: int | None = None  # a fitted version's level from a fit without the item's group
    by_order: dict[str, int | None] | None = None  # of a pair: the level with each side shown first

    def __post_init__(self) -> None:
        if self.raw_score is not None:  # neither JSON nor both databases can hold one that is not finite
            self.raw_score = float(self.raw_score) if math.isfinite(self.raw_score) else None

    @property
    def value(self) -> int | str | None:
        return self.definition.value(self.level)


@dataclass(frozen=True)
class OtherRevision:
    """A reply stated a revision that the version does not record, so it came from a judge that was never measured."""

    judge: str
    recorded: str
    stated: str

    remedy = "Put the recorded revision back, or add a version that records the new one."

    def told(self, *, sealed: bool = False) -> str:
        """What a reply says could quote a sealed item."""
        stated = "another" if sealed else repr(self.stated)
        recorded = f"the revision {self.recorded!r}" if self.recorded else "no revision"
        return f"{self.judge} records {recorded}, and the judge's reply states {stated}."


@dataclass
class Judgement:
    answers: list[Answer]
    calls: list[Call]
    input_hash: str
    resumed: list[Call] = field(default_factory=list)  # saved by an earlier try, and not paid for again
    other_revision: OtherRevision | None = None  # only where `any_revision` was asked for
    by_member: dict[JudgeVersion, list[Answer]] = field(default_factory=dict)  # to keep as their own verdicts too

    @property
    def cost(self) -> float | None:
        return total_cost(self.calls)

    @property
    def failed(self) -> bool:
        return any(answer.failure for answer in self.answers)

    @property
    def reported_model(self) -> str:
        return next((call.reported_model for call in reversed(self.calls) if call.reported_model), "")


def total_cost(calls: Iterable[Call]) -> float | None:
    """US dollars, or None where any of them is unpriced."""
    costs = [call.cost for call in calls]
    return None if None in costs else float(sum(filter(None, costs)))


def estimated_cost(calls: Iterable[Call]) -> float:
    """US dollars that stand in for the calls whose cost is unknown."""
    return sum(call.estimated for call in calls)


def counted_cost(calls: Iterable[Call]) -> float:
    """US dollars, as a cap counts them: what is known, and the estimate of the rest."""
    return sum((call.cost or 0.0) + call.estimated for call in calls)


class Unanswerable(Exception):
    """This item gets no value from this judge. `failure` is a key of `FAILURES`."""

    def __init__(self, failure: str, detail: str = "") -> None:
        super().__init__(f"{FAILURES[failure]} {detail}".strip())
        self.failure = failure


class ProviderFault(CalibrantError):
    """The item could not be put to the judge. It has no verdict, and can be tried again.

    `kind` is `setup` or `rejected`, which need a person, or else `busy`, `outage` or `timeout`, which may pass.
    `calls` are the unsaved calls made before the harness gave up. `answered` is the provider's HTTP status.
    `cause` names a row of `faults.CAUSES`, and `failure` is what the item gets if it proves to be at fault after all.
    """

    code, title, status = "provider_fault", "The provider did not answer", 502

    def __init__(
        self,
        message: str,
        kind: str = "outage",
        retry_after: float | None = None,
        answered: int | None = None,
        *,
        cause: str = "",
        failure: str = "",
        remedy: str = "",
    ) -> None:
        super().__init__(message)
        self.answered = answered
        self.cause, self.failure, self.remedy = cause, failure, remedy or REMEDIES.get(kind, "")
        self.doubts_item = False  # whether control requests were answered while this item failed
        self.may_quote = False  # whether the message came of a request, and so could hold part of the item
        self.kind = kind
        self.retry_after = retry_after
        self.calls: list[Call] = []

    @property
    def permanent(self) -> bool:
        return self.kind in ("setup", "rejected")

    def told(self, *, sealed: bool) -> str:
        """The message. Of a sealed item's request, only the status and the kind of fault may be told."""
        if not (sealed and self.may_quote):
            return self.message
        status = f"The provider answered {self.answered}. " if self.answered else ""
        return f"{status}{_KINDS[self.kind]} The details are withheld, since they could quote a sealed item."

    def advice(self, *, sealed: bool = False) -> str:
        """The message with its remedy, which is Calibrant's own text and so fit for any door."""
        told = self.told(sealed=sealed).rstrip()
        return f"{told}{'' if told.endswith(('.', '!', '?')) else '.'} {self.remedy}".rstrip()
