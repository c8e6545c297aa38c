from calibration import live_judge
from calibration.models.scoring import ScoredItem
from calibration.scoring import scorer
from judging.capacity.places import Ticket
from judging.models import Call, Verdict
from tests import factories
from tests.judging import making


def asked(provider_name, **fields):
    dataset = factories.dataset()
    version, item = making.version(provider_name), making.item(**fields)
    item.dataset = dataset
    assert live_judge.live(dataset) is None
    with Ticket() as ticket:
        return scorer.ask(version, item, 60, ticket)


def test_a_judge_that_is_not_live_can_be_asked_and_nothing_is_stored(db, provider):
    judged = asked("anthropic")
    assert [(criterion.key, answer.value) for criterion, _, answer in judged.values] == [("correct", "yes")]
    assert (judged.fault, len(judged.calls), provider.count) == (None, 1, 1)
    assert not any(rows.exists() for rows in (ScoredItem.everything, Verdict.objects, Call.objects))


def test_a_failure_is_a_fault_with_no_values(db):
    judged = asked("rules")
    assert (judged.values, judged.fault.kind) == ([], "nothing_to_compare")
