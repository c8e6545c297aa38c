"""One judge or a panel, with cut points that the lab has fitted. This only applies them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from operator import add, or_
from typing import Any

import numpy as np
from django.db.models import Exists, IntegerField, OuterRef, Q, QuerySet
from django.db.models.functions import Cast
from django.db.models.lookups import GreaterThanOrEqual

from annotations import access
from annotations.core.errors import BadInput
from annotations.models import Actor, Criterion, Item, RubricVersion, Split
from judging import providers
from judging.calls.caller import Caller
from judging.models import MAIN_TRIAL, NO_ANSWER, JudgeVersion, Verdict
from judging.outcomes import FAILURES, Answer
from judging.providers.base.provider import Provider
from judging.providers.fitted.settings import Fit, FittedSpec, Mapping, Said, fold_of, members_of

NAME = __name__.rpartition(".")[2]
TOO_FEW = "too_few_members"

Answers = dict[int, Answer]  # one member's on one item, by definition


class Fitted(Provider):
    title = "Fitted"
    summary = "One judge or a panel, with cut points fitted to the people's labels."
    badge = "Fitted"
    Spec = FittedSpec
    has_members = True
    reuses_members = True
    has_form = False

    def resolve(self, actor: Actor, spec: FittedSpec, rubric: RubricVersion) -> None:
        raise BadInput(
            "A fitted version is made by `calibrant fit` or on the Fit page, and not from a file: "
            "its figures hold only for the cut points that were fitted."
        )

    def _named(self, version: JudgeVersion, names: Iterable[str]) -> dict[str, JudgeVersion]:
        recorded = version.settings["recorded"]
        return {
            name: JudgeVersion.objects.named(name, version.fitted_on if name in recorded else None) for name in names
        }

    def members(self, version: JudgeVersion) -> list[JudgeVersion]:
        return list(self._named(version, members_of(self.spec(version).fit)).values())

    def _stand_ins(self, version: JudgeVersion) -> list[JudgeVersion]:
        return list(self._named(version, self.spec(version).stand_ins).values())

    def awaited(self, version: JudgeVersion) -> list[JudgeVersion]:
        return [*(one for one in self.members(version) if one.is_recorded), *self._stand_ins(version)]

    def answerable(self, version: JudgeVersion, items: QuerySet[Item], trial: str) -> QuerySet[Item]:
        """An item waits while too few recorded members have judged it, or while it could not be cross-fitted."""
        spec, members, criteria = self.spec(version), self.members(version), version.rubric_version.criteria
        recorded = [member for member in members if member.is_recorded]
        if trial != MAIN_TRIAL and recorded:
            raise BadInput(f"{version} cannot be probed, since its member {recorded[0]} is a recorded judge.")
        if trial != MAIN_TRIAL and spec.stand_ins:
            raise BadInput(f"The figures of {version} rest on judges that it does not ask. Probe its members.")
        if stand_ins := self._stand_ins(version):
            for one in criteria:
                seen = Q(split__kind=Split.Kind.DEVELOPMENT, picture__in=_seen(version, stand_ins, one))
                items = items.filter(_judged_by(len(stand_ins), stand_ins, one) | ~seen)
        if (wanted := len(recorded) - len(members) // 2) > 0:
            items = items.filter(reduce(or_, (_judged_by(wanted, recorded, one) for one in criteria)))
        return items

    def judge(self, version: JudgeVersion, item: Item, caller: Caller) -> list[Answer]:
        spec = self.spec(version)
        panel = members_of(spec.fit)
        fold = spec.folds[fold_of(item.picture.encode())] if _is_development(version, item) else spec.fit
        members = self._named(version, dict.fromkeys([*panel, *members_of(fold)]))
        reusing = item.pk is not None and caller.trial == MAIN_TRIAL
        stored = (
            list(item.verdicts.filter(trial=MAIN_TRIAL, version__in=[version, *members.values()])) if reusing else []
        )
        is_retry = any(one.version_id == version.pk and one.failure and not one.stale for one in stored)
        given = {}
        for name, member in members.items():
            own = [one for one in stored if one.version_id == member.pk and not (one.stale and name in panel)]
            given[name] = _as_answers(member, own)
            if name in panel and not member.is_recorded:
                given[name] |= _ask(member, given[name], item, caller, is_retry=is_retry)

        def needs_fold(criterion: Criterion) -> bool:
            """The whole fit may speak for a group that it never saw, where the fold lacks its members."""
            if all(criterion.definition_id in answers for name, answers in given.items() if name not in panel):
                return True
            return _seen(version, self._stand_ins(version), criterion).filter(picture=item.picture).exists()

        criteria = () if fold is spec.fit else version.rubric_version.criteria
        return _answers(version, spec.fit, {one.key: fold[one.key] for one in criteria if needs_fold(one)}, given)

    def reads(self, version: JudgeVersion) -> set[str]:
        return set().union(*(providers.of(member).reads(member) for member in self.asked(version)))

    def estimate(self, version: JudgeVersion, item: Item) -> float | None:
        costs = [providers.of(member).estimate(member, item) for member in self.asked(version)]
        return None if None in costs else sum(filter(None, costs))

    def facts(self, version: JudgeVersion) -> dict[str, str]:
        fit = self.spec(version).fit
        return {f"Cuts for {one.key}": _cuts_in_words(one, fit[one.key]) for one in version.rubric_version.criteria}


def applied(version: JudgeVersion, answers: list[Answer]) -> list[Answer]:
    """The answers of a version with one member, where that member gave these elsewhere."""
    fit = PROVIDER.spec(version).fit
    [member] = members_of(fit)
    return _answers(version, fit, {}, {member: {answer.definition.pk: answer for answer in answers}})


def _answers(version: JudgeVersion, fit: Fit, held_out: Fit, given: dict[str, Answers]) -> list[Answer]:
    return [answer for one in version.rubric_version.criteria if (answer := _answer(one, fit, held_out, given))]


def _is_development(version: JudgeVersion, item: Item) -> bool:
    """Whether the item's group is among those that the version could be fitted on, in whichever dataset it is.

    Once its own dataset is deleted, that can be any development item.
    """
    if item.pk is None:
        return False
    if version.fitted_on is None:
        return item.split.kind == Split.Kind.DEVELOPMENT
    return access.development_items(version.fitted_on).filter(picture=item.picture).exists()


def _judged_by(least: int, judges: list[JudgeVersion], criterion: Criterion) -> Q:
    given = Verdict.objects.filter(trial=MAIN_TRIAL, definition=criterion.definition_id, item=OuterRef("pk"))
    each = (Cast(Exists(given.filter(version=one)), IntegerField()) for one in judges)
    return Q(GreaterThanOrEqual(reduce(add, each), least))


def _seen(version: JudgeVersion, stand_ins: list[JudgeVersion], criterion: Criterion) -> QuerySet[Item, Any]:
    """The groups that it may have been fitted on: members are chosen only on items that all of them have judged."""
    items = access.development_items(version.fitted_on) if version.fitted_on else Item.objects.none()
    return items.filter(_judged_by(len(stand_ins), stand_ins, criterion)).values("picture")


def _as_answers(member: JudgeVersion, verdicts: list[Verdict]) -> Answers:
    definitions = {one.definition_id: one.definition for one in member.rubric_version.criteria}
    return {
        one.definition_id: Answer(
            definitions[one.definition_id], one.level, one.explanation, one.failure, raw_score=one.raw_score
        )
        for one in verdicts
        if one.definition_id in definitions
    }


def _ask(member: JudgeVersion, had: Answers, item: Item, caller: Caller, *, is_retry: bool) -> Answers:
    """What the member still has to answer. A failure stands, unless it is the reason for asking again."""
    standing = {pk for pk, answer in had.items() if not (is_retry and answer.failure)}
    if len(standing) == len(member.rubric_version.criteria):
        return {}
    caller.member = member
    fresh = [one for one in providers.of(member).judge(member, item, caller) if one.definition.pk not in standing]
    if not any(answer.failure for answer in fresh):  # a run may yet take a failure back, as the fault of a setting
        caller.by_member[member] = fresh
    return {answer.definition.pk: answer for answer in fresh}


def _answer(criterion: Criterion, fit: Fit, held_out: Fit, given: dict[str, Answers]) -> Answer | None:
    """None where its recorded members have yet to give their verdicts."""
    mapping, silent = fit[criterion.key], Answer(criterion.definition)
    found = {name: answers.get(criterion.definition_id, silent) for name, answers in given.items()}
    panel = {term.judge: found[term.judge] for term in mapping.terms}
    if 2 * sum(one is not silent for one in panel.values()) < len(panel):
        return None
    said = {name: Said(*np.array([[one.level], [one.raw_score]], float)) for name, one in found.items()}
    [level], [score], [words] = mapping.levels(said), mapping.score(said), explanations(criterion, mapping, said)
    reasons = [f"{name}: {one.explanation}" for name, one in panel.items() if one.explanation]
    answer = Answer(criterion.definition, int(level), "\n\n".join([words, *reasons]), raw_score=score)
    answer.call = next((one.call for one in reversed(panel.values()) if one.call), None)
    if criterion.key in held_out:
        answer.held_out = int(held_out[criterion.key].levels(said)[0])
    if level != NO_ANSWER:
        return answer
    [cause, *others] = {one.failure if one.call else "" for one in panel.values()}
    return replace(answer, level=None, failure=cause if cause and not others else TOO_FEW)


def explanations(criterion: Criterion, mapping: Mapping, said: dict[str, Said]) -> list[str]:
    """For each item, what each member said."""
    columns = []
    for term in mapping.terms:
        values, at = np.unique(said[term.judge].scores(term.raw), return_inverse=True)
        words = [f"{term.judge} gave {_in_words(criterion, value, term.raw)}" for value in values.tolist()]
        columns.append(np.array(words, object)[at].tolist())
    ends = np.where(mapping.levels(said) == NO_ANSWER, 1, 0).tolist()
    endings = [".", f". {FAILURES[TOO_FEW]}"]
    return [", ".join(row) + endings[end] for *row, end in zip(*columns, ends, strict=True)]


def _in_words(criterion: Criterion, score: float, raw: bool) -> str:
    if score != score:
        return "no answer"
    return f"{score:g}" if raw else criterion.definition.levels[int(score)]


def _cuts_in_words(criterion: Criterion, mapping: Mapping) -> str:
    if mapping.cuts is None:
        return "None: the members vote."
    levels = criterion.definition.levels[mapping.lowest :]
    steps = dict(zip(mapping.cuts, levels[1:], strict=False))
    scale = "its member's score" if mapping.terms[0].raw else "the position of its member's value, from 0"
    scale = "the mean of its members' standardised scores" if len(mapping.terms) > 1 else scale
    return f"On {scale}: {', then '.join([levels[0], *(f'{level} from {cut:.3g}' for cut, level in steps.items())])}."


PROVIDER = Fitted()
