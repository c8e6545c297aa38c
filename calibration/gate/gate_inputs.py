"""What the gate takes through its doors."""

from typing import Literal

from pydantic import Field

from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from judging.capacity.limits import MAX_CONCURRENCY

MAX_REASON_LENGTH = 5_000


class Candidate(Spec):
    judge: str = Field(default="", description="Adds what this version lacks, its forecast and its cost.")


class Sending(Spec):
    cap: float | None = Field(default=None, ge=0, description="US dollars. The attempt waits rather than spend more.")
    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    batch: bool = Field(default=False, description="Use Message Batches: half the price, within a day.")


class NewAttempt(Sending):
    judge: str
    shown: Shown = None


class Cancelling(Spec):
    shown: Shown = None


class Reason(Spec):
    reason: str = Field(default="", description=f"At most {MAX_REASON_LENGTH:,} characters. It stays on the record.")
    shown: Shown = None


class Decision(Reason):
    action: Literal["approve", "reject", "roll_back", "withdraw"] = Field(
        default="approve", description="All but `approve` need a reason."
    )
    judge: str = Field(default="", description="`withdraw` needs none; given one, it withdraws no other.")
    attempt: int | None = Field(
        default=None, description="The evidence that you read. A decision is refused if the judge has newer evidence."
    )
