"""What a provider is: a way from an item to an answer for each criterion."""

from typing import Any

from django.db.models import QuerySet

from annotations.models import Actor, Item, RubricVersion
from judging import providers
from judging.calls.caller import Caller
from judging.judge_spec import JudgeSpec
from judging.models import JudgeVersion
from judging.outcomes import Answer
from judging.providers.base.form_hints import FormHints


class Provider:
    """A kind of judge gives `title`, `Spec`, `judge` and `reads`. Callers ask it what it can do, never which it is."""

    title: str
    summary = ""  # one sentence, for someone who is choosing a provider
    badge = ""  # shown beside a version's name, where a reader would otherwise take it for one model
    Spec: type[JudgeSpec]
    has_prompt = False  # whether it has one to show, vary and rehearse, by the methods of `ModelProvider`
    has_members = False  # whether it is made of other versions, and so cannot be a member itself
    reuses_members = False  # whether it takes their stored verdicts, and so costs what they cost
    has_form = True  # whether the editor offers it
    has_request = False  # whether it sends each item to a team's own judge, by the methods of `Custom`
    unpriced = "The model is in no price table. CALIBRANT_PRICES names a file that can add it."  # and what mends that
    has_bedrock_ids = False  # whether a version's model is named as Amazon Bedrock names it

    def form_hints(self) -> FormHints:
        return FormHints()

    def spec(self, version: JudgeVersion) -> Any:
        """The version's settings, as an instance of `Spec`."""
        named = {"key": version.judge.key, "rubric": str(version.rubric_version), "provider": version.provider}
        model = {"model": version.model} if "model" in self.Spec.model_fields else {}
        return self.Spec.model_validate(version.settings | named | model | {"note": version.note})

    def resolve(self, actor: Actor, spec: Any, rubric: RubricVersion) -> None:
        """Before a version is stored: raise `BadInput` for what does not fit the rubric, and pin what could drift."""

    def judge(self, version: JudgeVersion, item: Item, caller: Caller) -> list[Answer]:
        """An answer or a named failure for each criterion, in the rubric's order."""
        raise NotImplementedError

    def reads(self, version: JudgeVersion) -> set[str]:
        """The fields of an item that can affect the verdict."""
        raise NotImplementedError

    def members(self, version: JudgeVersion) -> list[JudgeVersion]:
        """The other versions that this one is made of."""
        return []

    def asked(self, version: JudgeVersion) -> list[JudgeVersion]:
        """The members that can be run."""
        return [member for member in self.members(version) if not member.is_recorded]

    def awaited(self, version: JudgeVersion) -> list[JudgeVersion]:
        """The versions that it does not ask, but whose verdicts an item may need before it is `answerable`."""
        return []

    def answerable(self, version: JudgeVersion, items: QuerySet[Item], trial: str) -> QuerySet[Item]:
        """Those of the items that it can be given now. Raise `BadInput` for a trial that it cannot have."""
        return items

    def endpoints(self, version: JudgeVersion) -> list[str]:
        """The names under which its requests share their limits, first the one that most items go to."""
        named = (name for member in self.asked(version) for name in providers.of(member).endpoints(member))
        return list(dict.fromkeys(named))

    def can_batch(self, version: JudgeVersion) -> bool:
        """Whether its requests can wait in a message batch."""
        return False

    def first_asked(self, version: JudgeVersion, item: Item) -> JudgeVersion:
        """The version itself, or the member that the item goes to first."""
        return version

    def facts(self, version: JudgeVersion) -> dict[str, str]:
        """What its page says beside the settings."""
        return {}

    def check_ready(self, version: JudgeVersion) -> None:
        """Raise `ProviderFault` where this server is not set up to run the version."""
        for member in self.asked(version):
            providers.of(member).check_ready(member)

    def estimate(self, version: JudgeVersion, item: Item) -> float | None:
        """US dollars to judge the item, or None where that is unpriced."""
        return 0.0
