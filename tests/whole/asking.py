"""Asks every route, and follows every link, with no browser and with nothing left changed."""

import io
import re
import zipfile
from collections import deque
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

from django.db import transaction
from django.test import Client
from django.urls import resolve, reverse

from tests import forms
from tests.whole import crawling, world
from tests.whole.route_table import BODIES

METHODS = ["get", "post", "put", "patch", "delete"]


def calls(made):
    """The name, method, path and address of each thing that a route can be asked."""
    for name, route in crawling.routes().items():
        path = re.sub(r"<\w+:(\w+)>", r"{\1}", str(route.pattern))
        view = getattr(route.callback, "cls", None)
        for method in [method for method in METHODS if hasattr(view, method)] if view else ["get", "post"]:
            yield name, method, path, reverse(name, kwargs=world.arguments(made, path))


def _readable(data):
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data.decode(errors="replace")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return "\n".join(name + _readable(archive.read(name)) for name in archive.namelist())


def ask(person, method, url, given=None):
    """By default with next to nothing in the body. The response's `body` is its text, unpacked if it is an archive."""
    client = Client(raise_request_exception=False)
    with transaction.atomic():
        if person:
            client.force_login(person)
        given = given or BODIES.get(resolve(urlsplit(url).path).url_name, {})
        url, body = (url, given) if method == "post" else (url if "?" in url else f"{url}?{urlencode(given)}", None)
        response = getattr(client, method)(url, body, **{"content_type": "application/json"} if "/api/" in url else {})
        response.body = _readable(response.getvalue()) if response.status_code != 500 else ""
        transaction.set_rollback(True)
    return response


def follow_links(person):
    """Each address that the person's pages link to, with its response. One query of each kind is enough."""
    waiting, seen = deque(["/"]), set()
    while waiting:
        url = waiting.popleft()
        parts = urlsplit(url)
        match = resolve(parts.path)
        ids = match.kwargs.get("pk") if match.url_name.startswith(("judge", "run", "attempt")) else None
        kind = (match.url_name, match.kwargs.get("d"), ids, *sorted(parse_qs(parts.query)))
        if kind not in seen:
            seen.add(kind)
            response = ask(person, "get", url)
            yield url, response
            if "html" in response.get("Content-Type", "") and not response.streaming:
                links = (urljoin(url, link.get("href", "")) for link in forms.parse(response).iter("a"))
                waiting.extend(link.partition("#")[0] for link in links if link.startswith("/"))
