"""A judge with no model: it compares the output with the reference and the source text."""

from annotations.core.errors import BadInput, naming
from annotations.models import Actor, Item, RubricVersion
from judging.calls.caller import Caller
from judging.judge_spec import JudgeSpec
from judging.models import JudgeVersion
from judging.outcomes import Answer
from judging.providers.base.provider import Provider
from judging.providers.rules import findings, verdicts
from judging.providers.rules.settings import RuleSettings


class RulesSpec(RuleSettings, JudgeSpec):
    pass


class Rules(Provider):
    title = "Rules (no model)"
    summary = "Compares the output with the reference and the source text. It costs nothing, and sees no image."
    badge = "Rules, no model"
    Spec = RulesSpec

    def resolve(self, actor: Actor, spec: RulesSpec, rubric: RubricVersion) -> None:
        """Each criterion's measure is written out, so that the version says what it does."""
        with naming("measures"):
            spec.measures = {rubric.criterion(key).key: measure for key, measure in spec.measures.items()}
        spec.measures = {criterion.key: spec.measure(criterion.key) for criterion in rubric.criteria}
        for criterion in rubric.criteria:
            if not criterion.is_ordered:
                raise BadInput(f"Rules cannot choose among the unordered values of {criterion.key}. Use a model.")

    def judge(self, version: JudgeVersion, item: Item, caller: Caller) -> list[Answer]:
        spec, criteria = self.spec(version), version.rubric_version.criteria
        found = {
            uses: findings.examine(
                item.instruction, item.output, item.reference if uses else "", item.source_text, spec
            )
            for uses in {criterion.use_reference for criterion in criteria}
        }
        answers = []
        for criterion in criteria:
            scale = len(criterion.definition.levels), criterion.pass_level, spec.min_similarity
            level, explanation = verdicts.decide(found[criterion.use_reference], spec.measure(criterion.key), *scale)
            answers.append(
                Answer(criterion.definition, level, explanation, "nothing_to_compare" if level is None else "")
            )
        return answers

    def reads(self, version: JudgeVersion) -> set[str]:
        optional = {
            "reference": any(criterion.use_reference for criterion in version.rubric_version.criteria),
            "source_text": version.settings["use_source_text"],
        }
        return {"instruction", "output"} | {name for name, read in optional.items() if read}


PROVIDER = Rules()
