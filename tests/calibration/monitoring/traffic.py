"""Simulated production traffic for the rules judge, which passes an output that equals its reference."""

from annotations.core.locking import writing
from annotations.datasets import items
from annotations.images import image_store
from annotations.models import SYSTEM
from calibration.gate import promotions
from calibration.models.scoring import ScoredItem
from calibration.scoring import admission, scorer
from calibration.scoring.audits import sampling
from calibration.tasks.monitoring import watch_live_judges
from judging.capacity.places import Ticket
from tests import factories


def configure(dataset, **settings):
    sampling.configure(SYSTEM, dataset, sampling.ProductionSpec(**settings))


def send(dataset, count=1, *, says="yes", picture=None, key="", **fields):
    """Items on which the judge `says` that value, or fails where it is None."""
    live, start, sent = promotions.live(dataset), ScoredItem.objects.count(), []
    for n in range(start, start + count):
        texts = {"output": f"Answer {n}", "reference": {"yes": f"Answer {n}", "no": "Another", None: ""}[says]}
        pictures = [] if picture is None else [image_store.store(factories.png(picture))]
        scored = scorer.row_for(items.build(key=key or f"p{n}", images=pictures, **texts), live, **fields)
        scored.save()
        with Ticket() as ticket, writing(admission.lock_name(dataset)):
            scorer.store(scorer.judge(live, scored, 60, ticket))
        sent.append(scored)
    return sent


def label(dataset, sent, value, people=("one", "two")):
    for person in people:
        factories.add_labels(dataset, person, {scored.audit_item: value for scored in sent if scored.audit_item})
    return sent


def drift(dataset, count=12, **options):
    label(dataset, send(dataset, count, **options), "no")
    watch_live_judges()
