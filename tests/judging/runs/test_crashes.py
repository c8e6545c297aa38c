"""The server and the command on one machine, killed in the middle of a run."""

import json
import signal
import subprocess

import pytest

from tests.fake_provider import Says
from tests.judging.runs import crashing, sites
from tests.judging.runs.crashing import CONCURRENCY, ENVIRONMENT, ITEMS, check, verdicts
from tests.servers import wait_for


@pytest.fixture(autouse=True)
def _short_leases(provider, site):
    site.env |= ENVIRONMENT


@pytest.fixture
def paid(provider):
    return crashing.count_paid(provider)


def test_the_embedded_worker_goes_on_after_the_server_is_killed(provider, paid, site, tmp_path):
    token = sites.prepare(site, tmp_path, ITEMS)
    with site.serve() as server:
        api = sites.Api(server.url, token)
        run = api("datasets/photos/runs", {"judge": "sonnet", "concurrency": CONCURRENCY})["id"]
        wait_for(lambda: len(paid) > 80, 300)
    finished = [key for key, _ in verdicts(site)]
    assert 80 - CONCURRENCY <= len(finished) < ITEMS
    with site.serve() as server:
        wait_for(lambda: len(paid) == ITEMS, 600)
        wait_for(lambda: sites.Api(server.url, token)(f"runs/{run}")["state"] == "finished")
    check(site, paid, ITEMS, may_repeat=CONCURRENCY)
    assert {paid[key] for key in finished} == {1}


def test_the_command_does_only_what_is_missing_after_an_interruption_and_a_kill(provider, paid, site, tmp_path):
    sites.prepare(site, tmp_path, 120)
    with site.start("run", "sonnet", "--dataset", "photos", "--json", stdout=subprocess.PIPE) as command:
        wait_for(lambda: len(paid) > 20)
        command.send_signal(signal.SIGINT)
        told = json.loads(command.communicate(timeout=120)[0])
    assert (command.returncode, told["state"], told["answered"]) == (1, "paused", paid.total())
    with site.start("run", "sonnet", "--dataset", "photos"):
        wait_for(lambda: len(paid) > told["answered"] + 20)
    assert site.json("run", "sonnet", "--dataset", "photos")["answered"] == 120
    check(site, paid, 120, may_repeat=8)


def test_a_message_batch_is_collected_after_a_kill(provider, site, tmp_path):
    sites.prepare(site, tmp_path, 10)
    provider.hold_batches = True
    with site.start("run", "sonnet", "--dataset", "photos", "--batch"):
        wait_for(lambda: provider.batches)
    provider.hold_batches = False
    assert site.json("run", "sonnet", "--dataset", "photos")["answered"] == 10
    assert (len(provider.batches), provider.count) == (1, 10)


@pytest.mark.parametrize("protocol", ["anthropic", "openai"])
def test_an_inspecting_judge_killed_between_rounds_gives_one_verdict(provider, site, tmp_path, protocol):
    judge = sites.JUDGE.replace("anthropic", protocol) + "tools: [read_text]\n"
    sites.prepare(site, tmp_path, 1, judge=judge, source_text="Total 7,450")
    provider.script(Says(tools=[("read_text", {})]), lambda request: command.kill() or request.verdict(correct="no"))
    with site.start("run", "sonnet", "--dataset", "photos") as command:
        assert command.wait(120) == -signal.SIGKILL
    assert verdicts(site) == []
    provider.script(Says(tools=[("read_text", {})]))
    assert site.json("run", "sonnet", "--dataset", "photos")["answered"] == 1
    assert verdicts(site) == [("0", "yes")]
