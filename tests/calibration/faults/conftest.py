from types import SimpleNamespace

import pytest
from django.db import transaction

from annotations.models import Role
from calibration.models.scoring import ProductionSettings
from judging.models import Verdict
from tests import factories
from tests.calibration.gate import helpers
from tests.judging import making


@pytest.fixture(scope="module")
def _prepared(django_db_setup, django_db_blocker):
    """For each protocol, a dataset with a live judge and a candidate that lacks the verdicts of three sealed items."""
    with django_db_blocker.unblock(), transaction.atomic():
        lead, rubric, made = factories.user("prepared-lead", Role.LEAD), factories.rubric(), {}
        for protocol in ("anthropic", "openai", "responses"):
            settings = {"provider": "openai", "api": protocol} if protocol == "responses" else {"provider": protocol}
            dataset, gold = helpers.ready(name=protocol, version=rubric)
            live, candidate = (
                making.version(key=f"{protocol}-{key}", model="claude-sonnet-5-6", **settings)
                for key in ("live", "next")
            )
            ProductionSettings.objects.create(dataset=dataset, audit_share=0)
            helpers.make_live(dataset, live, lead)
            helpers.copy_gold(dataset, candidate)
            lacking = helpers.sealed(dataset)[:3]
            Verdict.objects.filter(version=candidate, item__in=lacking).delete()
            made[protocol] = SimpleNamespace(dataset=dataset, version=candidate, gold=gold, lacking=lacking)
        yield made
        transaction.set_rollback(True)


@pytest.fixture
def prepared(_prepared, db, provider, settings):
    settings.TRIES = 2
    return _prepared
