from types import SimpleNamespace

import pytest

from calibration.models.scoring import ProductionSettings
from tests import factories
from tests.calibration.gate.helpers import make_live
from tests.judging import making


@pytest.fixture
def live(provider, team):
    """The dataset `photos`, with `sonnet@1` live on `correct` and `quality`, and no audits."""
    dataset = factories.dataset(version=factories.rubric(factories.CORRECT, factories.QUALITY))
    ProductionSettings.objects.create(dataset=dataset, audit_share=0)
    return make_live(dataset, making.version(), team.lee, reference="The right answer")


@pytest.fixture
def sam(live, team, api):
    """The service's calls. Each takes an item, or a list of them, and optionally an idempotency key."""
    client = api(team.sam)

    def post(path, body, key):
        return client.post(f"datasets/photos/{path}", body, headers={"Idempotency-Key": key} if key else {})

    return SimpleNamespace(
        score=lambda item=None, key="", query="": post(f"score{query}", item or {"output": "A cat"}, key),
        submit=lambda items, key="": post("score-batches", {"items": items}, key),
        get=client.get,
    )
