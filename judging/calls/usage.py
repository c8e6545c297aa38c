"""What a request used, as its provider counts it."""

from dataclasses import dataclass, field


@dataclass
class Usage:
    input_tokens: int = 0  # the part that no cache held
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    output_tokens: int = 0
    free: bool = field(default=False, kw_only=True)  # counted, and not billed
    dollars: float | None = field(default=None, kw_only=True)  # where the reply itself states its cost

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_write_tokens + self.cache_read_tokens
