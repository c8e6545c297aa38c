"""A client for the whole job, from an import to a live judge's scores. It needs only the standard library.

client = Client("https://calibrant.example", token)
score = client.score("invoices", Item(output=answer, images="scan.png"))
score["correct"].passed
"""

from calibrant.client.api import Client, Printed
from calibrant.client.connection import CalibrantError
from calibrant.client.scoring import Image as Image
from calibrant.client.scoring import Item, Score, Verdict
from calibrant.client.scoring import Text as Text

__all__ = ["CalibrantError", "Client", "Item", "Printed", "Score", "Verdict"]
