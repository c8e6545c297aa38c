"""Claude on Amazon Bedrock."""

import os
from typing import Any

from judging.providers.anthropic import AnthropicSpec
from judging.providers.base.model import required
from judging.providers.cloud import CloudProvider


class Bedrock(CloudProvider):
    title = "Amazon Bedrock"
    summary = "Claude in your AWS account, under Bedrock's own model ids."
    extra, package = "bedrock", "botocore"
    has_bedrock_ids = True

    def environment(self, spec: AnthropicSpec) -> dict[str, str | None]:
        names = {"base_url": "ANTHROPIC_BEDROCK_BASE_URL", "api_key": "AWS_BEARER_TOKEN_BEDROCK"}
        if not os.environ.get(names["api_key"]):
            names |= {
                "aws_access_key": "AWS_ACCESS_KEY_ID",
                "aws_secret_key": "AWS_SECRET_ACCESS_KEY",
                "aws_session_token": "AWS_SESSION_TOKEN",
            }
        return {"aws_region": required("AWS_REGION")} | {
            key: os.environ.get(name) or None for key, name in names.items()
        }

    def connect(self, **environment: Any) -> Any:
        self.require_extra()
        import anthropic

        return anthropic.AnthropicBedrock(**environment, max_retries=0, open_telemetry=False)


PROVIDER = Bedrock()
