"""The numbers that the gate holds a judge to."""

from pydantic import BaseModel, Field

ATTEMPTS = 3


class Thresholds(BaseModel):
    min_kappa: float = Field(
        default=0.7, gt=0, le=1, title="Kappa", description="The least agreement with gold, beyond chance."
    )
    min_bound: float = Field(
        default=0.6, ge=0, lt=1, title="Lower bound of kappa", description="0.70 is strict: few good judges pass it."
    )
    risk: float = Field(
        default=0.05,
        ge=0.01,
        le=0.5,
        title="Risk",
        description="The chance that a sealed split passes a judge no better than the bound, over all its attempts.",
    )
    min_items: int = Field(default=100, ge=2, le=1_000_000, title="Sealed items", description="Fully labelled.")
    min_images: int = Field(
        default=50,
        ge=2,
        le=1_000_000,
        title="Sealed groups",
        description="Items that share an input, such as an image or a prompt, count as one.",
    )
    min_minority: int = Field(
        default=10,
        ge=1,
        le=1_000_000,
        title="Items outside the commonest class",
        description="Without them, a judge that always gives one answer looks right.",
    )
    min_spearman: float = Field(default=0.7, ge=0, le=1, title="Spearman", description="On ordinal scales.")
    max_offset: float = Field(
        default=0.125,
        ge=0,
        le=1,
        title="Offset",
        description="How lenient or harsh a judge may be on average, as a share of an ordinal scale's length.",
    )
    min_same_side: float = Field(
        default=0.5,
        ge=0,
        le=1,
        title="Share on the same side of the pass line",
        description="On each side of an ordinal scale's pass line.",
    )
    items_to_test_line: int = Field(
        default=10,
        ge=1,
        le=1_000_000,
        title="Items that test a side of the line",
        description="A side with fewer gold items is reported as untested.",
    )
    min_true_positive_rate: float | None = Field(
        default=None, ge=0, le=1, title="True-positive rate", description="Optional: good outputs that it must pass."
    )
    min_true_negative_rate: float | None = Field(
        default=None, ge=0, le=1, title="True-negative rate", description="Optional: bad outputs that it must catch."
    )

    @property
    def level(self) -> float:
        """The risk that one attempt may spend."""
        return self.risk / ATTEMPTS
