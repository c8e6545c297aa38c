"""Pairs of drawn pictures from made-up generators, with simulated labels and a judge that likes what comes first."""

import io
from itertools import combinations, product
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

from annotations.datasets import items
from annotations.images import image_store
from annotations.models import Actor, Dataset, Item
from calibrant.demo import failing, labellers

JUDGE = "simulated-hasty"
LEFT_TO_LABEL = 12
TAKES_THE_FIRST = 0.55  # the judge's chance of not looking
# Each generator's chance of getting the count wrong, and the same for the colour and for the shape.
SYSTEMS = {"painter-a": 0.12, "painter-b": 0.3, "painter-c": 0.5}

_COUNTS = ("two", "three", "four")
_COLOURS = {"red": "#d64545", "green": "#3f9b5b", "blue": "#3d6fd1", "yellow": "#e8b931"}
_CORNERS = {"circles": 48, "squares": 4, "triangles": 3, "hexagons": 6}
_WORDS = (_COUNTS, tuple(_COLOURS), tuple(_CORNERS))
_SIZE = 320


class Pair(NamedTuple):
    item: Item
    better: str  # the side with fewer planted faults


def draw() -> list[Pair]:
    """For each prompt, every two of the generators' pictures."""
    pairs: list[Pair] = []
    for wanted in product(*_WORDS):
        prompt = f"Draw {' '.join(wanted)}."
        made = {system: _generate(Random(f"{system}-{prompt}"), wanted, slips) for system, slips in SYSTEMS.items()}
        for two in combinations(SYSTEMS, 2):
            key = f"pair-{len(pairs) + 1:03}"
            a, b = Random(key).sample(two, 2)
            (image_a, faults_a), (image_b, faults_b) = made[a], made[b]
            sides = {"output_images_a": [image_a], "output_images_b": [image_b]}
            item = items.build(key=key, images=[], instruction=prompt, metadata={"system_a": a, "system_b": b}, **sides)
            pairs.append(Pair(item, "tie" if faults_a == faults_b else "a" if faults_a < faults_b else "b"))
    return pairs


def _generate(random: Random, wanted: tuple[str, ...], slips: float) -> tuple[str, int]:
    """The stored picture, and in how many ways it departs from the prompt."""
    count, colour, shape = drawn = [
        random.choice([other for other in known if other != word]) if random.random() < slips else word
        for word, known in zip(wanted, _WORDS, strict=True)
    ]
    picture, file = Image.new("P", (_SIZE, _SIZE), "#f6f3ec"), io.BytesIO()
    for column, row in random.sample(list(product((1, 3), repeat=2)), _COUNTS.index(count) + 2):
        centre = [at * _SIZE // 4 + random.randint(-16, 16) for at in (column, row)]
        bounds = (centre[0], centre[1], random.randint(38, 58))
        ImageDraw.Draw(picture).regular_polygon(bounds, _CORNERS[shape], fill=_COLOURS[colour])
    picture.save(file, "PNG")
    return image_store.store(file.getvalue()), sum(map(str.__ne__, wanted, drawn))


def bring_files(actor: Actor, dataset: Dataset, drawn: list[Pair]) -> None:
    labels = [
        (pair.item.key, person, _choice(pair, Random(f"{person}-{pair.item.key}"), slips))
        for pair in drawn[:-LEFT_TO_LABEL]
        for person, (slips, _) in list(labellers.HABITS.items())[: dataset.overlap]
    ]
    failing.bring(actor, dataset, "labels", ("item", "annotator", "value"), labels)
    verdicts = [(pair.item.key, JUDGE, _verdict(pair, first), first) for pair in drawn for first in "ab"]
    failing.bring(actor, dataset, "verdicts", ("item", "judge", "value", "shown_first"), verdicts)


def _choice(pair: Pair, random: Random, slips: float) -> str:
    return random.choice(["a", "tie", "b"]) if random.random() < slips else pair.better


def _verdict(pair: Pair, shown_first: str) -> str:
    random = Random(f"{JUDGE}-{pair.item.key}")
    if random.random() < TAKES_THE_FIRST:
        return shown_first
    return _choice(pair, Random(f"{JUDGE}-{pair.item.key}-{shown_first}"), 0.06)
