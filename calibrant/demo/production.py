"""A dataset whose judge is live, with two weeks of simulated traffic for the monitoring page."""

from datetime import timedelta
from random import Random

from django.utils import timezone

from annotations.core.locking import writing
from annotations.models import Dataset, Role
from calibrant.demo import accounts, samples
from calibrant.demo.labellers import Labellers
from calibration.gate import promotions
from calibration.scoring import admission, scorer
from calibration.scoring.audits import sampling
from judging.capacity.places import Ticket

DAYS = 14
SECONDS_TO_SCORE = 60


def simulate_traffic(dataset: Dataset, labellers: Labellers) -> None:
    """The live judge really scores each item. Only the times are made up."""
    sampling.configure(accounts.of(Role.LEAD), dataset, sampling.ProductionSpec(audit_share=0.4, audit_daily_cap=40))
    live, service, now = promotions.live(dataset), accounts.of(Role.SERVICE), timezone.now()
    assert live
    for day in reversed(range(DAYS)):
        if not day:
            labellers.label_all(dataset)  # today's audits are left for the visitor
            labellers.settle(dataset)
        traffic = samples.draw_many(f"day{DAYS - day}", Random(day).randint(10, 22))
        labellers.study(traffic)
        for sample in traffic:
            sample.item.dataset = dataset
            scored = scorer.row_for(sample.item, live, requested_by=service, created_at=now - timedelta(days=day))
            scored.save()
            with Ticket() as ticket:
                outcome = scorer.judge(live, scored, SECONDS_TO_SCORE, ticket)
            with writing(admission.lock_name(dataset)):
                scorer.store(outcome)
