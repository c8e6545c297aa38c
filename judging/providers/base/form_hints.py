"""What a provider tells the editor, where the types of its settings do not say enough."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from annotations.models import Criterion
from judging.calls import prices
from judging.judge_spec import ModelSpec
from judging.llm import tools

# The label of a criterion's own field. With an empty one, that criterion has no field.
Label = Callable[[Criterion], str]


@dataclass(frozen=True)
class FormHints:
    """Each names settings. One inside the entries of a list goes by its own name."""

    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by title; folded away until one of them is set
    members: Collection[str] = ()  # chosen among the judge versions that can be members
    datasets: Collection[str] = ()  # chosen among the person's datasets
    ticks: Mapping[str, Sequence[str]] = field(default_factory=dict)  # lists, with all that each can hold
    suggestions: Mapping[str, Sequence[str]] = field(default_factory=dict)  # offered for text that can be anything
    text_by_criterion: Mapping[str, Label] = field(default_factory=dict)
    values_by_criterion: Mapping[str, Label] = field(default_factory=dict)  # some values of each criterion's scale


def for_models() -> FormHints:
    """For the settings of `ModelSpec`, and those that providers commonly add to it."""
    switches = [name for name in ModelSpec.model_fields if name.startswith("show_")]
    return FormHints(
        groups={
            "What it is shown": [*switches, "image_side", "image_tokens"],
            "Prompt": ["system_prompt", "prompt_template", "reference_instruction", "reference_instructions"],
            "Its own scale": ["raw_min", "raw_max"],
            "Examples": ["examples"],
            "Calls": ["call_per_criterion", "max_tokens", "max_tokens_parameter", "api", "cache"],
            "Looking closer": ["tools", "max_rounds", "token_budget", "deadline_seconds"],
            "Redaction": ["redact", "redact_patterns"],
        },
        datasets=["dataset"],
        ticks={"tools": list(tools.TOOLS)},
        suggestions={"model": [name for name in prices.table() if "/" not in name]},
        text_by_criterion={
            "reference_instructions": lambda one: f"Reference instruction for {one.key}" if one.use_reference else ""
        },
    )
