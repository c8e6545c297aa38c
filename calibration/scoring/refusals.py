"""Why an item got no score. None of these is ever turned into one."""

from typing import Any

from annotations.core.errors import CalibrantError, Refused


class NotScored(CalibrantError):
    """`code` is the kind of a provider's fault, the name of a judge's failure, or one of the keys below."""

    title = "The item was not scored"
    _STATUSES = {
        "in_progress": 409,
        "judge_changed": 409,
        "key_reused": 422,
        "rate_limited": 429,
        "spending_cap": 429,
        "busy": 503,
        "timeout": 504,
    }

    def __init__(self, code: str, message: str, *, judge: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code, self.status = code, self._STATUSES.get(code, 502)
        self.judge, self.retry_after = judge, retry_after

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | ({"judge": self.judge} if self.judge else {})


class NoLiveJudge(Refused):
    code = "no_live_judge"


class NoShadowJudge(Refused):
    code = "no_shadow_judge"
