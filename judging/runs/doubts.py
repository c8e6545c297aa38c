"""What no control request can tell: a setting that turns down real items only, such as a proxy's limit on size.

Each of those items looks to be at fault by itself. Several in a row do not.
"""

from django.db.models import Exists, F, OuterRef, QuerySet

from judging.models import Job, Run, Verdict
from judging.outcomes import FAILURES, Judgement, ProviderFault
from judging.runs import jobs

IN_A_ROW = 5
FEWEST = 3  # in a run that has no more items than that
MINOR_SHARE = 0.1  # of a run's items. So few may all be at fault, and must not hold up the rest

_TOO_LARGE = "Raise the server's context or a proxy's limit on requests, or lower the judge's max_tokens or image_side."
_REFUSED = "Look in the rubric, prompt and examples for what the provider objects to."
_CHECK = "Test the judge with `calibrant judge check`, and read the provider's log."
_REMEDIES = {
    "too_large": _TOO_LARGE,
    "refused": _REFUSED,
    "image_rejected": _CHECK,
    "turned_down": _CHECK,
    "provider_error": f"{_CHECK} If replies come too late, raise CALIBRANT_CALL_SECONDS and CALIBRANT_ITEM_SECONDS.",
}


def failure_in(result: Judgement | ProviderFault) -> str:
    """The failure with which the provider turned the whole item down, if it did."""
    if isinstance(result, ProviderFault):
        return result.failure if result.doubts_item else ""
    failures = [answer.failure for answer in result.answers]
    return failures[0] if failures and all(failure in _REMEDIES for failure in failures) else ""


def note(run: Run, job: Job) -> None:
    """Add a job to the row, before its calls are stored. One that fails again after others were answered stays out."""
    row = _row(run)
    had = Verdict.objects.filter(version=run.version, trial=run.trial, item=job.item_id, stale=False)
    if job.pk not in row and not had.exists() and not run.calls.filter(item=job.item_id).exists():
        jobs.change(run, doubted=[*row, job.pk])


def weigh(run: Run, job: Job, result: Judgement | ProviderFault) -> None:
    """Pause where the row has grown too long for chance, and take back the failures that a setting would explain."""
    row, total = _row(run), run.jobs.count()
    if job.pk not in row or len(row) < min(IN_A_ROW, max(total, FEWEST)):
        return
    if len(row) + run.jobs.filter(state__in=Job.OPEN).exclude(pk__in=row).count() <= MINOR_SHARE * total:
        return
    _take_back(run)
    failure = failure_in(result)
    said = result.message if isinstance(result, ProviderFault) else result.answers[0].explanation
    last = FAILURES[failure] if run.is_sealed else f"The last was {job.item.key}. {said.rstrip('.')}."
    jobs.pause(
        run,
        f"The provider turned down {len(row)} items in a row, which points to a setting, so none counts as failed. "
        f"{last} {_REMEDIES[failure]}",
    )


def _row(run: Run) -> list[int]:
    return Run.objects.values_list("doubted", flat=True).get(pk=run.pk)


def _take_back(run: Run) -> None:
    verdicts = Verdict.objects.filter(version=run.version, trial=run.trial)
    of_item = verdicts.filter(item=OuterRef("item"))
    turned_down: QuerySet[Job] = run.jobs.filter(
        Exists(of_item.filter(call__run=run)), ~Exists(of_item.exclude(failure__in=_REMEDIES)), state=Job.State.FAILED
    )
    for pk, item in list(turned_down.values_list("pk", "item")):
        Job.objects.filter(pk=pk).update(state=Job.State.WAITING)
        verdicts.filter(item=item).delete()
        Run.objects.filter(pk=run.pk, judged__gt=0).update(judged=F("judged") - 1)
    jobs.reload(run)
