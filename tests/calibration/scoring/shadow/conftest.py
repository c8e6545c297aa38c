import pytest

from tests import factories
from tests.calibration.gate.helpers import make_live
from tests.calibration.monitoring import traffic
from tests.judging import making
from tests.judging.providers.custom import own_judge
from tests.judging.providers.custom.conftest import server  # noqa: F401 (a fixture)


@pytest.fixture
def dataset(team, server):  # noqa: F811
    """No judge is live, and every item is audited. `mine@1` passes an output that ends in "!", for a cent."""
    made = factories.dataset()
    traffic.configure(made, audit_share=1, audit_daily_cap=1_000)
    making.version("custom", "mine", endpoint="mine", revision="v1")
    server.reply = lambda request: own_judge.says("yes" if request["item"]["output"][-1] == "!" else "no", cost=0.01)
    return made


@pytest.fixture
def live(dataset, team):
    """`rules@1`, which passes an output that equals its reference."""
    return make_live(dataset, making.version("rules", "rules"), team.lee)


@pytest.fixture
def score(dataset, team, api):
    client = api(team.sam)

    def post(output="A cat!", query="", key="", **fields):
        item = {"output": output, "reference": output} | fields
        return client.post(f"datasets/photos/score{query}", item, headers={"Idempotency-Key": key} if key else {})

    return post


@pytest.fixture
def read(dataset, team, api):
    client = api(team.eve)
    return lambda path: client.get(f"datasets/photos/{path}").json()
