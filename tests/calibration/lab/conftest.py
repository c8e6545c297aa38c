from types import SimpleNamespace

import pytest

from judging.models import Run
from tests import factories
from tests.calibration.gate import helpers
from tests.judging import making
from tests.judging.runs.helpers import finish, judged


@pytest.fixture
def lab(provider, team, api):
    """Sixty labelled pictures and the judge `sonnet`, which has run and is wrong on the first twelve."""
    dataset = factories.dataset()
    items = factories.add_items(dataset, 20, pictures=True, metadata={"layout": "dense"})
    items += factories.add_items(dataset, 40, pictures=True, metadata={"layout": "plain"})
    gold = helpers.label(dataset, items)
    said = {item.output: value for item, value in helpers.flipped(gold, 12).items()}
    provider.reply = lambda request: request.verdict(correct=said[request.output])
    version = making.version()
    judged(dataset, version)

    def finish_runs():
        for run in Run.objects.filter(state="running"):
            finish(run)

    made = {"dataset": dataset, "items": items, "gold": gold, "said": said, "version": version}
    return SimpleNamespace(**made, eve=api(team.eve), finish_runs=finish_runs)
