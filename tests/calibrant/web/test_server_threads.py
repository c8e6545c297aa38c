"""The web server's threads: as many as are needed at once, up to its limit."""

import threading
from types import SimpleNamespace

import pytest

from calibrant.web.server import GrowingThreads
from tests.servers import wait_for


@pytest.fixture
def threads():
    yield (dispatcher := GrowingThreads(most=5))
    dispatcher.shutdown()


def test_requests_that_come_one_by_one_share_one_thread(threads):
    served = []
    for number in range(1, 21):
        threads.add_task(SimpleNamespace(service=lambda: served.append(threading.current_thread())))
        wait_for(lambda number=number: len(served) == number and not threads.active_count)
    assert len(set(served)) == 1


@pytest.mark.parametrize("requests", [2, 5, 12])
def test_no_request_waits_behind_a_slow_one_until_the_limit_and_all_are_served(threads, requests):
    for _ in range(3):
        begun, answered = [], threading.Event()

        def slow(begun=begun, answered=answered):
            begun.append(threading.current_thread())
            answered.wait()

        for _ in range(requests):
            threads.add_task(SimpleNamespace(service=slow))
        wait_for(lambda begun=begun: len(begun) == min(requests, 5))
        assert len(threads.threads) == min(requests, 5)
        answered.set()
        wait_for(lambda begun=begun: len(begun) == requests and not threads.active_count)
