"""How a judge's development figures stand against the gate's rules."""

from functools import cached_property

from annotations.review.slices import THIN
from calibration import policy
from calibration.agreement.report import Row
from calibration.agreement.samples import Sample
from calibration.lab import advice
from calibration.lab.queries import link
from calibration.lab.scope import Scope
from calibration.metrics.decisions import rules
from calibration.models import Attempt

LUCK = "bound"  # the one rule that more labels can mend
_SHORT_OF = {
    "kappa": "its kappa is {value:z.3f}, and the gate asks for {limit:.2f}",
    "spearman": "its Spearman is {value:z.3f}, and the gate asks for {limit:.2f}",
    "offset": "it is {size:.2f} steps off on average, and the gate allows {limit:.2f}",
    "offset_at_worst": "with its failures it could be {size:.2f} steps off, and the gate allows {limit:.2f}",
    "line_fails": "it catches {value:.0%} of the bad outputs, and the gate asks for {limit:.0%}",
    "line_passes": "it passes {value:.0%} of the good outputs, and the gate asks for {limit:.0%}",
    LUCK: "the lower bound of its kappa is {value:z.2f}, and the gate asks for {limit:.2f}",
}
_SHORT_OF |= {"true_negative_rate": _SHORT_OF["line_fails"], "true_positive_rate": _SHORT_OF["line_passes"]}


class Standing:
    """Of one version on one criterion. It stores nothing, and reads no sealed item."""

    def __init__(self, scope: Scope, row: Row) -> None:
        self.scope, self.row, self.dataset = scope, row, scope.dataset
        self.version, self.sample, self.key = row.version, row.sample, row.criterion.key
        self.policy = policy.in_force(scope.dataset)

    def link(self, route: str, **query: object) -> str:
        return link(route, self.dataset, judge=self.version, criterion=self.key, **query)

    def on_the_line(self, sample: Sample) -> bool:
        """Whether it meets every rule but the bound."""
        found = rules.checks(sample.table.astype(float), sample.answers.astype(float), sample, self.policy, lambda: 1)
        return all(check.passed for check in found)

    @property
    def can_tell(self) -> bool:
        return len(self.sample) >= THIN and self.sample.minority > 0

    @cached_property
    def broken(self) -> dict[str, rules.Rule]:
        """The gate's rules that its development figures do not meet."""
        found = rules.quality(self.sample, self.policy) if self.can_tell else ()
        return {rule.rule: rule for rule in found if not rule.passed}

    @property
    def reaches(self) -> bool:
        """Whether its figures are on the gate's lines, luck aside."""
        return self.can_tell and self.on_the_line(self.sample)

    @cached_property
    def attempt(self) -> Attempt | None:
        return advice.attempt_of(self.dataset, self.version)

    @property
    def was_turned_down(self) -> bool:
        return self.attempt is not None and self.attempt.state == Attempt.State.NOT_PASSED

    @property
    def is_sound(self) -> bool:
        return self.can_tell and not self.broken and not self.was_turned_down

    @property
    def headline(self) -> str:
        if not self.can_tell:
            return f"Why {self.version} cannot be measured yet"
        if self.reaches and not self.was_turned_down:
            return f"{self.version} reaches the gate's line{', but not surely' if self.broken else ''}"
        return f"Why {self.version} falls short"

    @property
    def summary(self) -> str:
        if not self.can_tell:
            return "It gives raw scores, and the gate needs values on the scale." if self.sample.raw_only else ""
        on = f"On {len(self.sample):,} development items"
        if not self.broken:
            unlucky = " Yet it did not pass on the sealed split." if self.was_turned_down else ""
            return f"{on} it meets every rule of the gate, with a kappa of {self.row.figures.kappa.value:.3f}.{unlucky}"
        first, *others = (
            _short_of(name, rule.value, rule.limit)
            for name, rule in self.broken.items()
            if (name != LUCK or self.reaches) and rule.value is not None
        )
        return " ".join([f"{on} {first}.", *(f"{text[0].upper()}{text[1:]}." for text in others[:1])])


def _short_of(rule: str, value: float, limit: float) -> str:
    """A figure that would round to its limit is rounded away from it."""
    size, value = max(abs(value), limit + 0.01), min(value, limit - (0.001 if rule in ("kappa", "spearman") else 0.01))
    return _SHORT_OF[rule].format(value=value, size=size, limit=limit)
