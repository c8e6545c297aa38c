"""Made-up invoices and charts, each drawn from the values that a perfect extraction would give."""

import io
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cache
from random import Random
from typing import Any

from PIL import Image, ImageDraw, ImageFont

SELLERS = ["Alder Paper Mill", "Brightwell Tools", "Cobalt Freight", "Dunmore Dairy", "Eastgate Print", "Fenwick Glass"]
BUYERS = ["Harbour Books", "Ivy Lane Cafe", "Juniper Clinic", "Kestrel Cycles", "Linden School", "Marlow Hotel"]
GOODS = ["Copy paper", "Packing tape", "Shelf brackets", "Delivery", "Label rolls", "Window panes", "Repairs"]
MEASURES = ["Parcels shipped", "Tickets closed", "Units sold", "Visitors", "Orders received"]
REGIONS = ["North", "South", "East", "West", "Central"]
ACCENTS = ["#2f4b9a", "#1d6b55", "#8a3d2b", "#5b3f8f"]
INK, FAINT, RULE = "#1d2230", "#5f6675", "#d9dce3"


@dataclass
class Document:
    """`fields` names an amount, a name and one more field. `decoy` is another amount on the page."""

    kind: str
    truth: dict[str, str]
    png: bytes
    transcript: str
    fields: tuple[str, str, str]
    decoy: str

    @property
    def instruction(self) -> str:
        return f"Read this {self.kind}. Return JSON with the keys {', '.join(self.truth)}."


@cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)


@dataclass
class _Sheet:
    """A page that remembers what is written on it, which becomes the item's source text."""

    image: Image.Image
    words: list[str] = field(default_factory=list)

    @property
    def draw(self) -> ImageDraw.ImageDraw:
        return ImageDraw.Draw(self.image)

    def write(self, x: float, y: float, text: str, size: int = 18, colour: str = INK, anchor: str = "ls") -> None:
        self.draw.text((x, y), text, colour, _font(size), anchor)
        self.words.append(text)

    def finish(self, kind: str, truth: dict[str, str], fields: tuple[str, str, str], decoy: str) -> Document:
        file = io.BytesIO()
        self.image.save(file, "PNG", compress_level=2)
        return Document(kind, truth, file.getvalue(), "\n".join(self.words), fields, decoy)


def invoice(random: Random) -> Document:
    lines = {name: random.randrange(4_000, 190_000) / 100 for name in random.sample(GOODS, random.randint(2, 4))}
    day = date(2026, 1, 1) + timedelta(days=random.randrange(300))
    truth = {
        "number": f"INV-{random.randrange(100_000, 1_000_000)}",
        "date": day.isoformat(),
        "seller": random.choice(SELLERS),
        "buyer": random.choice(BUYERS),
        "total": f"{sum(lines.values()):.2f}",
    }
    sheet, accent = _Sheet(Image.new("RGB", (640, 520), "white")), random.choice(ACCENTS)
    sheet.draw.rectangle((0, 0, 640, 8), accent)
    sheet.write(40, 72, truth["seller"], 28, accent)
    sheet.write(600, 72, "Invoice", 22, FAINT, "rs")
    facts = [(40, "Billed to", truth["buyer"]), (290, "Number", truth["number"]), (470, "Date", f"{day:%d %b %Y}")]
    for x, caption, value in facts:
        sheet.write(x, 134, caption, 14, FAINT)
        sheet.write(x, 160, value)
    for row, (name, amount) in enumerate(lines.items()):
        y = 240 + 44 * row
        sheet.draw.line((40, y - 28, 600, y - 28), RULE)
        sheet.write(40, y, name)
        sheet.write(600, y, f"{amount:,.2f}", anchor="rs")
    sheet.draw.line((40, 420, 600, 420), INK, 2)
    sheet.write(40, 460, "Total due", 22)
    sheet.write(600, 460, f"${sum(lines.values()):,.2f}", 22, accent, "rs")
    return sheet.finish("invoice", truth, ("total", "buyer", "date"), f"{max(lines.values()):.2f}")


def chart(random: Random) -> Document:
    bars = dict(zip(REGIONS, random.sample(range(1_200, 9_900), len(REGIONS)), strict=True))
    top = max(bars, key=bars.__getitem__)
    title, year = random.choice(MEASURES), str(random.randrange(2019, 2027))
    truth = {"title": title, "year": year, "top_region": top, "top_value": str(bars[top])}
    sheet, accent = _Sheet(Image.new("RGB", (640, 440), "white")), random.choice(ACCENTS)
    sheet.write(40, 52, title, 26)
    sheet.write(600, 52, year, 20, FAINT, "rs")
    for column, (region, value) in enumerate(bars.items()):
        x, y = 96 + 112 * column, 384 - value * 0.028
        sheet.draw.rectangle((x - 36, y, x + 36, 384), accent)
        sheet.write(x, 410, region, 16, FAINT, "ms")
        sheet.write(x, y - 8, f"{value:,}", 16, anchor="ms")
    sheet.draw.line((40, 384, 600, 384), FAINT)
    return sheet.finish("chart", truth, ("top_value", "title", "year"), str(sorted(bars.values())[-2]))
