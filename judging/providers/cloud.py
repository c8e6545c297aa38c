"""What Claude on a cloud platform has in common: smaller requests, no batches, and the platform's own sign-in."""

from importlib import import_module
from typing import Any

from judging.outcomes import ProviderFault, Unanswerable
from judging.providers.anthropic import Anthropic


class CloudProvider(Anthropic):
    extra: str
    package: str
    image_bytes = 3_750_000
    request_bytes = 14_000_000
    has_batches = False

    def require_extra(self) -> None:
        try:
            import_module(self.package)
        except ImportError as error:
            message = f"{self.title} needs an optional extra: pip install 'calibrant[{self.extra}]'."
            raise ProviderFault(message, "setup") from error

    def post(self, client: Any, body: dict[str, Any], seconds: float) -> Any:
        try:
            return super().post(client, body, seconds)
        except (ProviderFault, Unanswerable):
            raise
        except Exception as error:  # each platform's sign-in library raises errors of its own
            raise ProviderFault(f"The request to {self.title} could not be made: {error}", "setup") from error
