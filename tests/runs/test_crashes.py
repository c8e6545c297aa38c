"""Real processes, killed in the middle of a run."""

import json
import random
import signal
import subprocess
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from tests import servers
from tests.fake_provider import Error, Says
from tests.runs import sites
from tests.servers import wait_for

ITEMS, CONCURRENCY = 1000, 16


def truth(number):
    return "no" if int(number) % 3 else "yes"


@pytest.fixture
def paid(provider):
    """Answers 30% of calls with 429 or 529, and counts the others by item."""
    counts, dice = Counter(), random.Random(0)

    def reply(request):
        if dice.random() < 0.3:
            return dice.choice([Error(429, retry_after=0.01), Error(529)])
        counts[number := request.output.split()[1]] += 1
        return request.verdict(correct=truth(number))

    provider.reply, provider.latency = reply, 0.02
    return counts


def verdicts(site):
    rows = map(json.loads, site.run("export", "verdicts", "--dataset", "photos").stdout.splitlines())
    return [(row["item_id"], row["value"]) for row in rows]


def check(site, paid, count, may_repeat):
    assert sorted(verdicts(site)) == sorted((str(number), truth(number)) for number in range(count))
    assert paid.total() - count <= may_repeat


def test_a_run_outlives_a_killed_worker_and_an_emptied_redis(provider, paid, postgres_port, tmp_path):
    port = servers.free_port()
    team = {"DATABASE_URL": servers.new_database(postgres_port), "REDIS_URL": f"redis://127.0.0.1:{port}/0"}
    site = servers.Site(tmp_path / "home", CALIBRANT_TRIES="30", **team)
    token = sites.prepare(site, tmp_path, ITEMS)
    with ExitStack() as stack:
        redis = stack.enter_context(ExitStack())
        redis.enter_context(servers.redis(port))
        # Neither has threads enough for the whole run, so both hold some of its items.
        doomed, _ = (stack.enter_context(site.start("worker", "--threads", CONCURRENCY - 4)) for _ in range(2))
        api = sites.Api(stack.enter_context(site.serve()).url, token)
        run = api("datasets/photos/runs", {"judge": "sonnet", "concurrency": CONCURRENCY})["id"]

        wait_for(lambda: len(paid) > 200, 300)
        doomed.kill()
        wait_for(lambda: len(paid) > 400, 300)
        redis.close()
        assert len(paid) < ITEMS
        redis.enter_context(servers.redis(port))
        wait_for(lambda: len(paid) == ITEMS, 600)
        wait_for(lambda: api(f"runs/{run}")["state"] == "finished")
    check(site, paid, ITEMS, may_repeat=CONCURRENCY)
    assert provider.most_in_flight <= CONCURRENCY


def test_a_busy_worker_that_holds_a_further_message_outlives_redis(provider, postgres_port, tmp_path):
    port, back, log = servers.free_port(), threading.Event(), tmp_path / "log"
    provider.reply = lambda request: (provider.count == 1 or back.wait(120)) and request.verdict(correct="yes")
    team = {"DATABASE_URL": servers.new_database(postgres_port), "REDIS_URL": f"redis://127.0.0.1:{port}/0"}
    site = servers.Site(tmp_path / "home", **team)
    token = sites.prepare(site, tmp_path, 6)
    with ExitStack() as stack, log.open("w") as errors:
        with servers.redis(port):
            # Three messages for two threads: one waits in the worker, which goes on asking Redis for a fourth.
            worker = stack.enter_context(site.start("worker", "--threads", 2, "--no-scheduler", stderr=errors))
            api = sites.Api(stack.enter_context(site.serve()).url, token)
            run = api("datasets/photos/runs", {"judge": "sonnet", "concurrency": 3})["id"]
            wait_for(lambda: provider.most_in_flight == 2)
        back.set()
        wait_for(lambda: worker.poll() is not None or "Cannot connect" in log.read_text())
        assert worker.poll() is None, log.read_text()
        stack.enter_context(servers.redis(port))
        stack.enter_context(site.start("scheduler"))
        wait_for(lambda: api(f"runs/{run}")["state"] == "finished")
        assert (worker.poll(), provider.count) == (None, 6)


def test_two_workers_hold_one_limit_on_concurrency_and_one_on_rate(provider, postgres_port, tmp_path):
    provider.latency = 1.5
    with servers.redis() as redis, ExitStack() as stack:
        limits = {"CALIBRANT_PROVIDER_CONCURRENCY": "5", "CALIBRANT_PROVIDER_RPM": "240"}
        site = servers.Site(
            tmp_path / "home", DATABASE_URL=servers.new_database(postgres_port), REDIS_URL=redis, **limits
        )
        sites.prepare(site, tmp_path, 40)
        for _ in range(2):
            stack.enter_context(site.start("worker", "--threads", 4))
        with site.start("run", "sonnet", "--dataset", "photos", "--concurrency", 32) as command:
            wait_for(lambda: provider.most_in_flight > 4)  # more than one worker can do
            provider.latency = 0
            assert command.wait(300) == 0
    assert (provider.count, provider.most_in_flight) == (40, 5)
    assert provider.requests[-1].at - provider.requests[1].at > 30 * 60 / 240


def test_the_embedded_worker_goes_on_after_the_server_is_killed(provider, paid, site, tmp_path):
    site.env["CALIBRANT_TRIES"] = "30"
    token = sites.prepare(site, tmp_path, ITEMS)
    with site.serve() as server:
        run = sites.Api(server.url, token)("datasets/photos/runs", {"judge": "sonnet", "concurrency": CONCURRENCY})[
            "id"
        ]
        wait_for(lambda: len(paid) > 400, 300)
    finished = [key for key, _ in verdicts(site)]
    assert 400 - CONCURRENCY <= len(finished) < ITEMS
    with site.serve() as server:
        wait_for(lambda: len(paid) == ITEMS, 600)
        wait_for(lambda: sites.Api(server.url, token)(f"runs/{run}")["state"] == "finished")
    check(site, paid, ITEMS, may_repeat=CONCURRENCY)
    assert {paid[key] for key in finished} == {1}


def test_the_command_does_only_what_is_missing_after_an_interruption_and_a_kill(provider, paid, site, tmp_path):
    sites.prepare(site, tmp_path, 200)
    # A suite that was started in the background ignores interruptions, and would hand that on.
    options = {"stdout": subprocess.PIPE, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with site.start("run", "sonnet", "--dataset", "photos", "--json", **options) as command:
        wait_for(lambda: len(paid) > 20)
        command.send_signal(signal.SIGINT)
        told = json.loads(command.communicate(timeout=120)[0])
    assert (command.returncode, told["state"], told["answered"]) == (1, "paused", paid.total())
    with site.start("run", "sonnet", "--dataset", "photos"):
        wait_for(lambda: len(paid) > told["answered"] + 20)
    assert site.json("run", "sonnet", "--dataset", "photos")["answered"] == 200
    check(site, paid, 200, may_repeat=8)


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
