"""Production's figures for each value of a metadata field. Each is corrected by its own audited items alone."""

from collections import Counter, defaultdict
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any

import numpy as np
from django.db.models import Max, QuerySet
from django.db.models.fields.json import KT

from annotations.core.errors import BadInput
from annotations.models import Criterion
from annotations.review import slices
from calibration.metrics.decisions.weighted_audit import PASS_RATES, Lots
from calibration.metrics.figure import Figure
from calibration.models.scoring import ScoredItem
from calibration.monitoring import audit_figures
from calibration.monitoring.audit_sample import Audited
from calibration.monitoring.sources import Source

_LOOKED_AT = 500
_WITHHELD = dict.fromkeys(PASS_RATES, Figure.undefined("its only item is still being labelled").as_json())


def fields(items: QuerySet[ScoredItem]) -> list[str]:
    """Those of the newest items, the commonest first."""
    newest = items.filter(content__isnull=False).order_by("-created_at").values_list("content__metadata", flat=True)
    names = Counter(name for metadata in newest[:_LOOKED_AT] for name in metadata or ())
    return [f"metadata.{name}" for name in sorted(names, key=lambda name: (-names[name], name))]


class Division:
    """Retention takes an item's metadata but spares the audited, so only the time since it last took any counts."""

    def __init__(self, source: Source, field: str) -> None:
        forgotten = source.items.filter(content__isnull=True).aggregate(last=Max("created_at"))["last"]
        self.since: datetime | None = forgotten and forgotten + timedelta(microseconds=1)
        self.source = source.since(self.since) if self.since else source
        self._group: dict[int, str] = {}
        self._chances: dict[str, dict[int, float]] = defaultdict(dict)
        rows = self.source.items.values_list("pk", "audit_chance", "content__metadata", KT("content__group"))
        for pk, chance, metadata, own_group in rows.iterator():
            self._group[pk] = group = slices.name_of(SimpleNamespace(metadata=metadata or {}, group=own_group), field)
            self._chances[group][pk] = chance or 0.0
            if len(self._chances) > slices.MOST_SYSTEMS:
                raise BadInput(
                    f"{field} has more than {slices.MOST_SYSTEMS} values. Choose a field that names the system."
                )

    def figures(self, criterion: Criterion, sample: list[Audited]) -> list[dict[str, Any]]:
        levels = dict(self.source.verdicts(criterion).values_list("scored", "level").iterator())
        found = []
        for group, chances in sorted(self._chances.items()):
            by_level = defaultdict(list)
            for pk in chances.keys() & levels.keys():
                by_level[levels[pk]].append(chances[pk])
            own = [one for one in sample if self._group.get(one.scored) == group]
            lots = {level: Lots.of(np.array(some)) for level, some in by_level.items()}
            row = audit_figures.of(self.source, criterion, own, Lots.of(np.array([*chances.values()])), lots)
            tells = row["answered"] == 1 and row["waiting"] + row["disputed"]
            found.append({"group": group, "items": len(chances), **row, **(_WITHHELD if tells else {})})
        return found
