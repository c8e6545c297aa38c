"""A call whose cost is unknown counts at its estimate."""

import pytest

from annotations.models import SYSTEM
from calibration.models.scoring import DailySpending, ProductionSettings
from judging import harness
from judging.calls import prices
from judging.outcomes import ProviderFault
from judging.runs import estimates, run_actions
from tests import factories
from tests.calibration.gate import helpers
from tests.fake_provider import Error, Raw, Says
from tests.judging import making
from tests.judging.runs.helpers import finish, judged

pytestmark = pytest.mark.django_db


def replying(provider, usage):
    provider.reply = lambda request: Says(request.verdict(), extra={"usage": usage})


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("usage", [None, {"input_tokens": 0, "output_tokens": 0}])
def test_a_runs_cap_holds_where_replies_say_nothing_of_usage(provider, monkeypatch, usage, batch):
    monkeypatch.setattr("judging.runs.message_batches.POLL_SECONDS", (0, 0))
    replying(provider, usage)
    dataset, version = factories.dataset(9), making.version()
    each = estimates.estimate(version, dataset.items.all(), batch).cost / 9
    run = judged(dataset, version, cap=3.5 * each, batch=batch)
    assert (run.state, provider.count, run.spent) == ("paused", 3, pytest.approx(3 * each))
    assert (run.estimated, "at their estimate" in run.message) == (run.spent, True)


def test_the_daily_cap_holds_where_replies_say_nothing_of_usage(provider, live, sam):
    replying(provider, None)
    each = estimates.estimate(live.version, [making.item(output="A cat")]).cost
    ProductionSettings.objects.update(daily_spending_cap=1.5 * each)
    answers = [sam.score() for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert (answers[0].json()["cost"], DailySpending.objects.get().cost) == (None, pytest.approx(2 * each))


def test_pages_say_that_an_attempts_cost_is_partly_estimated(provider, team, cli, signed_in):
    dataset, gold = helpers.ready()
    truth = {item.output: value for item, value in gold.items()}
    making.version()
    provider.reply = lambda request: Says(request.verdict(correct=truth[request.output]), extra={"usage": None})
    assert cli("gate", "sonnet", "--dataset", "photos").code == 0
    attempt, client = dataset.attempts.get(), signed_in(team.lee)
    for path in (f"/attempts/{attempt.pk}", f"/runs/{attempt.run_id}"):
        assert "partly estimated" in client.get(path).text


def test_a_request_that_may_have_been_billed_counts_and_one_that_was_turned_away_does_not(provider, settings):
    item, version = factories.dataset(1).items.get(), making.version()
    harness.check_ready(version)
    settings.CALL_SECONDS, settings.TRIES = 1, 3
    provider.script(Error(429), Raw(b'{"unrelated": 1}'), Raw(b" " * 1000, drip=0.05))
    with pytest.raises(ProviderFault) as raised:
        harness.judge(version, item)
    each = estimates.estimate(version, [item]).cost
    assert [call.estimated for call in raised.value.calls] == [0, each, each]


def test_a_capped_run_pauses_when_its_model_loses_its_price(provider, monkeypatch):
    run = run_actions.start(SYSTEM, factories.dataset(5), making.version(), cap=1)
    monkeypatch.setattr(prices, "table", dict)
    assert (finish(run).state, provider.count) == ("paused", 1)
    assert "its cap cannot be held" in run.message
