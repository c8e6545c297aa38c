"""Why a judge falls short of the gate on the development split: each cause with its evidence and its remedy."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from django.urls import reverse

from annotations.core.errors import BadInput, Refused
from annotations.models import Split
from annotations.review import groups, progress
from calibration import policy
from calibration.agreement import humans
from calibration.agreement.report import Row
from calibration.agreement.samples import Sample
from calibration.lab import advice
from calibration.lab.advice import Prompt
from calibration.lab.mistakes import slices
from calibration.lab.queries import link
from calibration.lab.scope import GOLD, Scope
from calibration.lab.variants import fitting
from calibration.metrics import tables
from calibration.metrics.decisions import rules
from calibration.metrics.figure import Figure
from calibration.models import Attempt
from judging import providers
from judging.models import MAIN_TRIAL, JudgeVersion
from judging.outcomes import FAILURES

MANY_FAILURES = 0.05
WORTH_A_FIT = 0.02  # in cross-fitted kappa
GOLDS_EDGE = 0.05  # a judge as good as one person scores about this much more against gold than against a person
STANDS_OUT = 3.0  # standard errors, since the worst of some dozens of groups is tested
MUCH_OF_IT = 0.25  # of the mistakes, for one cause to be named
LUCK = "bound"  # the one rule that more labels can mend

Cause = Literal[
    "not_judged",
    "raw_scores",
    "failures",
    "too_few_labels",
    "people_disagree",
    "offset",
    "position_bias",
    "cluster",
    "scattered",
]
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


@dataclass(frozen=True)
class Finding:
    cause: Cause
    title: str
    evidence: str
    remedy: Prompt

    def as_json(self) -> dict[str, Any]:
        remedy = self.remedy
        found = {"cause": self.cause, "title": self.title, "evidence": self.evidence}
        return found | {"remedy": f"{remedy.title}. {remedy.detail}", "action": remedy.action, "url": remedy.url}


class Findings:
    """Of one version on one criterion. It stores nothing, and reads no sealed item."""

    def __init__(self, scope: Scope, row: Row) -> None:
        self.scope, self.row, self.dataset = scope, row, scope.dataset
        self.version, self.sample, self.key = row.version, row.sample, row.criterion.key
        self.policy = policy.in_force(scope.dataset)

    def _on_the_line(self, sample: Sample) -> bool:
        """Whether it meets every rule but the bound."""
        found = rules.checks(sample.table.astype(float), sample.answers.astype(float), sample, self.policy, lambda: 1)
        return all(check.passed for check in found)

    @property
    def can_tell(self) -> bool:
        return len(self.sample) >= groups.THIN and self.sample.minority > 0

    @cached_property
    def broken(self) -> dict[str, rules.Rule]:
        """The gate's rules that its development figures do not meet."""
        found = rules.quality(self.sample, self.policy) if self.can_tell else ()
        return {rule.rule: rule for rule in found if not rule.passed}

    @property
    def reaches(self) -> bool:
        """Whether its figures are on the gate's lines, luck aside."""
        return self.can_tell and self._on_the_line(self.sample)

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

    @cached_property
    def all(self) -> list[Finding]:
        return list(self._find())

    def _find(self) -> Iterator[Finding]:
        """What hides the judge's worth comes first, then the cheapest remedy. Each is worked out only when wanted."""
        if not len(self.sample):
            yield self._raw_scores() if self.sample.raw_only else self._not_judged()
            return
        if failures := self._failures():
            yield failures
        if not self.can_tell:
            yield self._too_few()
        elif not self.is_sound and not self.sample.all_failed:
            yield from self._in_its_answers()

    def _in_its_answers(self) -> Iterator[Finding]:
        offset, people = self._offset(), self._people()
        yield from filter(None, [offset, people] if self._fit_is_enough else [people, offset])
        answers = self.sample.where(self.sample.answered)
        if self.was_turned_down or not self._on_the_line(answers):
            if bias := self._position_bias(answers):
                yield bias
            if cluster := self._cluster(answers):
                yield cluster
            elif not (people or bias or self._fit_is_enough):
                yield self._scattered(answers)
        close = (self.row.figures.kappa.high or 0) >= self.policy.min_kappa and not self._fit_is_enough
        if LUCK in self.broken and close and (self.reaches or len(self.sample) < self.policy.min_items):
            yield self._too_few()

    def _link(self, route: str, **query: object) -> str:
        return link(route, self.dataset, judge=self.version, criterion=self.key, **query)

    def _not_judged(self) -> Finding:
        evidence = f"No development item has both gold and a verdict from {self.version}."
        if self.version.is_recorded:
            why = "It ran elsewhere, so its verdicts come from a file."
            remedy = Prompt("Import its verdicts", why, "Import verdicts", link("files", self.dataset))
        else:
            runs = link("runs", self.dataset, judge=self.version)
            remedy = Prompt("Run it first", "You see the cost before it starts.", "Run it", runs)
        return Finding("not_judged", "It has judged no labelled item", evidence, remedy)

    def _raw_scores(self) -> Finding:
        evidence = (
            f"The raw scores of {self.version} on {self.sample.raw_only:,} labelled items cannot be set against gold."
        )
        return Finding("raw_scores", "It scores on a scale of its own", evidence, self._fit_it())

    def _fit_it(self) -> Prompt:
        detail = "Cut points turn its scores into the values that the people would give. That takes no new call."
        return Prompt("Fit it to the people", detail, "Fit it", self._link("lab-fit"))

    def _failures(self) -> Finding | None:
        """Where they are many, or are all that keeps it from the line."""
        sample = self.sample
        if not sample.failures:
            return None
        answers, many = sample.where(sample.answered), sample.failures > MANY_FAILURES * len(sample)
        if not many and (self.reaches or not self.can_tell or not self._on_the_line(answers)):
            return None
        evidence = f"It gave no value on {sample.failures:,} of {len(sample):,} items, and each counts as wrong."
        if len(answers) >= groups.THIN and answers.minority:
            evidence += f" Where it answers, its kappa is {tables.kappa(answers.table, answers.weights):z.3f}."
        failure, count = self._commonest_failure()
        why = FAILURES.get(failure, "No value was recorded.")
        detail = f"The cause of {'all' if count == sample.failures else f'{count:,}'} of them: {_lowered(why)}"
        read = self._link("lab-disagreements", show="failures")
        if providers.with_prompt(self.version.provider):
            editor = reverse("judge-new", query={"dataset": self.dataset.name, "from": self.version.pk})
            remedy = Prompt("Mend its failures first", detail, "Mend the setting", editor, (("read them", read),))
        else:
            remedy = Prompt("Mend its failures first", detail, "Read the failures", read)
        return Finding("failures", "It fails to answer", evidence, remedy)

    def _commonest_failure(self) -> tuple[str, int]:
        failed = set(self.sample.items[~self.sample.answered].tolist())
        verdicts = self.version.verdicts.filter(
            trial=MAIN_TRIAL, definition=self.row.criterion.definition_id, item__pk__range=self.scope.pool.span
        )
        named = verdicts.exclude(failure="").order_by("item").values_list("item", "failure")
        causes = Counter(failure for item, failure in named if item in failed)
        return next(iter(causes.most_common(1)), ("", len(failed)))

    def _too_few(self) -> Finding:
        items, kappa = len(self.sample), self.row.figures.kappa
        if items < groups.THIN:
            evidence = f"{self.version} is measured on {items}, and it takes {groups.THIN} to tell much."
        elif not self.sample.minority:
            evidence = f"Gold has one value on {self.key} so far, so no judge can be told apart."
        else:
            evidence = (
                f"On {items:,} items its kappa could be anywhere from {kappa.low:z.2f} to {kappa.high:z.2f}, "
                "so its chance at the gate is hard to foresee."
            )
        remedy = advice.more_labels(self.dataset, "Four times the items make the doubt half as wide.")
        if self.row.counts["unjudged"]:
            why = f"{self.row.counts['unjudged']:,} more have gold already, and lack its verdict."
            remedy = self._not_judged().remedy
            remedy = replace(remedy, title="Have it judge the other labelled items", detail=why)
        elif not progress.progress(self.dataset).splits[Split.Kind.DEVELOPMENT].labels_left:
            remedy = replace(remedy, action="Import more items", url=link("files", self.dataset), other_ways=())
        return Finding("too_few_labels", "There are too few labels to tell", evidence, remedy)

    def _people(self) -> Finding | None:
        between = humans.agreement(self.scope.pool, self.row.criterion).kappa_between
        if between.value is None or between.n < groups.THIN or between.value + GOLDS_EDGE >= self.policy.min_kappa:
            return None
        evidence = (
            f"One person against another has a kappa of {_with_doubt(between)}, on {between.n:,} items. "
            "A judge that is as good as they are would fall short too."
        )
        if (own := self.row.kappa_vs_people.value) is not None:
            evidence += f" This one has {own:z.3f} against one person."
        detail = "Read where they split, and make the question clear enough for two people to answer alike."
        remedy = Prompt("Mend the rubric", detail, "See where people split", link("pilot", self.dataset))
        return Finding("people_disagree", "The people disagree among themselves", evidence, remedy)

    @cached_property
    def _fit(self) -> fitting.CriterionFit | None:
        """What cut points would make of it, where that is worth a version."""
        try:
            panel = fitting.Preview(self.scope, fitting.Choice(judges=[str(self.version)])).chosen
        except (BadInput, Refused):
            return None
        fit = next(one for one in panel.criteria if one.criterion.key == self.key)
        mends = not self.reaches and fit.gain > 0 and self._on_the_line(fit.after)
        return fit if panel.gains and (fit.gain >= WORTH_A_FIT or mends) else None

    @cached_property
    def _fit_is_enough(self) -> bool:
        return self._fit is not None and self._on_the_line(self._fit.after)

    def _offset(self) -> Finding | None:
        if self._fit is None:
            return None
        offset, answers = self.row.figures.offset, self.sample.answers
        fault, facts = "draws its lines in other places than the people", []
        if offset.value and (offset.low or 0) * (offset.high or 0) > 0:
            fault = f"scores too {'high' if offset.value > 0 else 'low'}"
            if self.sample.ordinal:
                side = "above" if offset.value > 0 else "below"
                facts.append(f"It scores {abs(offset.value):.1f} steps {side} the people on average.")
        ranks = self.sample.ordinal and (spearman := tables.spearman(answers)) >= self.policy.min_spearman
        if ranks:
            facts.insert(0, f"It puts outputs in much the same order as the people (Spearman {spearman:.2f}).")
        enough = "which reaches the gate's line" if self._fit_is_enough else "which is not yet enough"
        facts.append(f"Fitted, its kappa is {_with_doubt(self._fit.kappa)} on items that the fit never saw, {enough}.")
        return Finding("offset", f"It {'ranks well, but ' * bool(ranks)}{fault}", " ".join(facts), self._fit_it())

    def _position_bias(self, answers: Sample) -> Finding | None:
        """A judge that merely wavers changes its mind both ways alike, so only the excess of one way counts."""
        if not (choices := self.row.choices):
            return None
        lean, wrong = choices.lean_of_mistakes, int((answers.gold != answers.judge).sum())
        if not lean.way or abs(lean.toward - lean.away) < MUCH_OF_IT * wrong:
            return None
        favoured, other = ("first", "second")[:: lean.way]
        evidence = (
            f"Of its {wrong:,} mistakes, {max(lean.toward, lean.away):,} lean to the side shown {favoured}, "
            f"and {min(lean.toward, lean.away):,} to the side shown {other}."
        )
        if choices.asked == "both":
            evidence += " Where its two choices differ, the verdict is a tie."
            remedy = advice.better(self.scope, self.row, self._link("lab-disagreements"))
        else:
            detail = "Run it with the sides swapped where it lives, and import those verdicts with shown_first."
            remedy = Prompt("Ask it in both orders", detail, "Import verdicts", link("files", self.dataset))
        return Finding(
            "position_bias", f"It has a position bias: it favours the side shown {favoured}", evidence, remedy
        )

    def _cluster(self, answers: Sample) -> Finding | None:
        """Any judge errs more where people do, and next to the pass line: neither is news.

        An offset shows wherever outputs lie next to that line, so only what a fit would leave is tested.
        """
        if self._fit:
            answers = self._fit.after.where(self._fit.after.answered)
        wrong = slices.wrong_side(answers)
        for group in slices.Diagnosis(self.scope, self.row).weak_groups:
            inside = np.isin(answers.items, group.sample.items)
            expected = group.field == groups.DIFFICULTY or (group.field == GOLD and answers.ordinal)
            if expected or not _stands_out(wrong, inside, answers):
                continue
            evidence = (
                f"{'Even fitted, where' if self._fit else 'Where'} {group.field} is {group.name[:60]}, it is wrong on "
                f"{wrong[inside].sum():,} of {inside.sum():,} items ({wrong[inside].mean():.0%}), "
                f"against {wrong[~inside].mean():.0%} of the rest."
            )
            there = self._link("lab-disagreements", field=group.field, group=group.name, show=group.show)
            return Finding("cluster", "Its mistakes cluster", evidence, advice.better(self.scope, self.row, there))
        return None

    def _scattered(self, answers: Sample) -> Finding:
        evidence = (
            f"It gives another value than gold on {(answers.gold != answers.judge).sum():,} of the {len(answers):,} "
            "items that it answers, and no group of items stands out."
        )
        remedy = advice.better(self.scope, self.row, self._link("lab-disagreements"))
        return Finding("scattered", "Its mistakes are spread out", evidence, remedy)

    @cached_property
    def onward(self) -> Prompt | None:
        """The step for a judge that reaches the line here: another gated criterion, or else the gate."""
        if not self.reaches or self.was_turned_down:
            return None
        if weak := next((other.key for other in gated(self.scope, self.version) if not other.reaches), None):
            detail = f"{self.version} reaches the gate's line on {self.key}, but not yet on {weak}."
            there = link("lab-improve", self.dataset, judge=self.version, criterion=weak)
            return Prompt(f"Work on {weak}", detail, "See what to try there", there)
        return advice.at_the_gate(self.dataset, self.version, self.attempt)

    @cached_property
    def _first(self) -> Finding | None:
        return next(self._find(), None)

    @property
    def goes_onward(self) -> bool:
        """Doubt alone keeps no judge from the gate, which has a forecast of its own."""
        return self.onward is not None and (self._first is None or self._first.cause == "too_few_labels")

    @property
    def next_step(self) -> Prompt | None:
        """The one step, for a page that shows no more."""
        if self.goes_onward or not (first := self._first):
            return self.onward
        remedy = first.remedy
        if not self.can_tell:
            return Prompt(remedy.title, f"{first.evidence} {remedy.detail}", remedy.action, remedy.url)
        detail = f"{self.version} on {self.key}: {_lowered(first.title)}. {remedy.detail}"
        straight = (("go straight to the remedy", remedy.url),)
        return Prompt(remedy.title, detail, "See why, and what to do", self._link("lab-improve"), straight)

    def as_json(self) -> dict[str, Any]:
        return {
            "judge": str(self.version),
            "criterion": self.key,
            "kappa": self.row.figures.kappa.as_json(),
            "reaches": self.reaches,
            "rules_not_met": list(self.broken),
            "summary": self.summary,
            "findings": [finding.as_json() for finding in self.all],
        }


def gated(scope: Scope, version: JudgeVersion) -> Iterator[Findings]:
    keys = policy.in_force(scope.dataset).gated(scope.dataset)
    return (Findings(scope, scope.row(version, one)) for one in version.rubric_version.criteria if one.key in keys)


def weakest(scope: Scope, version: JudgeVersion) -> Findings | None:
    """Of the gated criterion that most needs work. None where its figures show no fault on any."""
    short = [one for one in gated(scope, version) if one.broken or one.sample.raw_only]
    return min(short, key=lambda one: (one.reaches, one.row.figures.kappa.value or 0), default=None)


def _short_of(rule: str, value: float, limit: float) -> str:
    """A figure that would round to its limit is rounded away from it."""
    size, value = max(abs(value), limit + 0.01), min(value, limit - (0.001 if rule in ("kappa", "spearman") else 0.01))
    return _SHORT_OF[rule].format(value=value, size=size, limit=limit)


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:]


def _with_doubt(kappa: Figure) -> str:
    return f"{kappa.value:z.3f} ({kappa.low:z.2f} to {kappa.high:z.2f})"


def _stands_out(wrong: tables.Array, inside: tables.Array, sample: Sample) -> bool:
    """A test of two shares. Items that share a picture count as one, which errs towards no finding."""
    if inside.all() or not inside.any():
        return False
    units = [sample.where(side).images for side in (inside, ~inside)]
    error = math.sqrt(wrong.var() * (1 / units[0] + 1 / units[1]))
    return bool(wrong[inside].mean() - wrong[~inside].mean() > STANDS_OUT * error)
