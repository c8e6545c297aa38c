"""A judge that is no language model goes through run, fit, gate and shadow: how like its reference a caption is.

pip install onnxruntime 'tokenizers>=1' huggingface_hub
python -m benchmarks.caption_similarity FOLDER [--sealed-share 0.7]

FOLDER holds flickr8k-expert: `rubric.yaml`, `items.jsonl` with its images, and `labels.csv`. The score is the cosine of
the two texts' embeddings by sentence-transformers/all-MiniLM-L6-v2. It never sees the photo.

In shadow it scores the file's items as traffic. Those drawn for audit get the experts' ratings from `labels.csv`.
"""

import argparse
import base64
import csv
import json
import os
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from benchmarks import harness
from tests import servers
from tests.judging.runs.sites import Api

MODEL = "Xenova/all-MiniLM-L6-v2"  # the same weights, as ONNX
REVISION = "all-MiniLM-L6-v2"
JUDGE = f"{{key: minilm, rubric: caption-match, provider: custom, endpoint: minilm, revision: {REVISION}}}"
AUDIT_SHARE = 0.25
FILES = "CAPTION_SIMILARITY_FILES"


def download() -> list[str]:
    from huggingface_hub import hf_hub_download

    return [hf_hub_download(MODEL, name) for name in ("tokenizer.json", "onnx/model.onnx")]


@cache
def embedder() -> Callable[[str], np.ndarray]:
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    vocabulary, weights = json.loads(os.environ[FILES])
    tokenizer, model = Tokenizer.from_file(vocabulary).compile(), InferenceSession(weights)

    def embed(text: str) -> np.ndarray:
        ids = np.array([tokenizer.encode(text, padding=None).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = model.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    return embed


def judge(request: dict[str, Any]) -> dict[str, Any]:
    item, embed = request["item"], embedder()
    similarity = embed(item["output"]) @ embed(item["reference"])
    return {"verdicts": {"caption_match": {"raw_score": similarity}}, "revision": REVISION, "cost": 0}


def step(site: servers.Site, *arguments: object) -> dict[str, Any]:
    """A command on the dataset. Exit 1 and 3 are results too: no gain, not passed, or too little data."""
    done = site.run(*arguments, "--dataset", "flickr8k", "--json")
    if done.returncode not in (0, 1, 3) or "error" in (told := json.loads(done.stdout)):
        raise SystemExit(f"{arguments[0]}: {done.stdout}{done.stderr}")
    return told


def in_words(figure: dict[str, Any]) -> str:
    if figure["value"] is None:
        return f"undefined: {figure['reason']}"
    return f"{figure['value']:.2f} [{figure['low']:.2f}, {figure['high']:.2f}] on {figure['n']} items"


def audit(site: servers.Site, folder: Path) -> float:
    """Give each audited item its ratings, as if people had just made them. Gives the whole file's true pass rate."""
    harness.enter(site)
    from annotations.models import Dataset
    from calibration.scoring.audits import sampling
    from tests import factories

    dataset = Dataset.objects.get(name="flickr8k")
    [criterion], ratings = dataset.rubric_version.criteria, defaultdict(dict)
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            ratings[row["item_id"]][row["annotator"]] = row["value"]
    for scored in sampling.audited(dataset):
        for person, value in ratings[scored.key].items():
            factories.add_labels(dataset, person, {scored.audit_item: value}, criterion.key)
    gold = (median(map(criterion.definition.level, given.values())) for given in ratings.values())
    return mean(level >= criterion.pass_level for level in gold)


def in_shadow(site: servers.Site, folder: Path, judge: str) -> list[list[str]]:
    token = site.json("user", "add", "lee", "--role", "lead")["token"]
    step(site, "shadow", judge, "--as", "lee")
    with site.serve() as server:
        api = Api(server.url, token)
        share = {"audit_share": AUDIT_SHARE, "audit_daily_cap": 1_000}
        api.session.patch(f"{api.url}/datasets/flickr8k/production-settings", json=share).raise_for_status()
        for item in map(json.loads, (folder / "items.jsonl").read_text().splitlines()):
            item["images"] = [base64.b64encode((folder / name).read_bytes()).decode() for name in item["images"]]
            api("datasets/flickr8k/score?shadow=true", item)
        truth = audit(site, folder)
        [row] = api(f"datasets/flickr8k/monitoring?judge={judge}")["criteria"]
    return [
        ["Shadow: raw pass rate", in_words(row["raw_pass_rate"])],
        [f"Corrected by a {AUDIT_SHARE:.0%} audit", in_words(row["corrected_pass_rate"])],
        ["The experts' rate on all items", f"{truth:.2f}"],
    ]


def results(site: servers.Site, folder: Path) -> list[list[str]]:
    run = step(site, "run", "minilm")
    rows = [["Run", f"{run['answered']} development items answered, {run['failed']} failed"]]
    fit = step(site, "fit", "minilm", "--key", "minilm-fitted")
    rows.append(["Fit: quadratic kappa, cross-fitted", in_words(fit["criteria"][0]["kappa"])])
    if fit["judge"] is None:
        return [*rows, ["Gate", "Not tried, as fitting gave no judge"]]
    return [*rows, ["Gate", step(site, "gate", fit["judge"])["result"]], *in_shadow(site, folder, fit["judge"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sealed-share", default="0.7", help="the gate needs 50 of the 70 photos")
    args = parser.parse_args()
    environment = {
        FILES: json.dumps(download()),
        "CALIBRANT_ENDPOINT_MINILM_FUNCTION": "benchmarks.caption_similarity:judge",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(servers.ROOT), os.environ.get("PYTHONPATH")])),
    }
    with harness.scratch() as folder:
        site = harness.new_site(folder / "home", **environment)
        (folder / "judge.yaml").write_text(JUDGE)
        site.json("rubric", "add", args.folder / "rubric.yaml")
        site.json("judge", "add", folder / "judge.yaml")
        split = ["--rubric", "caption-match", "--sealed-share", args.sealed_share]
        step(site, "import", "items", args.folder / "items.jsonl", *split)
        step(site, "import", "labels", args.folder / "labels.csv")
        harness.print_table(["Step", "Result"], results(site, args.folder))


if __name__ == "__main__":
    main()
