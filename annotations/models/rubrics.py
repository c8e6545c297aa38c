import re
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any

from django.db import models

from annotations.core.errors import BadInput
from annotations.core.prepared import prepared
from annotations.models.people import User


class Scale(models.TextChoices):
    BINARY = "binary"
    ORDINAL = "ordinal"
    NOMINAL = "nominal"
    PREFERENCE = "preference"  # between a pair's two sides


BINARY_LEVELS = ["no", "yes"]
PREFERENCE_LEVELS = ["a", "tie", "b"]
FIXED_LEVELS: dict[str, list[str]] = {Scale.BINARY: BINARY_LEVELS, Scale.PREFERENCE: PREFERENCE_LEVELS}
_SPELLINGS: dict[str, dict[str, int]] = {
    Scale.BINARY: {
        **dict.fromkeys(["no", "n", "false", "fail", "failed", "0", "0.0"], 0),
        **dict.fromkeys(["yes", "y", "true", "pass", "passed", "1", "1.0"], 1),
    },
    Scale.PREFERENCE: {
        **{
            f"{noun}{gap}{side}": PREFERENCE_LEVELS.index(side)
            for noun in ("output", "model", "response", "answer", "image")
            for gap in " _"
            for side in "ab"
        },
        **dict.fromkeys(["draw", "equal", "same", "tie (bothbad)"], 1),
    },
}


def other_side(level: int | None) -> int | None:
    """The same preference with the sides swapped."""
    return None if level is None else len(PREFERENCE_LEVELS) - 1 - level


class Rubric(models.Model):
    key = models.CharField(max_length=100, unique=True)

    def __str__(self) -> str:
        return self.key


class RubricVersion(models.Model):
    rubric = models.ForeignKey(Rubric, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    note = models.TextField(blank=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["rubric", "number"], name="one_rubric_version")]

    def __str__(self) -> str:
        return f"{self.rubric.key}@{self.number}"

    @cached_property
    def criteria(self) -> list["Criterion"]:
        found = _criteria(self.pk)
        for criterion in found:
            criterion.version = self
        return found

    @property
    def compares_pairs(self) -> bool:
        return any(criterion.scale == Scale.PREFERENCE for criterion in self.criteria)

    def criterion(self, key: str) -> "Criterion":
        for criterion in self.criteria:
            if criterion.key.casefold() == key.strip().casefold():
                return criterion
        known = ", ".join(criterion.key for criterion in self.criteria)
        raise BadInput(f"{self} has no criterion {key[:100]!r}; it has {known}.")


class Definition(models.Model):
    """What a criterion means, and its scale. Labels, gold and verdicts attach here, so they outlive a rewording.

    They store a *level*: the position of a value in `levels`.
    """

    rubric = models.ForeignKey(Rubric, models.PROTECT, related_name="definitions")
    key = models.CharField(max_length=100)
    number = models.PositiveIntegerField(help_text="The `definition` that the rubric declares.")
    scale = models.CharField(max_length=10, choices=Scale)
    levels = models.JSONField(help_text="The values as text, in order.")
    created_at = models.DateTimeField(auto_now_add=True)

    @cached_property
    def values(self) -> list[int] | list[str]:
        """The levels as JSON carries them: whole numbers where all of them are, and otherwise text as typed."""
        if all(re.fullmatch(r"0|-?[1-9][0-9]{0,8}", level) for level in self.levels):
            return [int(level) for level in self.levels]
        return self.levels

    @property
    def is_ordered(self) -> bool:
        """Whether a later level is a better one."""
        return self.scale in (Scale.BINARY, Scale.ORDINAL)

    def value(self, level: int | None) -> int | str | None:
        return None if level is None else self.values[level]

    def level(self, value: Any) -> int:
        """The position of a value as people write it: in any letter case, `4.0` for 4, `true` or `Pass` for yes."""
        text = str(value).strip()
        if text in self.levels:
            return self.levels.index(text)
        if (spelled := _SPELLINGS.get(self.scale, {}).get(text.casefold())) is not None:
            return spelled
        matches = [at for at, level in enumerate(self.levels) if _comparable(level) == _comparable(text)]
        if len(matches) != 1:
            raise BadInput(f"{text[:100]!r} is not a value of {self.key}; use one of {', '.join(self.levels)}.")
        return matches[0]


def _comparable(text: str) -> Decimal | str:
    try:
        return Decimal(text) if re.fullmatch(r"[+-]?\d+(\.\d*)?([eE][+-]?\d\d?)?", text) else text.casefold()
    except InvalidOperation:
        return text


class Criterion(models.Model):
    """One version's wording of a definition."""

    version = models.ForeignKey(RubricVersion, models.PROTECT)
    definition = models.ForeignKey(Definition, models.PROTECT, related_name="criteria")
    position = models.PositiveSmallIntegerField()
    question = models.TextField()
    descriptions = models.JSONField(help_text="One text for each level, possibly empty.")
    pass_level = models.PositiveSmallIntegerField(null=True, help_text="The lowest level that passes.")
    use_reference = models.BooleanField(default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "definition"], name="one_wording_per_version")]

    @property
    def key(self) -> str:
        return self.definition.key

    @property
    def scale(self) -> str:
        return self.definition.scale

    @property
    def is_ordered(self) -> bool:
        return self.definition.is_ordered

    @property
    def options(self) -> list[tuple[int | str, str]]:
        """Each value with its description, in scale order."""
        return list(zip(self.definition.values, self.descriptions, strict=True))


@prepared
def _criteria(version: int) -> models.QuerySet:
    return Criterion.objects.filter(version=version).select_related("definition").order_by("position")
