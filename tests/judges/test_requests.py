import pytest

from judging import harness
from tests import factories
from tests.judges import making

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("protocol", ["anthropic", "openai"])
def test_smoke(provider, protocol):
    item = factories.dataset(1, pictures=True).items.get()
    version = making.version(protocol)
    judgement = harness.judge(version, item)
    assert [verdict.level for verdict in harness.save(judgement, version, item)] == [1]
    print(judgement.calls[0].request, judgement.cost)
