"""Finds the product's pages by following its links."""

from collections import deque
from urllib.parse import parse_qs, urlsplit

from django.urls import get_resolver, resolve

_LINKS = "[...document.querySelectorAll('a[href]')].filter(a => a.origin === location.origin).map(a => a.href)"


def routes():
    return {pattern.name: pattern for module in get_resolver().url_patterns for pattern in module.url_patterns}


def sign_in(page, name, password):
    page.goto("/sign-in")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "sign-in" not in url)


def pages(page, *starts):
    """Opens one page for each route, dataset and set of query names that links lead to. Gives each route's name."""
    waiting, seen = deque(starts), set()
    while waiting:
        url = waiting.popleft()
        parts = urlsplit(url)
        match = resolve(parts.path)
        kind = (match.url_name, match.kwargs.get("d"), frozenset(parse_qs(parts.query)))
        if kind in seen:
            continue
        seen.add(kind)
        answer = page.request.get(url)
        assert answer.ok, f"{url} gave {answer.status}"
        if "html" in answer.headers["content-type"] and "content-disposition" not in answer.headers:
            page.goto(url, wait_until="load")
            waiting.extend(page.evaluate(_LINKS))
            yield match.url_name
