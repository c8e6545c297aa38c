"""An attempt's evidence holds only while its version's requests are built as they were at the gate."""

import hashlib
import json
from dataclasses import dataclass
from typing import Self

from calibration.models import Attempt
from judging.versions import fingerprints


@dataclass(frozen=True)
class RequestChange:
    attempt: Attempt
    parts: fingerprints.Fingerprint

    @classmethod
    def of(cls, attempt: Attempt) -> Self | None:
        parts = fingerprints.changes(attempt.version, attempt.terms.get("fingerprint"))
        return cls(attempt, parts) if parts else None

    @property
    def key(self) -> str:
        """It differs for each attempt, and with each further change."""
        return hashlib.sha256(json.dumps([self.attempt.pk, self.parts]).encode()).hexdigest()[:12]

    @property
    def sentence(self) -> str:
        what = ", ".join(fingerprints.subjects(self.parts))
        found = f"Since {self.attempt.version} went to the gate, an upgrade has changed its requests ({what})."
        if self.attempt.state == Attempt.State.RESERVED:
            return f"{found} Cancel this attempt, which is free, and request the gate again."
        return (
            f"{found} Its verdicts are not calibrated. "
            "Take a copy of it through the gate under a new name, or go back to the earlier release."
        )
