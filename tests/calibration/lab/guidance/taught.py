"""A loopback model that misses one rule as a judge until its prompt states it, and as a drafter repeats the notes."""

import json
import re
import threading
from collections import Counter

RULE = "A caption that names a brand is wrong."


def output(number):
    return f"Output {number}: " + ["a cat", "a Brand X can", "nonsense"][number % 3]


def truth(text):
    return "yes" if "cat" in text else "no"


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
