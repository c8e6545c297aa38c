"""A whole kind of judge in one module: an output is right where it is short."""

from pydantic import Field

from judging.judge_spec import JudgeSpec
from judging.outcomes import Answer
from judging.providers.base.form_hints import FormHints
from judging.providers.base.provider import Provider


class BrevitySpec(JudgeSpec):
    longest: int = Field(default=100, ge=0, title="Most words")
    # The names of other providers' settings, which mean something else here.
    model: str = "spaces"
    first: str = Field(default="", title="Word to skip")


class Brevity(Provider):
    title = "Brevity"
    summary = "Counts the words."
    badge = "Counts words"
    Spec = BrevitySpec

    def form_hints(self):
        return FormHints(groups={"Counting": ["model", "first"]}, suggestions={"first": ["Answer:"]})

    def reads(self, version):
        return {"output"}

    def judge(self, version, item, caller):
        spec = self.spec(version)
        words = len(item.output.removeprefix(spec.first).split())
        return [
            Answer(criterion.definition, int(words <= spec.longest), "Counted.", raw_score=words)
            for criterion in version.rubric_version.criteria
        ]


PROVIDER = Brevity()
