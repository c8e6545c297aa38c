"""A statistic as every page, command and API answer carries it."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Figure:
    """A value on `n` items with its 95% interval, or no value and the reason."""

    value: float | None
    low: float | None = None
    high: float | None = None
    n: int = 0
    reason: str = ""

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> Self:
        return cls(None, n=n, reason=reason)

    def as_json(self) -> dict[str, Any]:
        if self.value is None:
            return {"value": None, "reason": self.reason}
        interval = {} if self.low is None else {"low": self.low, "high": self.high}
        return {"value": self.value, **interval, "n": self.n}

    def __str__(self) -> str:
        if self.value is None:
            return f"undefined ({self.reason})"
        return f"{self.value:z.3f}" + ("" if self.low is None else f" [{self.low:z.2f}, {self.high:z.2f}]")
