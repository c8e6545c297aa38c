"""A judge that is no language model goes through run, fit and gate: how like its reference a caption is.

pip install onnxruntime 'tokenizers>=1' huggingface_hub
python -m benchmarks.caption_similarity FOLDER [--sealed-share 0.7]

FOLDER holds flickr8k-expert: `rubric.yaml`, `items.jsonl` with its images, and `labels.csv`. The score is the cosine of
the two texts' embeddings by sentence-transformers/all-MiniLM-L6-v2. It never sees the photo.
"""

import argparse
import json
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from tests import servers

MODEL = "Xenova/all-MiniLM-L6-v2"  # the same weights, as ONNX
REVISION = "all-MiniLM-L6-v2"
JUDGE = f"{{key: minilm, rubric: caption-match, provider: custom, endpoint: minilm, revision: {REVISION}}}"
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


def results(site: servers.Site) -> list[list[str]]:
    run = step(site, "run", "minilm")
    rows = [["Run", f"{run['answered']} development items answered, {run['failed']} failed"]]
    fit = step(site, "fit", "minilm", "--key", "minilm-fitted")
    rows.append(["Fit: quadratic kappa, cross-fitted", in_words(fit["criteria"][0]["kappa"])])
    if fit["judge"] is None:
        return [*rows, ["Gate", "Not tried, as fitting gave no judge"]]
    return [*rows, ["Gate", step(site, "gate", fit["judge"])["result"]]]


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
        harness.print_table(["Step", "Result"], results(site))


if __name__ == "__main__":
    main()
