"""Finds the product's pages by following its links, and checks them."""

from collections import Counter, deque
from urllib.parse import parse_qs, urlsplit

import html5lib
from axe_playwright_python.base import AXE_SCRIPT
from django.urls import get_resolver, resolve

_LINKS = "[...document.querySelectorAll('a[href]')].filter(a => a.origin === location.origin).map(a => a.href)"
_REFERENCES = ("for", "form", "list", "aria-labelledby", "aria-describedby", "aria-controls")
_SERIOUS = """async () => (await axe.run({resultTypes: ['violations']})).violations
  .filter(found => ['serious', 'critical'].includes(found.impact))
  .map(found => `${found.id}: ${found.nodes[0].html.slice(0, 160)}`)"""


def faults(page):
    """What axe-core finds serious, dark on a phone and light on a desktop, and any sideways scrolling."""
    found = []
    page.evaluate(AXE_SCRIPT)
    for scheme, width in (("dark", 390), ("light", 1280)):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size({"width": width, "height": 800})
        found.extend((page.url, scheme, fault) for fault in page.evaluate(_SERIOUS))
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((page.url, f"wider than {width} px"))
    return found


def html_faults(text):
    """What the HTML standard's parser calls an error, an id that is used twice, and a reference to no id."""
    parser = html5lib.HTMLParser(namespaceHTMLElements=False)
    elements = list(parser.parse(text).iter())
    ids = Counter(element.get("id") for element in elements if element.get("id"))
    named = {name for element in elements for kind in _REFERENCES for name in element.get(kind, "").split()}
    twice = [f"id {name} twice" for name, count in ids.items() if count > 1]
    return [*parser.errors, *twice, *(f"no id {name}" for name in named - set(ids))]


def routes():
    return {pattern.name: pattern for module in get_resolver().url_patterns for pattern in module.url_patterns}


def sign_in(page, name, password):
    page.goto("/sign-in")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "sign-in" not in url)


def pages(page, *starts):
    """Opens each page that links lead to and that has a new route, dataset or query name. Gives its route's name.

    Its HTML must be valid.
    """
    waiting, seen = deque(starts), set()
    while waiting:
        url = waiting.popleft()
        parts = urlsplit(url)
        match = resolve(parts.path)
        traits = {(match.url_name, trait) for trait in [match.kwargs.get("d"), *parse_qs(parts.query)]}
        if traits <= seen:
            continue
        seen |= traits
        answer = page.request.get(url)
        assert answer.ok, f"{url} gave {answer.status}"
        if "html" in answer.headers["content-type"] and "content-disposition" not in answer.headers:
            assert html_faults(answer.text()) == [], url
            page.goto(url, wait_until="networkidle" if match.url_name in ("desk", "adjudicate") else "load")
            waiting.extend(page.evaluate(_LINKS))
            yield match.url_name
