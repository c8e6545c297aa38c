"""A rubric as it is written in a file, a form or a request."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, field_validator, model_validator

from annotations.core.specs import Spec, write_yaml
from annotations.models import RubricVersion
from annotations.models.rubrics import FIXED_LEVELS, Definition

MAX_CRITERIA = 20
MAX_LEVELS = 21
_FIXED_RULES = {
    "binary": ("yes", "a binary scale has the levels yes and no, and passes at yes"),
    "preference": ("", "a preference has the levels a, tie and b, and no pass_at"),
}

Level = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=20_000)]


class CriterionSpec(Spec):
    key: Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
    question: Annotated[Text, StringConstraints(min_length=1)]
    scale: Literal["binary", "ordinal", "nominal", "preference"]
    levels: dict[Level, Text] = Field(default={}, description="Each value with its description, or a list of values.")
    pass_at: Level | None = None
    use_reference: bool = True
    definition: int = Field(default=1, ge=1, le=1_000_000)

    @field_validator("key")
    @classmethod
    def _plain(cls, key: str) -> str:
        if not re.fullmatch(r"\w[\w ./-]*", key):
            raise ValueError("use letters and digits, with spaces or any of . / - _ after the first")
        return key

    @field_validator("scale", mode="before")
    @classmethod
    def _any_case(cls, scale: Any) -> Any:
        return scale.lower() if isinstance(scale, str) else scale

    @field_validator("levels", mode="before")
    @classmethod
    def _as_mapping(cls, levels: Any) -> Any:
        if isinstance(levels, list) and all(isinstance(level, str | int | float) for level in levels):
            if len(set(levels)) < len(levels):
                raise ValueError("a level is given twice")
            return dict.fromkeys(map(str, levels), "")
        if isinstance(levels, dict):
            return {level: "" if text is None else text for level, text in levels.items()}
        return {} if levels is None else levels

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if fixed := FIXED_LEVELS.get(self.scale):
            described = {level.lower(): text for level, text in self.levels.items()}
            passes_at, rule = _FIXED_RULES[self.scale]
            if not set(described) <= set(fixed) or (self.pass_at or passes_at).lower() != passes_at:
                raise ValueError(rule)
            self.levels, self.pass_at = {level: described.get(level, "") for level in fixed}, None
            return self
        if not 2 <= len(self.levels) <= MAX_LEVELS:
            raise ValueError(f"this scale needs 2 to {MAX_LEVELS} levels")
        if len({level.casefold() for level in self.levels}) < len(self.levels):
            raise ValueError("two levels differ only in letter case")
        numbers = [float(level) for level in self.levels if re.fullmatch(r"-?\d+(\.\d+)?", level)]
        if self.scale == "ordinal" and len(numbers) == len(self.levels) and numbers == sorted(numbers, reverse=True):
            self.levels = dict(reversed(self.levels.items()))  # "5: best" first is still a scale from 1 to 5
        if self.pass_at is not None:
            if self.scale == "nominal":
                raise ValueError("a nominal scale has no order, so it has no pass_at")
            if self.pass_at not in list(self.levels)[1:]:
                raise ValueError(f"pass_at must be one of {', '.join(list(self.levels)[1:])}")
        return self

    @property
    def pass_level(self) -> int | None:
        if self.scale == "binary":
            return 1
        return None if self.pass_at is None else list(self.levels).index(self.pass_at)

    def as_written(self) -> dict[str, Any]:
        """As a person would write it, with defaults left out."""
        data = self.model_dump(exclude_defaults=True)
        if not any(self.levels.values()):
            data["levels"] = None if self.scale in FIXED_LEVELS else list(self.levels)
        return {name: value for name, value in data.items() if value is not None}

    def means(self, definition: Definition) -> bool:
        """Whether labels given under that definition carry over to this criterion."""
        ours = (self.key, self.definition, self.scale, list(self.levels))
        return ours == (definition.key, definition.number, definition.scale, definition.levels)


class RubricSpec(Spec):
    key: str
    note: Text = Field(default="", description="Why this version exists. It is no part of the rubric's text.")
    criteria: list[CriterionSpec] = Field(min_length=1, max_length=MAX_CRITERIA)

    @model_validator(mode="after")
    def _distinct_keys(self) -> Self:
        if len({criterion.key.casefold() for criterion in self.criteria}) < len(self.criteria):
            raise ValueError("two criteria have the same key")
        return self

    def yaml(self) -> str:
        criteria = [criterion.as_written() for criterion in self.criteria]
        return write_yaml(self.model_dump(exclude_defaults=True) | {"criteria": criteria})

    @classmethod
    def of(cls, version: RubricVersion) -> Self:
        criteria = [
            CriterionSpec.model_validate(
                {
                    "key": criterion.key,
                    "question": criterion.question,
                    "scale": criterion.scale,
                    "levels": dict(zip(criterion.definition.levels, criterion.descriptions, strict=True)),
                    "pass_at": criterion.definition.value(criterion.pass_level),
                    "use_reference": criterion.use_reference,
                    "definition": criterion.definition.number,
                }
            )
            for criterion in version.criteria
        ]
        return cls(key=version.rubric.key, note=version.note, criteria=criteria)
