"""The simulated items that Calibrant and Label Studio are both given: two criteria, overlap 2, sixty shared images."""

import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageDraw

IMAGES = 60
RUBRIC = """
key: shapes
criteria:
  - {key: quality, question: "How good is it?", scale: ordinal, levels: [1, 2, 3, 4, 5], pass_at: 4}
  - {key: correct, question: "Is it right?", scale: binary}
"""
PAIR_RUBRIC = """
key: pairs
criteria:
  - {key: better, question: "Which is better?", scale: preference}
"""


def photo(seed: int) -> Image.Image:
    """Grainy, so that as a JPEG it takes about 100 kB."""
    chance = random.Random(seed)
    grain = Image.frombytes("L", (800, 600), chance.randbytes(800 * 600)).point(lambda value: 180 + value // 8)
    image = grain.convert("RGB")
    for _ in range(4):
        x, y = chance.randrange(680), chance.randrange(480)
        ImageDraw.Draw(image).rectangle((x, y, x + 120, y + 120), fill=tuple(chance.randbytes(3)))
    return image


def draw_images(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(IMAGES):
        photo(number).save(folder / f"{number}.jpg", quality=80)


def rows(count: int) -> Iterator[dict[str, str]]:
    for number in range(count):
        yield {
            "image": f"{number % IMAGES}.jpg",
            "instruction": f"Count the squares in picture {number}, and say what they look like.",
            "output": f"The picture has {2 + number % 3} squares of one size on a pale, grainy ground. Each has a "
            "colour of its own, and two of them may touch.",
        }


def pairs(count: int) -> Iterator[dict[str, str]]:
    for number in range(count):
        sides = {"output_images_a": f"{2 * number % IMAGES}.jpg", "output_images_b": f"{(2 * number + 1) % IMAGES}.jpg"}
        yield {"instruction": f"Draw picture {number}: four squares on a pale, grainy ground."} | sides
