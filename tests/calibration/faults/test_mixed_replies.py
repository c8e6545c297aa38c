"""Whatever a provider sends, a run ends or says why it has paused, stores no outage, and keeps to its cap."""

from itertools import count

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from annotations.models import SYSTEM
from judging.models import Call, Verdict
from judging.outcomes import counted_cost
from judging.runs import run_actions
from tests import factories
from tests.calibration.faults.replies import CASES, EACH, ITEM, OUTAGE
from tests.fake_provider import Error
from tests.judging.runs.helpers import finish, judged

ITEMS = 6


@st.composite
def providers(draw):
    """Items with replies of their own, spells in which every request fails, and single requests that do."""
    protocol = draw(st.sampled_from(["anthropic", "openai"]))
    cases = [case for case in CASES if case.protocol == protocol]
    own = st.sampled_from([(case.reply, case.code) for case in cases if case.whose == ITEM])
    own |= st.just((Error(500, "Only this item"), "provider_error"))
    shared = st.sampled_from([case.reply for case in cases if case.whose != ITEM])
    passing = st.sampled_from([case.reply for case in cases if case.whose == OUTAGE])
    script = draw(st.dictionaries(st.integers(0, 20), passing, max_size=4))
    for start, length, reply in draw(st.lists(st.tuples(st.integers(0, 12), st.integers(2, 9), shared), max_size=1)):
        script |= dict.fromkeys(range(start, start + length), reply)
    return protocol, draw(st.dictionaries(st.integers(0, ITEMS - 1), own, max_size=4)), script


@pytest.mark.parametrize("examples", [4, pytest.param(60, marks=pytest.mark.exhaustive)])
def test_any_mix_of_replies(prepared, provider, examples):
    items = {name: factories.add_items(made.dataset, ITEMS, kind="development") for name, made in prepared.items()}

    @settings(max_examples=examples, phases=[Phase.generate])
    @given(providers(), st.none() | st.floats(0, 8 * EACH))
    def check(behaviour, cap):
        protocol, troubled, script = behaviour
        own, sent = {items[protocol][at].output: trouble for at, trouble in troubled.items()}, count()
        provider.reply = lambda request: (
            script.get(next(sent)) or own.get(request.output, [None])[0] or request.verdict()
        )
        with transaction.atomic():
            run = judged(prepared[protocol].dataset, prepared[protocol].version, cap=cap)
            calls = list(Call.objects.all())
            assert run.state == "finished" or (run.state == "paused" and run.message)
            assert run.spent == pytest.approx(counted_cost(calls))
            assert cap is None or run.spent <= cap + overrun(calls)
            for _ in range(20):
                if run.state == "paused":
                    run_actions.resume(SYSTEM, run, cap=None)
                    finish(run)
            stored = Verdict.objects.filter(item__in=items[protocol]).values_list("item__output", "failure")
            assert run.state == "finished"
            assert dict(stored) == {item.output: own.get(item.output, (None, ""))[1] for item in items[protocol]}
            transaction.set_rollback(True)

    check()


def overrun(calls):
    """A cap is held by estimates, so it can be passed by as much as one request costs beyond the cheapest guess."""
    return max(EACH - min(filter(None, (counted_cost([call]) for call in calls)), default=EACH), 0) + 1e-9
