"""How values are matched, overall and for each field."""

from functools import cached_property, lru_cache
from typing import Any, Literal

from pydantic import Field, field_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from annotations.core.specs import Spec

DayOrder = Literal["dmy", "mdy", "ymd"]


@lru_cache(maxsize=256)
def whole_match(pattern: str) -> SchemaValidator:
    """Pydantic's engine takes linear time, so no pattern can hang a server."""
    return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{pattern})$"))


class FieldSettings(Spec):
    type: Literal["text", "identifier", "quantity", "integer", "date", "boolean"] | None = None
    tolerance: float | None = Field(default=None, ge=0, le=1, description="Relative; it applies to any number.")
    pattern: str | None = Field(default=None, max_length=500, description="The whole value must match it.")
    min_length: int | None = Field(default=None, ge=0)
    max_length: int | None = Field(default=None, ge=0)
    required: bool = False
    grounding: bool = Field(default=True, description="False for a value that is worked out, and so never printed.")
    ignore: bool = Field(default=False, description="Leave it, and all inside it, out of every check.")

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            if pattern:
                whole_match(pattern)
        except SchemaError as error:
            cause = str(error).splitlines()[-1].strip().removeprefix("error: ")
            raise ValueError(f"this is not a pattern that can be used: {cause}") from error
        return pattern


PLAIN_FIELD = FieldSettings()


class CheckSettings(Spec):
    tolerance: float = Field(
        default=0.01,
        ge=0,
        le=1,
        title="Tolerance",
        description="Relative: 0.01 is 1%. It applies where the reference has a decimal mark, separator or unit, "
        "and never to an identifier.",
    )
    day_order: DayOrder | None = Field(
        default=None, title="Day order", description="How to read a date such as 03/09/2026. It is never guessed."
    )
    decimal_mark: Literal[".", ","] = Field(
        default=".", title="Decimal mark", description="How to read a number such as 7,450."
    )
    max_edits: int = Field(
        default=0,
        ge=0,
        le=2,
        title="Edits allowed in grounding",
        description="Up to two letters may differ from the source text, for OCR noise. Digits never may.",
    )
    ignore_punctuation: bool = Field(default=False, title="Ignore punctuation in text")
    ignore_extra: bool = Field(default=False, title="Do not count fields that the reference lacks")
    ordered_lists: bool = Field(default=False, title="Pair the entries of lists by position, not by best fit")
    fields: dict[str, FieldSettings] = Field(
        default={},
        max_length=500,
        title="Fields",
        description="By name, as in `lines[].price: {type: quantity}`. Each can set type, tolerance, pattern, "
        "min_length, max_length, required, grounding and ignore.",
    )

    @field_validator("fields", mode="before")
    @classmethod
    def _not_a_file(cls, fields: Any) -> Any:
        if is_settings_file(fields):
            raise ValueError("give only the rules here: leave out the line `fields:` and the other settings")
        return fields

    def stated(self) -> dict[str, Any]:
        """What differs from the defaults."""
        return self.model_dump(exclude_defaults=True)

    @property
    def knows_decimal_mark(self) -> bool:
        """Whether someone chose it, so that no amount is ambiguous."""
        return "decimal_mark" in self.model_fields_set

    @cached_property
    def named(self) -> dict[str, FieldSettings]:
        """The fields' settings by names without list marks, so that `lines.price` means `lines[].price`."""
        return {name.replace("[]", ""): field for name, field in self.fields.items()}

    def of(self, name: str) -> FieldSettings:
        return self.named.get(name.replace("[]", ""), PLAIN_FIELD) if self.fields else PLAIN_FIELD


def is_settings_file(data: Any) -> bool:
    """Whether this is a whole file of settings, and not rules for fields that happen to have the settings' names."""
    if not isinstance(data, dict) or not set(data) <= set(CheckSettings.model_fields):
        return False
    rules = data.get("fields")
    nested = isinstance(rules, dict) and any(isinstance(rule, dict) for rule in rules.values())
    return nested or any(not isinstance(value, dict | FieldSettings) for value in data.values())
