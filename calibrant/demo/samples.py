"""Outputs for the drawn documents, with planted faults, and the rating that those faults deserve."""

import json
from dataclasses import dataclass
from random import Random
from typing import Any

from annotations.datasets import items
from annotations.images import image_store
from annotations.models import Item
from calibrant.demo import documents

# The chance of each fault, for the two made-up systems whose outputs are judged.
SYSTEMS = {"extractor-a": 0.30, "extractor-b": 0.14}
ORIGINS = {"traffic": 60, "edge_case": 30, "adversarial": 10}
SHARE_WITH_REFERENCE = 0.7
INVENTED_NAMES = ["Northgate Trading", "Oakfield Partners", "Pemberton Supplies"]


@dataclass
class Sample:
    item: Item
    faults: list[str]
    invented: bool
    untidy: bool

    @property
    def deserved(self) -> dict[str, str]:
        """Worked out from what was planted, and never from a judge."""
        quality = max(1, 4 - len(self.faults)) if self.faults else 5 - self.untidy
        return {"faithful": "no" if self.invented else "yes", "quality": str(quality)}


def draw(random: Random, key: str) -> Sample:
    document = random.choice([documents.invoice, documents.invoice, documents.chart])(random)
    system = random.choice(list(SYSTEMS))
    amount, name, spare = document.fields
    output, faults, invented, untidy = dict(document.truth), [], False, False

    def happens(weight: float = 1) -> bool:
        return random.random() < SYSTEMS[system] * weight

    if happens(0.7):
        at = random.randrange(1, 3)
        output[amount], invented = output[amount][:at] + output[amount][at + 1 :], True
        faults.append(f"A digit of {amount} is dropped.")
    elif happens(0.4):
        output[amount], invented = output[amount][:-1] + str((int(output[amount][-1]) + 5) % 10), True
        faults.append(f"The last digit of {amount} is misread.")
    elif happens(0.5):
        # Only a reference or the image shows this one, since the value is in the source text.
        output[amount] = document.decoy
        faults.append(f"{amount} is copied from the wrong place.")
    if happens(0.8):
        output[name], invented = random.choice(INVENTED_NAMES), True
        faults.append(f"{name} is invented.")
    elif happens():
        output[name], untidy = f"{output[name]}.", True
    if happens():
        del output[spare]
        faults.append(f"{spare} is missing.")
    metadata: dict[str, Any] = {"model": system, "kind": document.kind}
    metadata["origin"] = random.choices(list(ORIGINS), list(ORIGINS.values()))[0]
    item = items.build(
        key=key,
        images=[image_store.store(document.png)],
        instruction=document.instruction,
        output=json.dumps(output),
        reference=json.dumps(document.truth) if random.random() < SHARE_WITH_REFERENCE else "",
        source_text=document.transcript,
        metadata=metadata,
    )
    return Sample(item, faults, invented, untidy)


def draw_many(prefix: str, count: int) -> list[Sample]:
    """The same prefix gives the same samples."""
    return [draw(Random(f"{prefix}-{n}"), f"{prefix}-{n:03}") for n in range(1, count + 1)]
