"""The README's path against a real server: by `--server` alone, and by the client alone."""

import json
import re
import shlex
import signal
import subprocess
import threading
import typing

import pytest

from calibrant.client import CalibrantError, Client, Item, replies
from tests import servers
from tests.calibrant.importing import making
from tests.calibrant.remote.conftest import ITEMS, truth

pytestmark = pytest.mark.process


def recipes(heading):
    """The blocks of code under that heading of the docs."""
    section = (servers.ROOT / "docs/client.md").read_text().split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


def write_outputs(work, right):
    rows = [
        {"instruction": f"Q{n}", "images": f"images/i{n}.png", "output": "right" if n < right else "wrong"}
        for n in range(20)
    ]
    (work / "outputs.jsonl").write_bytes(making.jsonl(rows))


def typed(reply, kind):
    """The reply has each key that its type promises."""
    assert kind.__required_keys__ <= reply.keys(), kind
    for name, hint in typing.get_type_hints(kind).items():
        if typing.is_typeddict(hint):
            typed(reply[name], hint)
        elif typing.get_origin(hint) is list and typing.is_typeddict(inner := typing.get_args(hint)[0]):
            for one in reply[name]:
                typed(one, inner)
    return reply


def refusal(act, *arguments, **options):
    with pytest.raises(CalibrantError) as raised:
        act(*arguments, **options)
    return raised.value.code


def test_by_the_commands_alone(server, work, program):
    def give(who, line, code=0):
        done = program(*shlex.split(line), "--server", server.url, "--token", server.tokens[who])
        assert done.returncode == code, done.stderr
        assert server.tokens[who] not in done.stdout + done.stderr
        return json.loads(done.stdout) if "--json" in line else done

    calls = server.provider.count
    first = "import items outputs.csv --dataset shots --rubric image-task --json"
    assert [give(who, first, 1)["code"] for who in ("ana", "sam")] == ["forbidden"] * 2
    assert (added := give("eve", first))["added"] == ITEMS and not added["without_images"]
    assert give("eve", "gate --check --dataset shots --json", 3)["result"] == "insufficient_data"
    give("eve", "import labels labels.csv --dataset shots")
    assert give("eve", "judge add sonnet.yaml --json")["judge"] == "sonnet@1"
    assert give("eve", "run sonnet --dataset shots --json")["failed"] == 0
    assert give("eve", "gate sonnet --dataset shots --json")["result"] == "passed"
    assert server.provider.count - calls == ITEMS

    here = server.site.run("report", "--dataset", "shots")
    assert "sonnet@1" in here.stdout
    assert give("eve", "report --dataset shots").stdout == here.stdout
    assert give("eve", "report --dataset nowhere --json", 2)["code"] == "not_found"

    assert "needs a lead" in give("eve", "promote sonnet --dataset shots", 1).stderr
    assert "acts as nobody else" in give("eve", "promote sonnet --dataset shots --as lee", 1).stderr
    assert "needs a lead" in give("eve", "user add max --role lead", 1).stderr
    assert give("lee", "promote sonnet --dataset shots --as lee --json")["lead"] == "lee"
    give("eve", "card --dataset shots --output card.html")
    assert "sonnet@1" in (work / "card.html").read_text()

    record, check = (block.replace("photos", "shots") for block in recipes("Fail a pull request on a regression"))
    variables = program.env | {"CALIBRANT_SERVER": server.url, "CALIBRANT_TOKEN": server.tokens["eve"]}

    def ci(block, right):
        write_outputs(work, right)
        script = block.replace("calibrant", shlex.join(program.words))
        return subprocess.run(script, shell=True, env=variables, capture_output=True, text=True)

    assert ci(record, right=16).returncode == 0
    calls = server.provider.count
    assert (ci(check, right=16).returncode, server.provider.count) == (0, calls)
    worse = ci(check, right=10)
    assert (worse.returncode, server.provider.count) == (1, calls + 6)
    assert "correctness pass rate fell from 80.0% to 50.0%" in worse.stdout


def test_by_the_client_alone(server, work):
    eve, lee, sam = server.eve, server.lee, server.sam
    for other in (server.ana, sam):
        assert refusal(other.create_dataset, "photos") == "forbidden"
        assert refusal(other.import_file, "photos", "items", "outputs.csv") == "forbidden"
    typed(eve.create_dataset("photos", rubric="image-task"), replies.Dataset)
    assert "photos" in [one["name"] for one in server.ana.datasets()]
    assert refusal(sam.score, "photos", Item("right")) == "no_live_judge"

    (recipe,) = recipes("Python")
    assert refusal(exec, recipe, {"server": server.url, "token": server.tokens["eve"]}) == "forbidden"  # at promote
    calls = server.provider.count
    exec(recipe, {"server": server.url, "token": server.tokens["lee"]})
    assert server.provider.count == calls + 1  # all but the score was there already

    assert sam.score("photos", Item("wrong"))["correctness"].passed is False
    assert [one["quality"].value for one in sam.results(sam.submit("photos", [Item("right")]), poll=0.05)] == [5]
    assert refusal(sam.report, "photos") == refusal(server.ana.gate, "photos", "sonnet") == "forbidden"

    run = typed(eve.run("photos", "sonnet@1"), replies.Run)
    listed = [typed(one, replies.ListedItem) for one in eve.items("photos")]
    assert len({one["id"] for one in listed}) == run["answered"] == len(eve.export("photos", "items")) > 100
    assert all(one["images"] for one in listed)
    assert (list(eve.failures(run["id"])), next(eve.runs("photos"))["id"]) == ([], run["id"])
    assert typed(eve.estimate("photos", "sonnet"), replies.RunPlan)["to_judge"] == 0
    assert typed(eve.report("photos"), replies.Report)["judges"][0]["kappa"]["value"] == 1
    assert typed(eve.gate("photos", "sonnet"), replies.GateResult)["attempts_left"] == 2
    assert typed(eve.gate_status("photos"), replies.GateStatus)["attempts_left"] == 2
    assert typed(eve.monitoring("photos"), replies.Monitoring)["live"] == "sonnet@1"
    assert "sonnet@1" in [typed(one, replies.Judge)["judge"] for one in eve.judges()]
    assert "image-task@1" in [typed(one, replies.Rubric)["rubric"] for one in eve.rubrics()]

    scores = [
        {
            "item_id": one["id"],
            "judge": "cosine",
            "criterion": "correctness",
            "value": 0.1 + 0.8 * ("right" in one["output"]),
        }
        for one in listed
    ]
    typed(eve.import_rows("photos", "verdicts", scores, raw=True), replies.Imported)
    assert typed(eve.fit("photos", "cosine", key="cut"), replies.Fit)["judge"] == "cut@1"
    compared = typed(eve.compare("photos", "sonnet", "cut"), replies.Comparison)
    assert [row["difference"]["value"] for row in compared["criteria"] if row["criterion"] == "correctness"] == [0]
    assert typed(eve.improve("photos", "sonnet", cap=50), replies.Search)["judge"] is None

    write_outputs(work, 16)
    (work / "baseline.json").write_text(
        json.dumps(typed(eve.score_file("photos", "outputs.jsonl"), replies.ScoredFile))
    )
    write_outputs(work, 10)
    assert eve.score_file("photos", work / "outputs.jsonl", baseline=work / "baseline.json")["regressions"]
    withdrawn = lee.promote("photos", action="withdraw", reason="To test it.")
    assert typed(withdrawn, replies.Decision)["action"] == "withdraw"


def test_systems_and_shadow_by_the_client_and_by_the_commands(server, work):
    eve, lee, sam = server.eve, server.lee, server.sam
    outputs = {f"i{n}": f"{'wrong' if n % 4 == 1 else 'right'} {n}" for n in range(24)}
    items = [Item(output, id=key, metadata={"system": "ab"[int(key[1:]) % 2]}) for key, output in outputs.items()]
    eve.import_rows("rivals", "items", items, sealed_share=0, overlap=1)
    eve.import_rows("rivals", "labels", [{"id": key, **truth(text)} for key, text in outputs.items()], annotator="cy")
    eve.run("rivals", eve.add_judge("sonnet.yaml")["judge"])
    found = typed(eve.systems("rivals", "sonnet", by="metadata.system", criterion="correctness"), replies.Systems)
    assert {row["system"]: row["raw_rate"]["value"] for row in found["criteria"][0]["systems"]} == {"a": 1, "b": 0.5}
    words = shlex.split("systems sonnet --dataset rivals --by metadata.system --criterion correctness --json")
    assert json.loads(eve.command(*words).output) == found

    assert refusal(eve.shadow, "rivals", "sonnet") == "forbidden"
    assert eve.command("shadow", "sonnet", "--dataset", "rivals").exit_code == 1
    assert typed(lee.shadow("rivals", "sonnet", daily_cap=2), replies.Shadow)["daily_cap"] == 2
    verdict = sam.score("rivals", Item("right", metadata={"system": "a"}), shadow=True)["correctness"]
    assert (verdict.value, verdict.calibrated, verdict.passed) == ("yes", False, None)
    assert sam.results(sam.submit("rivals", [Item("wrong")], shadow=True), poll=0.05)[0]["quality"].value == 2
    assert eve.monitoring("rivals", judge="sonnet@1", by="metadata.system")["judge"] == "sonnet@1"
    assert lee.stop_shadow("rivals")["judge"] is None
    assert lee.command("shadow", "sonnet", "--dataset", "rivals").exit_code == 0
    assert eve.shadow_status("rivals")["judge"] == "sonnet@1"


def test_imports_are_listed_in_pages_and_taken_back(server):
    eve = server.eve
    rubric = {"key": "short", "criteria": [{"key": "ok", "question": "Is it right?", "scale": "binary"}]}
    assert typed(eve.add_rubric(rubric), replies.SavedRubric)["rubric"] == "short@1"
    ids = [eve.import_rows("many", "items", [Item(f"Output {n}")], rubric="short")["import"] for n in range(21)]
    assert [typed(one, replies.PastImport)["id"] for one in eve.imports("many")] == ids[::-1]
    foreseen = typed(eve.unimport("many", ids[0], dry_run=True), replies.Removal)
    assert (foreseen["taken_back"], foreseen["items"]) == (False, 1)
    assert eve.unimport("many", ids[0], shown=foreseen["state"])["taken_back"]
    assert refusal(eve.import_rows, "many", "items", [{"id": "a"}]) == "bad_input"
    assert refusal(eve.import_rows, "many", "items", [Item("A")], overlap="two") == "bad_input"
    assert refusal(Client(server.url, "cal_unknown").datasets) == "authentication_failed"


def test_ctrl_c_pauses_the_run_and_nothing_is_paid_for_twice(server, work, program, monkeypatch):
    eve, go_on, calls = server.eve, threading.Event(), server.provider.count
    eve.import_rows("slow", "items", [Item(f"right {n}") for n in range(6)], sealed_share=0)
    eve.add_judge("sonnet.yaml")
    monkeypatch.setattr(server.provider, "reply", lambda request: go_on.wait(120) and request.verdict(**truth("")))
    words = ["run", "sonnet", "--dataset", "slow", "--concurrency", "1", "--server", server.url]
    words += ["--token", server.tokens["eve"], "--json"]
    with servers.running([*program.words, *words], env=program.env, stderr=subprocess.DEVNULL) as process:
        servers.wait_for(lambda: next(eve.runs("slow"), {}).get("in_flight"))
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    servers.wait_for(lambda: next(eve.runs("slow"))["state"] == "paused")
    go_on.set()
    assert (json.loads(program(*words).stdout)["answered"], server.provider.count) == (6, calls + 6)
