"""A search's course: drafts while the cap allows, one look at the held-out items, and a version if it gains."""

import time
from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from annotations import audit_trail
from annotations.core.locking import writing
from annotations.models import SYSTEM
from calibration.lab import new_versions
from calibration.lab.guidance import budget, replay, steps
from calibration.lab.guidance.findings import Findings
from calibration.metrics.raters import agreement, paired
from calibration.metrics.ratings import FAILED, Ratings
from calibration.models.searches import Search, SearchItem, SearchStep
from judging import harness
from judging.capacity import shifts
from judging.models import Call, JudgeVersion, Verdict
from judging.runs import job_results
from judging.versions import judges

Part = SearchItem.Part
RISK = 0.05  # of claiming a gain where there is none, shared among the criteria and among repeated searches


def work(pk: int) -> bool:
    """One shift. Says whether to come back for more."""
    search = Search.objects.whole().filter(pk=pk, state=Search.State.RUNNING).first()
    if search is None:
        return False
    try:
        for version in {search.version, search.drafter}:
            harness.check_ready(version)
        goes_on = shifts.work(steps.Steps(search))
        advance(search)
        return goes_on
    except Search.DoesNotExist:  # its dataset has been deleted
        return False
    except Exception as error:
        steps.pause(search, job_results.as_fault(error, f"Search {pk}").advice())
        return False


def finish_here(search: Search) -> None:
    """Do all the work in this thread, until the search is over or paused."""
    while Search.objects.filter(pk=search.pk, state=Search.State.RUNNING).exists():
        steps.recover()
        if not work(search.pk) and steps.in_flight(search).exists():
            time.sleep(0.05)
    search.refresh_from_db()


def advance(search: Search) -> None:
    """Once every step is done, ask for the next ones or end. Any number of workers may try; one does it."""
    if steps.unfinished(search).exists():
        return
    findings = Findings.of(search)
    position = None if search.guidance else replay.play(findings)
    with writing(search.lock_name):
        steps.reload(search)
        unchanged = search.steps.count() == len(findings.results) and not steps.unfinished(search).exists()
        if search.state != Search.State.RUNNING or not unchanged:
            return
        if position and not search.guidance:
            if position.wanted and _affords(search, findings, position):
                steps.add(search, position.wanted)
                return
            if position.best == search.own_guidance:
                end(search, Search.State.FINISHED, _why_none(search, findings, capped=bool(position.wanted)))
                return
            steps.change(search, guidance=position.best)
        held_out = findings.part(Part.HELD_OUT)
        if missing := findings.missing(search.own_guidance, held_out) + findings.missing(search.guidance, held_out):
            steps.add(search, missing)
        else:
            _conclude(search, findings)


def _affords(search: Search, findings: Findings, position: replay.Position) -> bool:
    """A draft is not worth buying unless it can be tried and ranked too."""
    if position.wanted[0].item:
        return budget.leaves_enough(search, len(position.wanted))
    return budget.leaves_enough(search, replay.BATCH + len(findings.part(Part.CHOOSING)), draft=True)


def _why_none(search: Search, findings: Findings, *, capped: bool) -> str:
    own, drafts = search.own_guidance, [one["guidance"] for one in findings.results.values() if "guidance" in one]
    judged = [item for item in findings.members if not findings.missing(own, [item])]
    if judged and all(set(findings.levels(own, item).values()) == {FAILED} for item in judged):
        why = f"{search.version} gave no usable answer, so there was no mistake to learn from."
    elif drafts and not any(drafts):
        why = f"The model of {search.drafter} gave no draft that could be used."
    elif capped:
        why = f"The cap ran out before any draft did better than {search.version}."
    elif drafts:
        why = f"No draft did better than {search.version}."
    else:
        why = f"{search.version} made too few mistakes here to learn from."
    return f"{why} The held-out items were not used, and no version was made."


def compare(pairs: dict[str, tuple[Ratings, Ratings]], looks: int) -> tuple[list[dict[str, Any]], bool]:
    """The figures by criterion, and whether they show a gain: one clearly better, and none clearly worse."""
    gains = {key: paired.difference(*pair) for key, pair in pairs.items()}
    found = {key: paired.finding(gain) for key, gain in gains.items()}
    tests = looks * sum(gain.value is not None for gain in gains.values())
    clear = any(found[key] == paired.BETTER and paired.chance_of_no_gain(*pairs[key]) < RISK / tests for key in pairs)
    rows = [
        {"criterion": key, "difference": gains[key].as_json(), "finding": found[key]}
        | {name: agreement.kappa(one).as_json() for name, one in zip(("before", "after"), pair, strict=True)}
        for key, pair in pairs.items()
    ]
    return rows, clear and paired.WORSE not in found.values()


def _conclude(search: Search, findings: Findings) -> None:
    version, held_out = search.version, findings.part(Part.HELD_OUT)
    pairs = {
        one.key: (
            findings.ratings(search.own_guidance, held_out, one),
            findings.ratings(search.guidance, held_out, one),
        )
        for one in findings.criteria
    }
    earlier = search.dataset.searches.filter(version=version, gained__isnull=False).count()
    rows, gained = compare(pairs, earlier + 1)
    steps.change(search, differences=rows, gained=gained)
    on = f"On {len(held_out):,} held-out items, the best draft"
    found = {row["finding"] for row in rows}
    if gained:
        message = f"{on} is better than {version}. It is now {_save(search, findings)}."
    elif paired.WORSE in found:
        worse = ", ".join(row["criterion"] for row in rows if row["finding"] == paired.WORSE)
        message = f"{on} is worse than {version} on {worse}. No version was made."
    elif paired.BETTER in found:
        tried = "criteria and searches" if earlier else "criteria"
        message = f"{on} leads by too little to rule out chance, with this many {tried}. No version was made."
    else:
        message = f"{on} cannot be told from {version}. No version was made."
    end(search, Search.State.FINISHED, message)


def _save(search: Search, findings: Findings) -> JudgeVersion:
    base = search.version
    spec = new_versions.changed(
        base, system_prompt=search.guidance, note=f"{base} with guidance from search {search.pk}."
    )
    tuned = findings.part(Part.LEARNING) + findings.part(Part.CHOOSING)
    saved, _ = judges.add_version(search.started_by or SYSTEM, spec, tuned=tuned)
    search.saved_version = saved
    search.save(update_fields=["saved_version"])
    if saved.example_gold == base.example_gold:  # or else it does not send what the draft sent
        paid = search.steps.filter(guidance=search.guidance, item__isnull=False)
        Call.objects.filter(pk__in=paid.values("calls")).update(version=saved)
        _keep_verdicts(saved, list(paid.select_related("item")))
    return saved


def _keep_verdicts(version: JudgeVersion, paid: Sequence[SearchStep]) -> None:
    """So that no run pays for them again. Those that the version has already stand.

    A reply that was cut off is not kept, since the limit may have been the search's own.
    """
    definitions = {one.key: one.definition_id for one in version.rubric_version.criteria}
    verdicts = (
        Verdict(version=version, item=step.item, definition_id=definitions[key], input_hash=made_from, **answer)
        for step in paid
        if step.item and step.result and (made_from := step.result.get("input_hash"))
        if made_from == harness.input_hash(version, step.item)
        if all(answer["failure"] != "cut_off" for answer in step.result["answers"].values())
        for key, answer in step.result["answers"].items()
    )
    Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)


def end(search: Search, state: str, message: str) -> None:
    """Call it under the search's lock. The learning items that it judged are no fair sample, and get no verdict."""
    fair = search.members.exclude(part=Part.LEARNING).values("item")
    own = search.steps.filter(guidance=search.own_guidance, item__in=fair, tries__gt=0)
    _keep_verdicts(search.version, list(own.select_related("item")))
    steps.change(search, state=state, message=message, finished_at=timezone.now())
    if state == Search.State.FINISHED:
        made = search.saved_version and str(search.saved_version)
        audit_trail.record(SYSTEM, "search.finished", search.dataset, search=search.pk, judge=made, spent=search.spent)
