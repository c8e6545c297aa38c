"""A form names the state that its page showed, and the action is refused when that state has changed.

A service that spends money, or cannot be taken back, has a function that gives its `State`. The page draws that with
`forms/shown.html`, and the API gives its `token`. The service calls `confirm` inside its lock, before it writes.
"""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from annotations.core.errors import Changed

Shown = Annotated[
    str | None,
    Field(
        max_length=64, description="The `state` that an earlier reply gave. If it has changed since, nothing is done."
    ),
]


@dataclass(frozen=True)
class State:
    """`facts` is JSON of all that the choice rests on. `news` says how they stand, and who last changed them."""

    facts: object
    news: Callable[[], str]

    @property
    def token(self) -> str:
        return hashlib.sha256(json.dumps(self.facts, sort_keys=True, default=str).encode()).hexdigest()[:20]

    def confirm(self, shown: str | None) -> None:
        """A caller that was shown nothing, such as a command, acts on the present state."""
        if shown is not None and shown != self.token:
            raise Changed(f"Nothing was done, because this changed after you opened it. {self.news()}")
