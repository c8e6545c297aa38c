"""A judge as it is written in a file, a form or a request. Each provider adds its own settings."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from annotations.core.specs import Spec
from annotations.models.item_fields import JUDGED
from judging.calls import redaction

MAX_EXAMPLES = 20
NEWEST_REVISION = 2  # of how requests are built; `versions.revisions` says what each one mends
PLACEHOLDER = re.compile(r"\{\{ ?(\w+) ?\}\}|\{(\w+)\}")

SYSTEM_PROMPT = (
    "You are a careful judge of what an AI system produced. Rate the output against each criterion on its own. "
    "Where there are images, they are the evidence: check the output against what they show."
)
PROMPT_TEMPLATE = "\n\n".join([*(f"{{{name}}}" for name in JUDGED), "Judge the output above."])
REFERENCE_INSTRUCTION = (
    "Compare the output with the reference, which is a known good answer. "
    "Other wording is no fault; a different fact is."
)

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50_000)]
RawRange = tuple[float, float] | None  # the ends of a judge's own scale, where it has one


class JudgeSpec(Spec):
    key: Name
    rubric: Name
    provider: str
    note: Text = Field(default="", description="Why this version exists. It changes no score.")

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if value is not None or name not in cls.model_fields}


class ExampleSpec(Spec):
    dataset: Name
    item: Annotated[str, StringConstraints(min_length=1, max_length=255)] = Field(title="Item id")
    explanation: Text = Field(default="", description="Why the item has its gold. Optional.")


class ModelSpec(JudgeSpec):
    """What every judge that asks a model can set."""

    model: Name = Field(title="Model")
    max_tokens: int | None = Field(
        default=None, ge=1, le=128_000, title="Longest reply", description="In tokens. Thinking counts toward it."
    )
    system_prompt: Text = Field(
        default=SYSTEM_PROMPT, title="System prompt", description="The rubric and the reply's format follow it."
    )
    prompt_template: Text = Field(
        default=PROMPT_TEMPLATE,
        title="Prompt template",
        description="Each {field} becomes that part of the item, quoted in tags, or nothing where the item has none.",
    )
    reference_instruction: Text = Field(
        default=REFERENCE_INSTRUCTION,
        title="Reference instruction",
        description="Sent only where the item has a reference and a criterion uses it.",
    )
    reference_instructions: dict[Name, Text] = Field(default={}, title="Reference instructions by criterion")
    show_instruction: bool = Field(default=True, title="Show the item's instruction")
    show_environment_state: bool = Field(default=False, title="Show the environment state")
    show_source_text: bool = Field(
        default=False, title="Show the source text", description="Transcripts, text from scans, and attached tables."
    )
    call_per_criterion: bool = Field(
        default=False,
        title="Make one call for each criterion",
        description="It costs more, and no criterion can sway another.",
    )
    raw_min: float = Field(default=0, ge=-1e6, le=1e6, title="Lowest raw score")
    raw_max: float | None = Field(
        default=None,
        ge=-1e6,
        le=1e6,
        title="Highest raw score",
        description="If set, the model gives a number in place of an ordered value. Fit the judge to get values.",
    )
    examples: list[ExampleSpec] = Field(
        default=[],
        max_length=MAX_EXAMPLES,
        title="Examples",
        description="Development items, shown with their gold. They leave this version's figures.",
    )
    image_side: int = Field(default=2048, ge=28, le=8000, title="Longest side", description="In pixels.")
    image_tokens: int | None = Field(
        default=None, ge=1, le=100_000, title="Tokens for each image", description="A token covers 28 by 28 pixels."
    )
    redact: list[Literal["email", "phone", "card"]] = Field(
        default=[], title="Mask", description="In the text that is sent and in explanations. Images are not masked."
    )
    redact_patterns: list[Annotated[str, StringConstraints(min_length=1, max_length=500)]] = Field(
        default=[], max_length=20, title="Other patterns to mask", description="Regular expressions."
    )
    tools: list[str] = Field(default=[], title="Tools", description="What the judge may call before its verdict.")
    max_rounds: int = Field(default=5, ge=1, le=20, title="Rounds of tool calls")
    token_budget: int = Field(
        default=100_000, ge=1_000, le=10_000_000, title="Token budget", description="In and out, over all rounds."
    )
    deadline_seconds: float = Field(default=300, gt=0, le=3600, title="Deadline", description="Seconds for all rounds.")
    revision: int | None = Field(
        default=None,
        ge=1,
        le=NEWEST_REVISION,
        title="Revision",
        description="Of how its requests are built. Unset, a new version gets the newest.",
    )

    @field_validator("redact", "redact_patterns", "tools", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("redact", "tools")
    @classmethod
    def _as_set(cls, names: list[str]) -> list[str]:
        return sorted(set(names))

    @field_validator("redact_patterns")
    @classmethod
    def _compilable(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, OverflowError) as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
        return patterns

    @model_validator(mode="after")
    def _check_template(self) -> Self:
        if unknown := sorted(self.placeholders - set(JUDGED)):
            known = ", ".join(f"{{{name}}}" for name in JUDGED)
            raise ValueError(f"prompt_template: there is no field {{{unknown[0][:100]}}}; use {known}")
        asked_for = {"source_text": self.show_source_text, "environment_state": self.show_environment_state}
        for name, wanted in ({"output": True} | asked_for).items():
            if wanted and name not in self.placeholders:
                raise ValueError(f"prompt_template: it needs {{{name}}}, or the judge would never see that")
        return self

    @model_validator(mode="after")
    def _check_raw_range(self) -> Self:
        if self.raw_min if self.raw_max is None else self.raw_max <= self.raw_min:
            raise ValueError("raw_max: set it above raw_min, as in 10 for a scale from 0 to 10")
        return self

    @property
    def raw_range(self) -> RawRange:
        return None if self.raw_max is None else (self.raw_min, self.raw_max)

    @property
    def placeholders(self) -> set[str]:
        return {double or single for double, single in PLACEHOLDER.findall(self.prompt_template)}

    @property
    def shown_fields(self) -> set[str]:
        return {name for name in self.placeholders if getattr(self, f"show_{name}", True)}

    def is_revised(self, revision: int) -> bool:
        """Whether a stored version's requests have that revision's mends."""
        return (self.revision or 1) >= revision

    @property
    def takes_reply_limit(self) -> bool:
        """Whether a request may carry a limit that the token budget sets."""
        return True

    @property
    def pads_crops(self) -> bool:
        return False

    @property
    def redactor(self) -> redaction.Redactor:
        return redaction.redactor(self.redact, self.redact_patterns)
