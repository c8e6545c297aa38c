"""An engineer's file through the live judge. It is no part of production's traffic, and none of it is audited."""

from collections.abc import Sequence

from annotations import access
from annotations.core.locking import writing
from annotations.labelling import derived_state
from annotations.models import Actor, Item, Role, item_fields
from calibration.live_judge import Live
from calibration.models.scoring import ScoreBatch, ScoredItem, ScoredVerdict
from calibration.scoring import admission, score_batches, scorer
from judging.capacity import limits
from judging.outcomes import FAILURES
from judging.versions import fingerprints


def start(actor: Actor, live: Live, items: Sequence[Item], concurrency: int | None = None) -> ScoreBatch:
    """What this version has scored from a file before, within the retention time, is not paid for again."""
    access.check_change(actor, live.dataset, Role.ENGINEER)
    wording = fingerprints.changes(live.version, None).values()  # a verdict on another request is of no use
    contents = ([item.images, item_fields.for_hashing(scorer.content(item))] for item in items)
    hashes = [admission.fingerprint([*content, *wording]) for content in contents]
    rows = [
        scorer.row_for(item, live, requested_by=actor.person, request_hash=request_hash)
        for item, request_hash in zip(items, hashes, strict=True)
    ]
    concurrency = limits.check_concurrency(concurrency) or limits.DEFAULT_CONCURRENCY
    batch = score_batches.create(actor, live, rows, concurrency)
    for chunk in derived_state.chunks(rows):
        _reuse(live, chunk)
    return batch


def _reuse(live: Live, rows: Sequence[ScoredItem]) -> None:
    earlier = ScoredItem.everything.filter(production=False, request_hash__in=[row.request_hash for row in rows])
    earlier = earlier.filter(dataset=live.dataset, version=live.version, pending=False, fault__in=["", *FAILURES])
    earlier = earlier.filter(other_revision="")
    known = {scored.request_hash: scored for scored in earlier.prefetch_related("verdicts__member")}
    criteria = {criterion.definition_id: criterion for criterion in live.version.rubric_version.criteria}
    verdicts = []
    with writing():
        for row in rows:
            if (old := known.get(row.request_hash)) is None:
                continue
            old.dataset = live.dataset
            done = ScoredItem.everything.filter(pk=row.pk)
            done.update(pending=False, fault=old.fault, fault_message=old.fault_message, content=old.content)
            for said in old.verdicts.all():
                verdict = scorer.marked(live, criteria[said.definition_id], old.as_item(), said.level, said)
                verdict.scored = row
                verdicts.append(verdict)
        ScoredVerdict.objects.bulk_create(verdicts)
