"""Claude on Google Vertex."""

import os
from typing import Any

from judging.providers.anthropic import AnthropicSpec
from judging.providers.base.model import required
from judging.providers.cloud import CloudProvider


class Vertex(CloudProvider):
    title = "Google Vertex"
    summary = "Claude in your Google Cloud project."
    extra, package = "vertex", "google.auth"

    def environment(self, spec: AnthropicSpec) -> dict[str, str | None]:
        return {
            "region": required("CLOUD_ML_REGION"),
            "project_id": required("ANTHROPIC_VERTEX_PROJECT_ID"),
            "base_url": os.environ.get("ANTHROPIC_VERTEX_BASE_URL") or None,
            "access_token": os.environ.get("CALIBRANT_VERTEX_ACCESS_TOKEN") or None,
        }

    def connect(self, **environment: Any) -> Any:
        self.require_extra()
        import anthropic

        return anthropic.AnthropicVertex(**environment, max_retries=0, open_telemetry=False)


PROVIDER = Vertex()
