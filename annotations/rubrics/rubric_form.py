"""A rubric as the editor's form holds it: a draft, which may be unfinished or wrong."""

from dataclasses import dataclass, field
from typing import Any, Self

from django.db.models import Max
from django.http import QueryDict

from annotations.core.errors import BadInput, naming
from annotations.core.specs import validate
from annotations.models import Definition, RubricVersion, Scale
from annotations.models.rubrics import FIXED_LEVELS
from annotations.rubrics.rubric_spec import MAX_CRITERIA, MAX_LEVELS, CriterionSpec, RubricSpec

_FIXED_ROWS = FIXED_LEVELS | {Scale.BINARY: ["yes", "no"]}


@dataclass
class DraftCriterion:
    key: str = ""
    question: str = ""
    scale: str = Scale.BINARY
    levels: list[tuple[str, str]] = field(default_factory=lambda: [("yes", ""), ("no", "")])
    pass_at: str = ""
    use_reference: bool = True
    definition: str = "1"
    redefine: bool = False

    @property
    def has_fixed_levels(self) -> bool:
        return self.scale in _FIXED_ROWS

    def fit_levels(self) -> None:
        """Give a criterion whose scale was just changed the rows that suit it."""
        values = sorted(value for value, _ in self.levels)
        if self.has_fixed_levels:
            texts = dict(self.levels)
            self.levels = [(value, texts.get(value, "")) for value in _FIXED_ROWS[self.scale]]
        elif values in map(sorted, _FIXED_ROWS.values()) and not any(text for _, text in self.levels):
            self.levels = [(value, "") for value in ("12345" if self.scale == Scale.ORDINAL else ["", "", ""])]

    def spec(self, rubric: str) -> CriterionSpec:
        levels = [(value, text) for value, text in self.levels if value or text]
        if any(not value for value, _ in levels):
            raise BadInput("a level has a description but no value.")
        if len(dict(levels)) < len(levels):
            raise BadInput("a level is given twice.")
        if not self.key or not self.question:
            raise BadInput("give it a key and a question, or remove it.")
        data: dict[str, Any] = {name: getattr(self, name) for name in ("key", "question", "scale", "use_reference")}
        data |= {"levels": dict(levels), "definition": self.definition}
        data["pass_at"] = self.pass_at if self.pass_at and self.scale == Scale.ORDINAL else None
        spec = validate(data, CriterionSpec)
        if self.redefine:
            used = Definition.objects.filter(rubric__key=rubric, key=spec.key).aggregate(Max("number", default=0))
            spec.definition = max(used.values()) + 1
        return spec


@dataclass
class Draft:
    key: str = ""
    note: str = ""
    criteria: list[DraftCriterion] = field(default_factory=lambda: [DraftCriterion()])

    @classmethod
    def of(cls, spec: RubricSpec, base: RubricVersion | None) -> Self:
        numbers = {criterion.key: criterion.definition.number for criterion in base.criteria} if base else {}
        criteria = []
        for one in spec.criteria:
            draft = DraftCriterion(one.key, one.question, one.scale, list(one.levels.items()), one.pass_at or "")
            draft.use_reference = one.use_reference
            draft.redefine = one.definition > numbers.get(one.key, one.definition)
            draft.definition = str(numbers[one.key] if draft.redefine else one.definition)
            if draft.has_fixed_levels:
                draft.fit_levels()
            criteria.append(draft)
        return cls(spec.key, spec.note, criteria)

    @classmethod
    def posted(cls, data: QueryDict) -> Self:
        def texts(name: str) -> list[str]:
            return [text.replace("\r\n", "\n").strip() for text in data.getlist(name)] or [""]

        criteria = [
            DraftCriterion(
                **{name: texts(f"{n}-{name}")[0] for name in ("key", "question", "scale", "pass_at", "definition")},
                levels=list(zip(texts(f"{n}-value"), texts(f"{n}-description"), strict=False)),
                use_reference=f"{n}-use_reference" in data,
                redefine=data.get(f"{n}-change") == "redefine",
            )
            for n in range(MAX_CRITERIA)
            if f"{n}-key" in data
        ]
        return cls(texts("key")[0], texts("note")[0], criteria)

    def apply(self, action: str) -> None:
        """Act on a button: `add`, or `remove:N`, `raise:N`, `scale:N` or `level:N` for the Nth criterion."""
        verb, _, number = action.partition(":")
        if verb == "add" and len(self.criteria) < MAX_CRITERIA:
            self.criteria.append(DraftCriterion())
        for n, criterion in enumerate(self.criteria):
            if str(n) != number:
                continue
            if verb == "remove":
                del self.criteria[n]
            elif verb == "raise" and n:
                self.criteria.insert(n - 1, self.criteria.pop(n))
            elif verb == "scale":
                criterion.fit_levels()
            elif verb == "level" and len(criterion.levels) < MAX_LEVELS:
                criterion.levels.append(("", ""))
            break

    def spec(self) -> RubricSpec:
        criteria = []
        for number, criterion in enumerate(self.criteria, 1):
            with naming(f"Criterion {number}"):
                criteria.append(criterion.spec(self.key))
        return validate({"key": self.key, "note": self.note, "criteria": criteria}, RubricSpec)
