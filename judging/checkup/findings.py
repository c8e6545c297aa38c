"""What a checkup reports."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from judging.calls.money import dollars

Subject = Literal["connection", "reply", "image", "long_prompt", "tools", "usage", "price", "endpoint", "revision"]
Result = Literal["passed", "warning", "failed", "skipped"]

TITLES: dict[Subject, str] = {
    "connection": "Key and model",
    "reply": "Shape of the reply",
    "image": "Images",
    "long_prompt": "Long prompts",
    "tools": "Tools",
    "usage": "Usage",
    "price": "Price",
    "endpoint": "Endpoint",
    "revision": "Revision",
}


class CheckupFinding(BaseModel):
    judge: str = Field(description="The version, or the member, that was asked.")
    subject: Subject
    result: Result = Field(description="A run works in spite of a `warning`.")
    detail: str
    remedy: str = Field(description="What to do about a failure or a warning.")

    @property
    def title(self) -> str:
        return TITLES[self.subject]


class CheckupReport(BaseModel):
    judge: str
    dataset: str | None
    passed: bool = Field(description="Whether nothing failed.")
    findings: list[CheckupFinding] = Field(description="Empty for a judge that asks no model.")
    calls: int
    cost: float | None = Field(description="US dollars; null where it is unknown.")
    checked_at: datetime

    @property
    def sentence(self) -> str:
        if not self.findings:
            return f"{self.judge} asks no model, so there is nothing to check."
        failed = sum(finding.result == "failed" for finding in self.findings)
        outcome = f"failed {failed} of its checks" if failed else "passed"
        cost = "at an unknown cost" if self.cost is None else f"for {dollars(self.cost)}"
        paid = f" It took {self.calls} call{'s' * (self.calls != 1)}, {cost}." if self.calls else " Nothing was sent."
        return f"{self.judge} {outcome}{f' for {self.dataset}' if self.dataset else ''}.{paid}"


class CheckupOffer(BaseModel):
    has_model: bool = Field(description="False where there is nothing to check.")
    estimate: float | None = Field(description="US dollars; null where a model is unpriced.")
    state: str = Field(description="To send as `shown` with the check.")
    last: CheckupReport | None

    @property
    def sentence(self) -> str:
        if self.estimate is None:
            return "A few calls, unpriced."
        return f"A few calls, for about {dollars(self.estimate)}." if self.estimate else "It costs nothing."
