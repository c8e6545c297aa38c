"""The real server, killed while its shadow judge is at work."""

import threading

import pytest

from tests.judging.providers.custom.own_judge import OwnJudge, says
from tests.judging.runs import crashing, sites
from tests.servers import wait_for

pytestmark = pytest.mark.process


def test_live_answers_never_wait_for_it_and_it_goes_on_after_a_kill(site, tmp_path):
    free = threading.Event()
    with OwnJudge() as theirs:
        theirs.reply = lambda _: free.wait(120) and says(cost=0.01)
        site.env |= crashing.ENVIRONMENT | theirs.environment
        token = sites.prepare(
            site, tmp_path, 1, judge="{key: mine, rubric: captions@1, provider: custom, endpoint: mine}"
        )
        site.run("shell", "-c", LIVE).check_returncode()
        site.json("shadow", "mine", "--dataset", "photos", "--as", "lee")
        with site.serve() as server:
            api = sites.Api(server.url, token)
            for number in range(10):
                assert api("datasets/photos/score", {"output": f"{number}", "reference": "1"})["judge"] == "rules@1"
            wait_for(lambda: theirs.requests)
        free.set()
        with site.serve() as server:
            api = sites.Api(server.url, token)
            wait_for(lambda: api("datasets/photos/shadow")["waiting"] == 0, 120)
            assert api("datasets/photos/monitoring")["shadow"]["paired"]["items"] == 10
    assert len(theirs.requests) == 11


LIVE = """
from annotations.models import Dataset, User
from tests.calibration.gate.helpers import make_live
from tests.judging import making
make_live(Dataset.objects.get(), making.version("rules", "rules"), User.objects.get(username="lee"))
"""
