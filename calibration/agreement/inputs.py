"""What the report takes through its doors."""

from typing import Literal

from pydantic import Field

from annotations.core.specs import Spec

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
