"""What Claude on a cloud platform has in common: smaller requests, no batches, and the platform's own sign-in."""

import os
from importlib import import_module
from typing import Any

from judging.outcomes import ProviderFault, Unanswerable
from judging.providers.anthropic import Anthropic


class CloudProvider(Anthropic):
    extra: str
    package: str
    read_by_the_sdk = (
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_PROFILE",
        "ANTHROPIC_BEDROCK_BASE_URL",
        "ANTHROPIC_VERTEX_BASE_URL",
    )
    image_bytes = 3_750_000
    request_bytes = 14_000_000
    has_batches = False

    def client(self, spec: Any) -> Any:
        # The SDK reads the environment too, and takes a variable that is set to nothing for a token or an address.
        for name in self.read_by_the_sdk:
            if os.environ.get(name) == "":
                os.environ.pop(name, None)
        return super().client(spec)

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
