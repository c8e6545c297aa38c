"""A loopback model that misses one rule as a judge until its prompt states it, and as a drafter repeats the notes."""

import json
import random
import re
import threading
from collections import Counter

RULE = "A caption that names a brand is wrong."


def output(number):
    return f"Output {number}: " + ["a cat", "a Brand X can", "nonsense"][number % 3]


def truth(text):
    return "yes" if "cat" in text else "no"


def add_items(site, folder):
    """Sixty, with their labels, to a real process's dataset `photos`."""
    texts = {f"i{n}": output(n) for n in range(60)}
    labels = [
        {"item_id": key, "annotator": "one", "criterion": "correct", "value": truth(text), "note": RULE}
        for key, text in texts.items()
    ]
    for kind, rows in {"items": [{"id": key, "output": text} for key, text in texts.items()], "labels": labels}.items():
        (folder / f"{kind}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        site.json("import", kind, folder / f"{kind}.jsonl", "--dataset", "photos")


def is_draft(request):
    return "<guidance>" in request.text


class Model:
    """`paid` counts the answers to each request."""

    def __init__(self):
        self.paid, self._lock = Counter(), threading.Lock()

    def __call__(self, request):
        with self._lock:
            self.paid[json.dumps(request.body, sort_keys=True)] += 1
        return self.draft(request) if is_draft(request) else request.verdict(correct=self.value(request))

    def draft(self, request):
        notes = re.findall(r"<label>\n\w+\. (.+)\n</label>|<ruling>\n(.+)\n</ruling>", request.text)
        learned = sorted({"".join(note) for note in notes})
        return json.dumps({"guidance": " ".join(["Judge each caption with care.", *learned])})

    def value(self, request):
        return "yes" if "Brand" in request.output and RULE not in request.system else truth(request.output)


class Guessing(Model):
    """Every verdict is wrong one time in four, afresh for each prompt, so that some drafts lead by luck."""

    def __init__(self, seed):
        super().__init__()
        self.seed = seed

    def draft(self, request):
        return json.dumps({"guidance": f"Try {len(self.paid)}."})

    def value(self, request):
        wrong = random.Random(f"{self.seed} {request.system} {request.output}").random() < 0.25
        return "yes" if (truth(request.output) == "yes") != wrong else "no"
