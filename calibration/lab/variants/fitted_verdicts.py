"""Gives a new fitted version its development verdicts, all at once. A run would give the same, an item at a time."""

import numpy as np
from django.db import connection
from django.utils import timezone

from annotations.core.locking import writing
from annotations.models import Dataset
from calibration.lab.variants.panels import CrossFit, Fitter, pick
from judging.models import MAIN_TRIAL, NO_ANSWER, JudgeVersion, Verdict
from judging.providers import fitted
from judging.providers.fitted.settings import members_of

ITEMS_AT_ONCE = 5_000
_NULL = np.array(None)
_COLUMNS = (
    *("item_id", "level", "raw_score", "held_out", "failure", "explanation"),
    *("version_id", "definition_id", "trial", "input_hash", "stale", "created_at"),
)
_INSERT = (
    f"INSERT INTO {Verdict._meta.db_table} ({', '.join(_COLUMNS)}) "
    f"VALUES ({', '.join(['%s'] * len(_COLUMNS))}) ON CONFLICT DO NOTHING"
)


def write(dataset: Dataset, version: JudgeVersion, fitter: Fitter, made: CrossFit) -> None:
    """An item's verdicts are stored together, so a run or a second fit finishes what a crash leaves undone."""
    pool, panel = fitter.pool, members_of(made.fit)
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    each = []
    for scores in fitter.scores:
        has_fold = fitter.has_fold(made, scores)
        ready = scores.ready(panel) & (has_fold | ~fitter.is_seen(scores))
        each.append((scores, ready, np.where(has_fold, fitter.held_out(made, scores), _NULL)))
    for start in range(0, len(pool), ITEMS_AT_ONCE):
        part, rows = np.arange(start, min(start + ITEMS_AT_ONCE, len(pool))), []
        for scores, ready, held_out in each:
            at, criterion = part[ready[part]], scores.criterion
            mapping, said = made.fit[criterion.key], pick(scores.whole, at)
            level, score = mapping.levels(said), mapping.score(said)
            columns = [
                pool.items[at],
                np.where(level == NO_ANSWER, _NULL, level),
                np.where(np.isnan(score), _NULL, score),
                held_out[at],
                np.where(level == NO_ANSWER, fitted.TOO_FEW, ""),
            ]
            same = (version.pk, criterion.definition_id, MAIN_TRIAL, "", False, now)
            own = zip(*(one.tolist() for one in columns), fitted.explanations(criterion, mapping, said), strict=True)
            rows += [row + same for row in own]
        with writing(dataset.lock_name), connection.cursor() as cursor:
            cursor.executemany(_INSERT, rows)
