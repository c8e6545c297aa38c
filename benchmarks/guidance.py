"""How often a search claims a gain where the prompt makes no difference, against a loopback judge.

python -m benchmarks.guidance [--searches 30]
"""

import argparse
import json
from collections import Counter

from benchmarks import harness
from tests.calibration.lab.guidance import taught
from tests.fake_provider import FakeProvider
from tests.judging.runs import sites


def search(provider: FakeProvider, seed: int) -> str:
    provider.reply = taught.Guessing(seed)
    with harness.scratch() as folder:
        site = harness.new_site(folder / "home", **provider.environment)
        sites.prepare(site, folder, 1)
        taught.add_items(site, folder)
        done = json.loads(site.run("improve", "sonnet", "--dataset", "photos", "--cap", 5, "--json").stdout)
    assert done["status"] == "finished", done
    return "gain" if done["judge"] else "unused" if done["criteria"][0]["difference"]["value"] is None else "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=30)
    with FakeProvider() as provider:
        found = Counter(search(provider, seed) for seed in range(parser.parse_args().searches))
    row = [found.total(), found["gain"] + found["none"], found["gain"]]
    harness.print_table(["Searches", "Reached the held-out items", "Claimed a gain"], [row])


if __name__ == "__main__":
    main()
