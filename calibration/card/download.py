"""The judge card as one HTML file that needs no server."""

from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpResponse
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from annotations.models import Actor
from calibration.card import judge_card
from calibration.models import Attempt

STYLESHEETS = ["calibrant", "figures", "gate"]


def as_html(actor: Actor, attempt: Attempt) -> str:
    styles = "\n".join(Path(str(finders.find(f"css/{name}.css"))).read_text("utf-8") for name in STYLESHEETS)
    return render_to_string("gate/card.html", {"card": judge_card.disclosed(actor, attempt), "styles": styles})


def attached(response: HttpResponse, attempt: Attempt, extension: str) -> HttpResponse:
    name = slugify(f"judge card {attempt.version.judge} {attempt.version.number}".replace("/", " "))
    response["Content-Disposition"] = content_disposition_header(True, f"{name}.{extension}") or ""
    return response
