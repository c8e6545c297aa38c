"""A judge made of other judge versions, calibrated and promoted as one."""

import json
from dataclasses import replace
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from annotations.core.errors import BadInput, NotFound, naming
from annotations.core.specs import Spec
from annotations.models import Actor, Item, RubricVersion
from judging import providers
from judging.calls.caller import Caller
from judging.judge_spec import JudgeSpec, Name
from judging.models import JudgeVersion
from judging.outcomes import Answer
from judging.providers.base.form_hints import FormHints
from judging.providers.base.provider import Provider


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _as_lists(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {key: list(map(_as_text, value if isinstance(value, list) else [value])) for key, value in given.items()}


class Route(Spec):
    """Sends the items that meet all its conditions to another member than `first`."""

    judge: Name = Field(title="Member")
    text_only: bool = Field(default=False, title="Items with no image")
    metadata: dict[Name, list[str]] = Field(
        default={}, title="Items with this metadata", description="Such as difficulty: [easy, medium]"
    )

    _one_or_many = field_validator("metadata", mode="before")(_as_lists)

    @model_validator(mode="after")
    def _has_condition(self) -> Self:
        if not self.text_only and not self.metadata:
            raise ValueError("a route needs text_only or metadata")
        return self

    def takes(self, item: Item) -> bool:
        return not (self.text_only and item.all_images) and all(
            name in item.metadata and _as_text(item.metadata[name]) in values for name, values in self.metadata.items()
        )


class RoutedSpec(JudgeSpec):
    first: Name = Field(title="First member", description="It answers every item that no route takes.")
    then: Name | None = Field(default=None, title="Second look", description="It is asked whenever the first fails.")
    escalate_on: dict[Name, list[str]] = Field(default={}, title="Values that get a second look")
    routes: list[Route] = Field(
        default=[],
        max_length=20,
        title="Routes",
        description="The first that fits an item chooses who answers it first.",
    )

    _one_or_many = field_validator("escalate_on", mode="before")(_as_lists)

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if not self.then and (self.escalate_on or not self.routes):
            raise ValueError("then: name the member that takes the second look")
        return self

    def starts_with(self, item: Item) -> str:
        return next((route.judge for route in self.routes if route.takes(item)), self.first)

    def escalates(self, answer: Answer) -> bool:
        return answer.level is None or answer.definition.levels[answer.level] in self.escalate_on.get(
            answer.definition.key, []
        )


class Routed(Provider):
    title = "Routed"
    summary = "Made of other judges: a cheap one answers first, and a strong one where it matters."
    badge = "Routed"
    Spec = RoutedSpec
    has_members = True

    def form_hints(self) -> FormHints:
        return FormHints(
            members=["first", "then", "judge"],
            values_by_criterion={"escalate_on": lambda criterion: f"Take a second look where {criterion.key} is"},
        )

    def resolve(self, actor: Actor, spec: RoutedSpec, rubric: RubricVersion) -> None:
        spec.first = _pinned(spec.first, rubric)
        spec.then = spec.then and _pinned(spec.then, rubric)
        for route in spec.routes:
            route.judge = _pinned(route.judge, rubric)
        if spec.first == spec.then and not spec.routes:
            raise BadInput("first and then are the same version, so nothing would be routed.")
        with naming("escalate_on"):
            chosen = {rubric.criterion(key).definition: values for key, values in spec.escalate_on.items() if values}
            spec.escalate_on = {
                definition.key: [definition.levels[at] for at in sorted(set(map(definition.level, values)))]
                for definition, values in chosen.items()
            }

    def members(self, version: JudgeVersion) -> list[JudgeVersion]:
        spec = self.spec(version)
        names = [spec.first, *(route.judge for route in spec.routes), spec.then]
        return [JudgeVersion.objects.named(name) for name in dict.fromkeys(names) if name]

    def first_asked(self, version: JudgeVersion, item: Item) -> JudgeVersion:
        return JudgeVersion.objects.named(self.spec(version).starts_with(item))

    def judge(self, version: JudgeVersion, item: Item, caller: Caller) -> list[Answer]:
        """An escalated item is judged afresh on every criterion, just as that member would judge it alone."""
        spec = self.spec(version)
        first = spec.starts_with(item)
        answers = _ask(first, item, caller)
        if spec.then not in (None, first) and any(map(spec.escalates, answers)):
            return _ask(spec.then, item, caller)
        return answers

    def reads(self, version: JudgeVersion) -> set[str]:
        routing = {"images", "metadata"} if self.spec(version).routes else set()
        return routing.union(*(providers.of(member).reads(member) for member in self.members(version)))

    def estimate(self, version: JudgeVersion, item: Item) -> float | None:
        """As if every item that could be escalated were."""
        spec = self.spec(version)
        members = [JudgeVersion.objects.named(name) for name in {spec.starts_with(item), spec.then} if name]
        costs = [providers.of(member).estimate(member, item) for member in members]
        return None if None in costs else sum(filter(None, costs))


def _pinned(name: str, rubric: RubricVersion) -> str:
    try:
        member = JudgeVersion.objects.named(name)
    except NotFound as error:
        raise BadInput(f"{error.message} A recorded judge cannot be a member.") from error
    if (provider := providers.of(member)).has_members:
        raise BadInput(f"{member} is {provider.title.lower()} itself, so it cannot be a member.")
    if member.rubric_version != rubric:
        raise BadInput(f"{member} judges under {member.rubric_version}, and every member must use {rubric}.")
    return str(member)


def _ask(name: str, item: Item, caller: Caller) -> list[Answer]:
    caller.member = member = JudgeVersion.objects.named(name)
    return [replace(answer, member=member) for answer in providers.of(member).judge(member, item, caller)]


PROVIDER = Routed()
