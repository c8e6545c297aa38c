"""What the crash tests share: a provider that often fails, and a check that each item was paid for once."""

import json
import random
from collections import Counter

from tests.fake_provider import Error

ITEMS, CONCURRENCY = 200, 16
# Long enough for a living worker on a busy machine to renew it, since a lapse would repeat its calls.
ENVIRONMENT = {"CALIBRANT_TRIES": "30", "CALIBRANT_WORKER_LEASE_SECONDS": "3"}


def truth(number):
    return "no" if int(number) % 3 else "yes"


def count_paid(provider):
    """Answers 30% of calls with 429 or 529, and counts the others by item."""
    counts, dice = Counter(), random.Random(0)

    def reply(request):
        if dice.random() < 0.3:
            return dice.choice([Error(429, retry_after=0.01), Error(529)])
        counts[number := request.output.split()[1]] += 1
        return request.verdict(correct=truth(number))

    provider.reply, provider.latency = reply, 0.1
    return counts


def verdicts(site):
    rows = map(json.loads, site.run("export", "verdicts", "--dataset", "photos").stdout.splitlines())
    return [(row["item_id"], row["value"]) for row in rows]


def check(site, paid, count, may_repeat):
    assert sorted(verdicts(site)) == sorted((str(number), truth(number)) for number in range(count))
    assert paid.total() - count <= may_repeat
