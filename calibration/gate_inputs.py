"""What the report and the gate take through their doors. It loads no NumPy, so routes can import it at start."""

from typing import Literal

from pydantic import Field

from annotations.specs import Spec
from judging.limits import MAX_CONCURRENCY

MAX_REASON_LENGTH = 5_000
Show = Literal["all", "wrong", "failed", "false_pass", "false_fail", "provisional", "stale", "changed"]


class Cell(Spec):
    judge: str
    criterion: str = Field(default="", description="By default, the first of the judge's rubric.")
    gold: str = Field(default="", description="A value of the scale: the matrix's row.")
    verdict: str = Field(default="", description="A value of the scale: the matrix's column.")
    show: Show | None = Field(default=None, description="Items are listed once this, `gold` or `verdict` is given.")
    page: int = Field(default=1, ge=1, le=2**31)

    @property
    def lists_items(self) -> bool:
        return bool(self.gold or self.verdict or self.show)


class Candidate(Spec):
    judge: str = Field(default="", description="Adds what this version lacks, its forecast and its cost.")


class Sending(Spec):
    cap: float | None = Field(default=None, ge=0, description="US dollars. The attempt waits rather than spend more.")
    concurrency: int | None = Field(default=None, ge=1, le=MAX_CONCURRENCY)
    batch: bool = Field(default=False, description="Use Message Batches: half the price, within a day.")


class NewAttempt(Sending):
    judge: str


class Reason(Spec):
    reason: str = Field(default="", description=f"At most {MAX_REASON_LENGTH:,} characters. It stays on the record.")


class Decision(Reason):
    action: Literal["approve", "reject", "roll_back", "withdraw"] = Field(
        default="approve", description="All but `approve` need a reason."
    )
    judge: str = Field(default="", description="`withdraw` needs none; given one, it withdraws no other.")
    attempt: int | None = Field(
        default=None, description="The evidence that you read. A decision is refused if the judge has newer evidence."
    )
