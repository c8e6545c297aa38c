"""A lead's decisions: approving, rejecting, rolling back and withdrawing."""

from typing import Any

from annotations import access, audit_trail
from annotations.core.errors import BadInput, Forbidden, Refused
from annotations.labelling import derived_state
from annotations.models import SYSTEM, Actor, Dataset, Role, User
from calibration import policy, shadow_judge
from calibration.gate import decision_context, gate_states
from calibration.gate.gate_inputs import MAX_REASON_LENGTH, Decision
from calibration.live_judge import Action, Live, history, live, weaker_policy
from calibration.models import Attempt, Promotion
from calibration.request_change import RequestChange
from judging import providers
from judging.models import JudgeVersion
from judging.versions import judges


def as_json(promotion: Promotion) -> dict[str, Any]:
    return {
        "action": promotion.action,
        "judge": str(promotion.attempt.version),
        "attempt": promotion.attempt_id,
        "lead": promotion.lead.username,
        "reason": promotion.reason,
        "self_approved": promotion.self_approved,
        "weaker_policy": weaker_policy(promotion),
        "changed_live": promotion.changes_live,
        "at": promotion.created_at.isoformat(),
    }


def passed_attempt(dataset: Dataset, version: JudgeVersion) -> Attempt:
    """The version's newest result on this dataset, which must be a pass."""
    attempt = dataset.attempts.filter(version=version, state__in=Attempt.SPENT).order_by("pk").last()
    if attempt is None:
        raise Refused(f"{version} has not passed the gate on {dataset}. There is no override.")
    if attempt.state != Attempt.State.PASSED:
        raise Refused(f"{version} did not pass its last attempt on {dataset}. There is no override.")
    return attempt


def approve(
    actor: Actor, dataset: Dataset, version: JudgeVersion, reason: str = "", shown: str | None = None
) -> Promotion:
    """Make the version live. A recorded judge cannot score, so its approval leaves one that can in place."""
    lead = _lead(actor, dataset, reason, needed=False)
    context = _context(dataset, version)
    with derived_state.changing(dataset):
        gate_states.of_decisions(dataset).confirm(shown)
        attempt, present = passed_attempt(dataset, version), live(dataset)
        changes_live = not _would_stop_scoring(present, version)
        last = attempt.promotions.order_by("pk").last()
        if present and present.attempt == attempt:
            return present.promotion
        if last and last.action == Action.APPROVE and not changes_live:
            return last
        if change := RequestChange.of(attempt):
            raise Refused(change.sentence)
        if bar := self_approval_bar(lead, dataset, version):
            raise Forbidden(bar)
        own = version.author_id == lead.pk
        context["second_lead_waived"] = own and _other_leads(lead)
        return _record(lead, attempt, Action.APPROVE, reason, changes_live, self_approved=own, context=context)


def self_approval_bar(lead: User, dataset: Dataset, version: JudgeVersion) -> str:
    """Why this lead may not approve the version, or nothing."""
    if version.author_id == lead.pk and _other_leads(lead) and not policy.stored(dataset).allow_self_approval:
        return f"You wrote {version}, so another lead must approve it."
    return ""


def reject(actor: Actor, dataset: Dataset, version: JudgeVersion, reason: str, shown: str | None = None) -> Promotion:
    lead = _lead(actor, dataset, reason)
    context = _context(dataset, version)
    with derived_state.changing(dataset):
        gate_states.of_decisions(dataset).confirm(shown)
        attempt, present = passed_attempt(dataset, version), live(dataset)
        if present and present.attempt == attempt:
            raise Refused(f"{version} is live. Withdraw it, or roll back to an earlier version.")
        last = attempt.promotions.order_by("pk").last()
        if last and (last.action, last.lead_id, last.reason) == (Action.REJECT, lead.pk, reason.strip()):
            return last
        return _record(lead, attempt, Action.REJECT, reason, changes_live=False, context=context)


def approvals(dataset: Dataset) -> list[Promotion]:
    """The standing approval of each version that has one, newest first. A later rejection ends it."""
    newest: dict[int, Promotion] = {}
    for promotion in history(dataset).filter(action__in=[Action.APPROVE, Action.REJECT]):
        newest.setdefault(promotion.attempt.version_id, promotion)
    return [promotion for promotion in newest.values() if promotion.action == Action.APPROVE]


def ways_back(dataset: Dataset, present: Live | None) -> list[JudgeVersion]:
    """The versions that `roll_back` would take."""
    others = [
        one.attempt.version for one in approvals(dataset) if not present or one.attempt.version != present.version
    ]
    return [version for version in others if not _would_stop_scoring(present, version)]


def roll_back(
    actor: Actor, dataset: Dataset, version: JudgeVersion, reason: str, shown: str | None = None
) -> Promotion:
    """Make an earlier approved version live again, on the evidence that it was approved on."""
    lead = _lead(actor, dataset, reason)
    with derived_state.changing(dataset):
        gate_states.of_decisions(dataset).confirm(shown)
        present = live(dataset)
        if present and present.version == version:
            raise Refused(f"{version} is already live.")
        approval = next((found for found in approvals(dataset) if found.attempt.version_id == version.pk), None)
        if approval is None:
            raise Refused(f"{version} has no approval on {dataset} to go back to.")
        if _would_stop_scoring(present, version):
            raise Refused(
                f"{version} is {_recorded_kind(version)}. It cannot score, so it cannot replace one that can."
            )
        inherited = {"self_approved": approval.self_approved, "context": approval.context}
        return _record(lead, approval.attempt, Action.ROLL_BACK, reason, changes_live=True, **inherited)


def withdraw(
    actor: Actor, dataset: Dataset, reason: str, version: JudgeVersion | None = None, shown: str | None = None
) -> Promotion:
    """Leave the dataset with no live judge. Given a version, it withdraws no other."""
    lead = _lead(actor, dataset, reason)
    with derived_state.changing(dataset):
        gate_states.of_decisions(dataset).confirm(shown)
        present = live(dataset)
        if present is None:
            raise Refused(f"{dataset} has no live judge.")
        if version and version != present.version:
            raise Refused(f"The live judge is {present.version}, not {version}.")
        return _record(lead, present.attempt, Action.WITHDRAW, reason, changes_live=True)


def decide(actor: Actor, dataset: Dataset, decision: Decision, version: JudgeVersion | None = None) -> Promotion:
    """Any of the four acts, as a door asks for it. `version` stands in where the decision names none."""
    _lead(actor, dataset, decision.reason, needed=False)
    version = judges.get_version(decision.judge, dataset) if decision.judge else version
    if decision.action == Action.WITHDRAW:
        return withdraw(actor, dataset, decision.reason, version, decision.shown)
    if version is None:
        raise BadInput("Name the judge version.")
    if decision.action == Action.ROLL_BACK:
        return roll_back(actor, dataset, version, decision.reason, decision.shown)
    if decision.attempt not in (None, passed_attempt(dataset, version).pk):
        raise Refused(f"That is not the newest evidence on {version}. Read the newest before you decide.")
    act = approve if decision.action == Action.APPROVE else reject
    return act(actor, dataset, version, decision.reason, decision.shown)


def sentence(promotion: Promotion) -> str:
    version, dataset = promotion.attempt.version, promotion.dataset
    if promotion.action == Action.REJECT:
        return f"{version} is rejected."
    if promotion.action == Action.WITHDRAW:
        return f"{version} is withdrawn, so {dataset} has no live judge."
    if not promotion.changes_live:
        text = f"{version} is approved. It is {_recorded_kind(version)} and cannot score, so the live judge stays."
    else:
        text = f"{version} is {'self-approved and ' if promotion.self_approved else ''}live on {dataset}."
        if not version.can_score:
            sender, *others = [version] if version.is_recorded else providers.of(version).members(version)
            whose = "its verdicts" if version.is_recorded else f"the verdicts of {sender}"
            remedy = "" if others else f": send {whose} with each"
            text += f" It is {_recorded_kind(version)}, so it cannot score new items{remedy}."
        text += f" {change.sentence}" if (change := RequestChange.of(promotion.attempt)) else ""
    weaker = weaker_policy(promotion)
    return f"{text} Its policy was weaker than the default. {'; '.join(weaker)}." if weaker else text


def check_reason(reason: str, *, needed: bool = True) -> None:
    if needed and not reason.strip():
        raise BadInput("Give a reason. It stays on the record.")
    if len(reason) > MAX_REASON_LENGTH:
        raise BadInput(f"A reason is limited to {MAX_REASON_LENGTH:,} characters.")


def _lead(actor: Actor, dataset: Dataset, reason: str, *, needed: bool = True) -> User:
    if actor is SYSTEM:
        raise Forbidden("This is a lead's decision. Name them with --as.")
    access.check_change(actor, dataset, Role.LEAD)
    check_reason(reason, needed=needed)
    return actor


def _other_leads(lead: User) -> bool:
    return User.objects.filter(role=Role.LEAD, is_active=True).exclude(pk=lead.pk).exists()


def _recorded_kind(version: JudgeVersion) -> str:
    return "a recorded judge" if version.is_recorded else "fitted to a recorded judge"


def _would_stop_scoring(present: Live | None, version: JudgeVersion) -> bool:
    return not version.can_score and present is not None and present.version.can_score


def _context(dataset: Dataset, version: JudgeVersion) -> dict[str, Any]:
    """Worked out before the dataset's lock is taken, since it can take a second."""
    present = live(dataset)
    return decision_context.of(passed_attempt(dataset, version), present.attempt if present else None)


def _record(lead: User, attempt: Attempt, action: Action, reason: str, changes_live: bool, **fields: Any) -> Promotion:
    dataset = attempt.dataset
    promotion = dataset.promotions.create(
        attempt=attempt, action=action, reason=reason.strip(), lead=lead, changes_live=changes_live, **fields
    )
    done = {Action.APPROVE: "approved", Action.REJECT: "rejected", Action.ROLL_BACK: "rolled_back"}
    facts = {name: value for name, value in as_json(promotion).items() if name not in ("action", "lead", "at")}
    audit_trail.record(lead, f"judge.{done.get(action, 'withdrawn')}", dataset, **facts)
    if changes_live:
        shadow_judge.end(lead, dataset, attempt.version)
    return promotion
