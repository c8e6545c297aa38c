import re
from typing import Literal

from pydantic import Field

from judging.extraction import CheckSettings

Measure = Literal["overall", "accuracy", "faithfulness", "completeness", "form"]

_KEYWORDS: dict[Measure, str] = {
    "faithfulness": "faithful|ground|hallucinat|supported",
    "completeness": "complete|coverage|recall",
    "form": "instruction|format|schema",
    "accuracy": "accura|correctness|precis",
}


class RuleSettings(CheckSettings):
    """The settings of the extraction checks, and how their findings become a verdict."""

    method: Literal["values", "overlap"] = Field(
        default="values",
        title="Method",
        description="Check each value, or only count the words shared with the reference.",
    )
    min_similarity: float = Field(
        default=0.6,
        gt=0,
        le=1,
        title="Token overlap that passes",
        description="For free text, and for the overlap method.",
    )
    use_source_text: bool = Field(default=True, title="Look for values in the source text")
    measures: dict[str, Measure] = Field(
        default={},
        title="Measures",
        description="By criterion: overall, accuracy, faithfulness, completeness or form. Unset, its key decides.",
    )

    def measure(self, key: str) -> Measure:
        """The stated measure, or else the one that the criterion's key suggests."""
        suggested = (measure for measure, words in _KEYWORDS.items() if re.search(words, key, re.IGNORECASE))
        return self.measures.get(key) or next(suggested, "overall")
