"""Pins a release: `python -m tests.releases.record CHECKOUT FOLDER`.

A simulated team uses that checkout's program, through its commands and its API alone, until every table has a row.
`FOLDER` gets the names that the release offers and, for each database, what it stored and what it answered.
"""

import csv
import io
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import requests
from PIL import Image

from tests import servers
from tests.fake_provider import FakeProvider

PASSWORD = "a long test password"
D = "datasets/photos"
CRITERIA = [
    {"key": "correct", "question": "Is it right?", "scale": "binary"},
    {"key": "quality", "question": "How good?", "scale": "ordinal", "levels": [1, 2, 3, 4, 5], "pass_at": 4},
    {"key": "tone", "question": "Which tone?", "scale": "nominal", "levels": ["plain", "华丽"]},
]
CLAUDE = {"provider": "anthropic", "model": "claude-sonnet-5-6"}
JUDGES = {
    "sonnet": CLAUDE,
    "inspecting": CLAUDE | {"tools": ["zoom", "read_text"]},
    "local": {"provider": "openai", "model": "small", "temperature": 0},
    "routed": {"provider": "routed", "first": "local@1", "then": "sonnet@1", "escalate_on": {"correct": ["no"]}},
}
IMPORTS = [
    "items sealed.jsonl --dataset photos --rubric captions@1 --sealed-share 1",
    "items development.jsonl --dataset photos --development",
    "labels labels.csv --dataset photos",
    "verdicts verdicts.csv --dataset photos",
    "items invoices.jsonl --dataset invoices --rubric fields@1 --sealed-share 0",
    "items references.jsonl --dataset invoices",
]
READ = f"""datasets people rubrics/1 rubrics/3 judges/1 judges/2 judges/3 judges/4 judges/5 judges/6 judges/7
    runs/1 attempts/1 verdicts/1 verdicts/100 suggestions/1 scored/1 score-batches/1 items/101 items/101/answers
    {D}/settings {D}/policy {D}/promotions {D}/report {D}/examples {D}/production-settings {D}/imports
    {D}/export?table=items {D}/export?table=labels {D}/export?table=gold {D}/export?table=history
    datasets/invoices/export?table=items datasets/invoices/export?table=history datasets/invoices/export?table=gold
    datasets/invoices/export?table=verdicts datasets/invoices/check-settings datasets/invoices/asides"""


def truth(number):
    return {
        "correct": ["no", "yes"][number % 2],
        "quality": str(1 + number % 5),
        "tone": ["plain", "华丽"][number % 3 % 2],
    }


def reply(request):
    """Right about each numbered output, but for a few in development and all in production."""
    if "descriptions" in (request.schema or {}).get("properties", {}):
        return {
            request.schema["required"][0]: "Colours count.",
            "question": "Are the colours right?",
            "descriptions": {"no": "", "yes": ""},
        }
    number = int(request.output.split()[1])
    return request.verdict(**truth(number + (number >= 108)))


def write_files(folder):
    def item(number, **fields):
        Image.new("RGB", (32, 24), (number, 0, 0)).save(folder / f"{number}.png")
        made = {
            "id": f"i{number}",
            "images": [f"{number}.png"],
            "instruction": "Describe it.",
            "output": f"Output {number}",
        }
        return made | fields

    def lines(name, rows):
        (folder / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))

    def sheet(name, who, people, numbers):
        rows = [[f"i{n}", person, *pair] for n in numbers for person in people for pair in truth(n).items()]
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["item_id", who, "criterion", "value"], *rows])

    extra = {"context": "A shop.", "reference": "Red.", "environment_state": "Day.", "metadata": {"model": "v2"}}
    lines("sealed.jsonl", [item(n) for n in range(100)])
    lines("development.jsonl", [item(n, **extra) for n in range(100, 112)])
    sheet("labels.csv", "annotator", ["simulated-1", "Émile"], range(112))
    sheet("late.csv", "annotator", ["simulated-3"], range(100, 104))
    sheet("verdicts.csv", "judge", ["vendor/model.1"], range(100, 112))
    invoices = [item(n, output={"total": n, "buyer": "华东"}) for n in range(200, 204)]
    lines("invoices.jsonl", invoices)
    lines("references.jsonl", [row | {"reference": row["output"]} for row in invoices[2:]])


class Caller:
    def __init__(self, url, token):
        self.url, self.headers = url, {"Authorization": f"Bearer {token}"}

    def __call__(self, method, path, body=None, **options):
        answer = requests.request(method, f"{self.url}/api/v1/{path}", json=body, headers=self.headers, **options)
        assert answer.ok, f"{method} {path}: {answer.text}"
        if "table=" in path:
            return [json.loads(line) for line in io.BytesIO(answer.content)]
        return answer.json() if answer.content else None


def label_invoices(ana, ben, lee):
    for person, total in ((ana, 7), (ben, 8)):
        answer = {
            "values": {"correct": truth(total)["correct"]},
            "note": "=The total.",
            "corrections": {"/total": total},
            "take_next": False,
        }
        handed = person("post", "datasets/invoices/next")
        person("post", f"assignments/{handed['assignment']}/labels", answer)
    ruling = {
        "item": handed["item"]["id"],
        "values": {"correct": "no"},
        "corrections": {"/total": 7},
        "reason": "Seven.",
    }
    lee("post", "datasets/invoices/rulings", ruling)
    revised = f"assignments/{ana('post', 'datasets/invoices/next')['assignment']}/labels"
    ana("post", revised, {"values": {"correct": "no"}, "take_next": False})
    following = ana("post", revised, {"values": {"correct": "yes"}, "revision": 1})["next"]
    ana("post", f"assignments/{following['assignment']}/skip", {"take_next": True})
    lee("post", "datasets/invoices/asides", {"person": "ben", "reason": "Still in training."})
    lee("put", "datasets/invoices/check-settings", {"tolerance": 0, "fields": {"total": {"type": "integer"}}})
    lee("put", "datasets/invoices/ocr", {"on": True})


def improve_judges(site, eve):
    for key, settings in JUDGES.items():
        eve("post", "judges", {"key": key, "rubric": "captions@1"} | settings)
        site.json("run", key, "--dataset", "photos", *["--batch"] * (key == "sonnet"))
    eve("post", "judges", {"key": "rules", "rubric": "fields@1", "provider": "rules"})
    site.json("run", "rules", "--dataset", "invoices")
    site.json("probe", "sonnet", "repeat", "--dataset", "photos")
    eve("post", f"{D}/prices", {"judge": "vendor/model.1", "per_thousand": 2.5})
    eve("get", "items/101/answers")
    eve("post", "items/109/failure-modes", {"name": "small print"})
    eve("post", "items/110/example")
    eve("post", f"{D}/examples", {"judge": "inspecting"})
    eve("post", "items/111/example")
    eve("post", f"suggestions/{eve('post', f'{D}/suggestions', {'judge': 'sonnet'})['suggestion']}", {})
    eve("post", f"{D}/uploads", files={"file": ("more.csv", "id,output\nnew,Text")})


def go_live(site, provider, lee, sam):
    lee("patch", f"{D}/policy", {"min_kappa": 0.75})
    assert site.json("gate", "sonnet@1", "--dataset", "photos", "--as", "eve")["result"] == "passed"
    site.json("promote", "sonnet@1", "--dataset", "photos", "--as", "lee")
    lee("patch", f"{D}/production-settings", {"audit_share": 1, "audit_daily_cap": 2, "retention_days": 3650})
    provider.model = "claude-renamed"
    for number in (300, 301, 302):
        sam("post", f"{D}/score", {"output": f"Output {number}"})
    sam("post", f"{D}/score-batches", {"items": [{"output": "Output 303"}]})
    servers.wait_for(lambda: lee("get", f"{D}/monitoring")["alarms"], 180)


def use(site, provider, files):
    """Gives what the release answered, and a lead's token."""
    roles = {"lee": "lead", "eve": "engineer", "ana": "annotator", "ben": "annotator", "sam": "service"}
    password = {name: ["--password", PASSWORD] * (role != "service") for name, role in roles.items()}
    tokens = {name: site.json("user", "add", name, "--role", roles[name], *password[name])["token"] for name in roles}
    with site.serve() as server:
        lee, eve, ana, ben, sam = (Caller(server.url, token) for token in tokens.values())
        eve("post", "rubrics", {"key": "captions", "criteria": CRITERIA})
        eve("post", "rubrics", {"key": "fields", "criteria": CRITERIA[:1]})
        for kind, name, *flags in map(str.split, IMPORTS):
            site.json("import", kind, files / name, *flags)
        label_invoices(ana, ben, lee)
        improve_judges(site, eve)
        go_live(site, provider, lee, sam)
        provider.hold_batches = True
        eve("post", "judges", {"key": "waiting", "rubric": "fields@1"} | CLAUDE)
        eve("post", "datasets/invoices/runs", {"judge": "waiting", "batch": True})
        servers.wait_for(lambda: len(provider.batches) == 2)
        lee("patch", "datasets/invoices/settings", {"restricted": True, "members": ["ana", "ben", "eve"]})
        lee("post", "invitations", {"role": "annotator"})
        with requests.Session() as browser:
            browser.get(f"{server.url}/sign-in")
            wrong = {"username": "ben", "password": "wrong", "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            browser.post(f"{server.url}/sign-in", wrong)
    return tokens["lee"]


def interrupt_an_import(site, files):
    """The database refuses to mark any part as written, so the import stops where a crash could have stopped it."""
    if url := site.env["DATABASE_URL"]:
        database, body = psycopg.connect(url, autocommit=True), "EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    else:
        database, body = sqlite3.connect(f"{site.env['CALIBRANT_HOME']}/calibrant.sqlite3"), "BEGIN SELECT no(); END"
    with closing(database):
        database.execute(f"CREATE TRIGGER crash BEFORE DELETE ON annotations_importpart FOR EACH ROW {body}")
        assert site.run("import", "labels", files / "late.csv", "--dataset", "photos").returncode
        database.execute("DROP TRIGGER crash" + " ON annotations_importpart" * bool(url))
        assert database.execute("SELECT * FROM annotations_importpart").fetchall()


def record(checkout, folder, url):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, FakeProvider() as provider:
        files, home = Path(scratch, "files"), Path(scratch, "home")
        files.mkdir()
        write_files(files)
        provider.reply = reply
        environment = provider.environment | {"DATABASE_URL": url, "CALIBRANT_PROVIDER_RPM": "60000"}
        site = servers.Site(home, checkout, migrated=False, **environment)
        token = use(site, provider, files)
        interrupt_an_import(site, files)
        if url:
            dump = [servers.program("pg_dump"), "--no-owner", "--file", home / "postgresql.sql", url]
            subprocess.run(dump, check=True)
        shutil.make_archive(folder / "home", "zip", home)
        shutil.make_archive(folder / "files", "zip", files)
        pinned = {"stored_at": str(datetime.now(UTC)), "token": token, "imports": IMPORTS, "judges": [*JUDGES]}
        site.json("backup", folder / "backup.zip")
        with site.serve() as server:
            pinned["answers"] = {path: Caller(server.url, token)("get", path) for path in READ.split()}
        (folder / "pinned.json").write_text(json.dumps(pinned, ensure_ascii=False) + "\n")
    with zipfile.ZipFile(folder / "backup.zip") as backup:
        tables = json.loads(backup.read("manifest.json"))["tables"]
    assert (empty := [name for name in tables if not tables[name]["rows"]]) == ["annotations_importpart"], empty


if __name__ == "__main__":
    checkout, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as home, servers.postgres() as port:
        script = [sys.executable, Path(__file__).with_name("names.py")]
        names = subprocess.check_output(script, env=servers.Site(home, checkout, migrated=False).env)
        record(checkout, folder / "sqlite", "")
        record(checkout, folder / "postgresql", servers.new_database(port, migrated=False))
    (folder / "names.txt").write_bytes(names)
