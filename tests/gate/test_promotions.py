from tests import factories
from tests.gate import helpers


def test_live(team):
    dataset = factories.dataset(0)
    version = factories.add_verdicts(dataset, "first", {})
    assert helpers.make_live(dataset, version, team.lee).version == version
