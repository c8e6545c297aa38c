"""A real vision model as the judge of `flickr8k-expert`, through both protocols.

Start a server that speaks Chat Completions and the Messages API, such as llama.cpp's, and then:

    python -m benchmarks.local_vision DATA_FOLDER --url http://127.0.0.1:18700

With `--check` it only gives each judge to `calibrant judge check`, which takes a few calls.
"""

import argparse
import json
import random
import subprocess
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks import harness
from tests.servers import Site

DATASET = "flickr"
PROVIDERS = ("openai", "anthropic")
HEADER = ["Provider", "Items", "Answered", "Failed", "Calls", "Values given", "Kappa", "Spearman", "Median call", "Run"]


def counted(values: list[object]) -> str:
    return ", ".join(f"{value}: {count}" for value, count in sorted(Counter(map(str, values)).items())) or "none"


def load(site: Site, folder: Path, data: Path, count: int) -> None:
    """A seeded sample of the items, with the experts' labels on them."""
    items = [json.loads(line) for line in (data / "items.jsonl").read_text(encoding="utf-8").splitlines()]
    items = random.Random(0).sample(items, count)
    (folder / "images").mkdir()
    for name in {name for item in items for name in item["images"]}:
        (folder / name).write_bytes((data / name).read_bytes())
    (folder / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
    header, *labels = (data / "labels.csv").read_text(encoding="utf-8").splitlines()
    chosen = {item["id"] for item in items}
    (folder / "labels.csv").write_text("\n".join([header, *(row for row in labels if row.split(",")[0] in chosen)]))
    rubric = site.json("rubric", "add", data / "rubric.yaml")["rubric"]
    site.json("import", "items", folder / "items.jsonl", "--dataset", DATASET, "--rubric", rubric, "--development")
    site.json("import", "labels", folder / "labels.csv", "--dataset", DATASET)


def add_judge(site: Site, folder: Path, provider: str, model: str) -> str:
    settings = {"key": provider, "rubric": "caption-match", "provider": provider, "model": model, "max_tokens": 400}
    (folder / "judge.yaml").write_text(json.dumps(settings | ({"temperature": 0} if provider == "openai" else {})))
    return site.json("judge", "add", folder / "judge.yaml")["judge"]


def judge(site: Site, folder: Path, provider: str, model: str) -> list[object]:
    from annotations.models import SYSTEM, Dataset
    from calibration.agreement import report
    from judging.models import Call, Verdict

    name = add_judge(site, folder, provider, model)
    usage = harness.measure(site.command("run", name, "--dataset", DATASET, "--concurrency", 1), site.env)
    [row] = [row for row in report.build(SYSTEM, Dataset.objects.get()).rows if str(row.version) == name]
    verdicts = Verdict.objects.filter(version__provider=provider).select_related("definition")
    seconds = [call.seconds or 0 for call in Call.objects.filter(version__provider=provider)]
    return [
        f"`{provider}`",
        row.counts["items"],
        row.counts["answered"],
        counted([verdict.failure for verdict in verdicts if verdict.failure]),
        len(seconds),
        counted([verdict.definition.value(verdict.level) for verdict in verdicts if not verdict.failure]),
        row.figures.kappa,
        row.figures.spearman,
        f"{median(seconds):.1f} s",
        f"{usage.seconds / 60:.1f} min",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of flickr8k-expert")
    parser.add_argument("--url", required=True, help="the model server, without /v1")
    parser.add_argument("--model", default="smolvlm")
    parser.add_argument("--items", type=int, default=40)
    parser.add_argument("--check", action="store_true", help="check the judges, and do not run them")
    args = parser.parse_args()
    addresses = {"ANTHROPIC_BASE_URL": args.url, "OPENAI_BASE_URL": f"{args.url}/v1"}
    with harness.scratch() as folder:
        site = harness.new_site(folder / "home", ANTHROPIC_API_KEY="dummy", OPENAI_API_KEY="dummy", **addresses)
        load(site, folder, args.data, args.items)
        if args.check:
            for provider in PROVIDERS:
                name = add_judge(site, folder, provider, args.model)
                subprocess.run(site.command("judge", "check", name), env=site.env, check=False)
            return
        harness.enter(site)
        harness.print_table(HEADER, [judge(site, folder, provider, args.model) for provider in PROVIDERS])


if __name__ == "__main__":
    main()
