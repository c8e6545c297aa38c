import random
from types import SimpleNamespace

import pytest
from django.utils import timezone

from calibration.scoring.audits import sampling
from tests import factories
from tests.calibration.gate.helpers import make_live
from tests.judging import making


@pytest.fixture(autouse=True)
def _seeded_lottery(monkeypatch):
    monkeypatch.setattr(sampling, "random", random.Random(0))


@pytest.fixture
def dataset(team):
    """Its live judge, rules@1, erred on 5 of 100 sealed items. Every item that it scores is audited."""
    made = factories.dataset()
    make_live(made, making.version("rules", "rules"), team.lee, errors=5)
    sampling.configure(team.lee, made, sampling.ProductionSpec(audit_share=1, audit_daily_cap=1_000))
    return made


@pytest.fixture
def clock(monkeypatch):
    """Time stands still until a test moves `clock.now`."""
    stopped = SimpleNamespace(now=timezone.now())
    monkeypatch.setattr(timezone, "now", lambda: stopped.now)
    return stopped
