"""Which judge answers a request, and what goes on to the one in shadow."""

from datetime import datetime

from annotations.core.errors import BadInput
from annotations.models import Dataset
from calibration import live_judge, shadow_judge
from calibration.live_judge import Live
from calibration.models.scoring import ScoredItem
from calibration.models.shadow import Shadow, ShadowScore
from calibration.scoring import admission, scorer
from calibration.scoring.elsewhere import brought
from calibration.scoring.refusals import NoLiveJudge, NoShadowJudge, NotScored
from calibration.scoring.shadow import backlog, spending
from calibration.shadow_judge import Answering, InShadow
from judging import providers
from judging.models import JudgeVersion


def present(dataset: Dataset, *, shadow: bool) -> Answering | None:
    if not shadow:
        return live_judge.live(dataset)
    spell = shadow_judge.current(dataset)
    return InShadow(dataset, spell) if spell else None


def answering(dataset: Dataset, *, shadow: bool) -> Answering:
    """The shadow judge answers only a caller who asks for it, and never in the live one's place."""
    if shadow:
        if found := present(dataset, shadow=True):
            return found
        raise NoShadowJudge(f"{dataset} has no judge in shadow. A lead can put one there, under Production.")
    try:
        return admission.live_judge(dataset)
    except NoLiveJudge as refusal:
        if spell := shadow_judge.current(dataset):
            hint = f"{spell.version} is in shadow: add ?shadow=true for its verdicts, which are not calibrated."
            raise NoLiveJudge(f"{refusal.message} {hint}") from None
        raise


def for_hashing(request: object, *, shadow: bool) -> object:
    """An idempotency key never gives one judge's answer to a request for the other's."""
    return ["shadow", request] if shadow else request


def check_spending(judge: Answering) -> None:
    if isinstance(judge, Live):
        admission.check_spending(judge.dataset)
    elif not spending.has_room(judge.shadow):
        raise NotScored("spending_cap", spending.reached(judge.shadow), retry_after=admission.until_midnight())
    elif not spending.has_room(judge.shadow, spending.in_flight(judge.shadow)):
        raise NotScored("spending_cap", spending.reached(judge.shadow))


def check_brought(judge: Answering, verdicts: brought.Verdicts | None) -> None:
    """Verdicts that a live judge has no use for are the shadow's, and never a reason to refuse the live answer.

    That holds after the spell has ended too, or a lead who stopped it would break the callers who still send them.
    """
    version, needed = judge.version, brought.are_needed(judge.version)
    if isinstance(judge, InShadow):
        if needed and not verdicts:
            raise BadInput(f"verdicts: the shadow judge, {version}, runs elsewhere. Send its verdicts with each item.")
        if not needed and verdicts is not None:
            raise BadInput(f"verdicts: the shadow judge, {version}, gives its own. Send the item without any.")
    elif verdicts is not None and not needed and _has_taken_brought(judge.dataset):
        return
    brought.check(judge, verdicts)


def _has_taken_brought(dataset: Dataset) -> bool:
    return any(brought.are_needed(spell.version) for spell in shadow_judge.history(dataset))


def store(judge: Answering, outcome: scorer.Outcome, sent_at: datetime) -> None:
    """As `scorer.store`, and the shadow judge gets every item that takes part in the audit."""
    scored, first = outcome.scored, scorer.store(outcome)
    if isinstance(judge, InShadow):
        spending.add(judge.shadow, outcome.judged.calls, answered=not outcome.judged.fault)
        if first:
            ShadowScore.objects.create(scored=scored, shadow=judge.shadow, **backlog.result(outcome.judged))
            backlog.store_verdicts(scored.pk, outcome.judged)
    elif first and scored.audit_chance is not None and (spell := shadow_judge.current(judge.dataset)):
        _follow(spell, scored, outcome.sent if spell.started_at <= sent_at else None).save(force_insert=True)


def _follow(spell: Shadow, scored: ScoredItem, verdicts: brought.Verdicts | None) -> ShadowScore:
    row = ShadowScore(scored=scored, shadow=spell)
    if not brought.are_needed(spell.version):
        return row
    are_lives = keeps_brought(scored.version, spell.version)
    if verdicts and not are_lives and verdicts.keys() & {one.key for one in spell.version.rubric_version.criteria}:
        row.brought = verdicts
    else:
        row.pending, row.fault = False, "not_brought"
        row.fault_message = f"No verdicts of {spell.version} came with the item."
    return row


def keeps_brought(live: JudgeVersion, shadow: JudgeVersion) -> bool:
    """Whether the verdicts that come with an item are another judge's than the one behind the shadow."""
    return brought.are_needed(live) and recorded_behind(live) != recorded_behind(shadow)


def recorded_behind(version: JudgeVersion) -> list[JudgeVersion]:
    """Of a version that runs elsewhere: itself, or the members that it is fitted to."""
    return [version] if version.is_recorded else providers.of(version).members(version)
