"""Sends a page's forms as a browser would: with the fields that were rendered, and no others."""

from dataclasses import dataclass
from urllib.parse import urljoin

import html5lib
from django.test import Client


def parse(response):
    return html5lib.parse(response.content.decode(), namespaceHTMLElements=False)


def text_of(element):
    return " ".join("".join(element.itertext()).split())


def text(response):
    """What a person reads in the page's main part."""
    return text_of(parse(response).find(".//main"))


def _values(control):
    if control.tag == "textarea":
        return [(control.text or "").replace("\n", "\r\n")]
    if control.tag == "select":
        options = list(control.iter("option"))
        chosen = [option for option in options if "selected" in option.attrib]
        return [
            one.get("value", text_of(one))
            for one in (chosen if "multiple" in control.attrib else chosen[-1:] or options[:1])
        ]
    if control.get("type") in ("checkbox", "radio"):
        return [control.get("value", "on")] if "checked" in control.attrib else []
    return [] if control.get("type") == "file" else [control.get("value", "")]


@dataclass
class Form:
    client: Client
    action: str
    method: str
    button: str
    fields: dict

    def submit(self, **changes):
        """Gives the page that the person ends on. A change must name a field that can be filled in."""
        assert set(changes) <= set(self.fields), f"the form has only {sorted(self.fields)}"
        return getattr(self.client, self.method)(self.action, self.fields | changes, follow=True)


def on_page(client, response):
    """A form for each button that sends one."""
    page = parse(response)
    url = response.wsgi_request.get_full_path()
    off = {one for group in page.iter() if "disabled" in group.attrib for one in group.iter()}
    for form in page.iter("form"):
        outside = [one for one in page.iter() if form.get("id") and one.get("form") == form.get("id")]
        controls = [one for one in dict.fromkeys([*form.iter(), *outside]) if one not in off]
        fields = {}
        for control in controls:
            if control.tag in ("input", "select", "textarea") and control.get("name"):
                fields.setdefault(control.get("name"), []).extend(_values(control))
        for button in controls:
            if button.tag == "button" and button.get("type", "submit") == "submit":
                action = urljoin(url, button.get("formaction") or form.get("action", ""))
                pressed = {button.get("name"): [button.get("value", "")]} if button.get("name") else {}
                method = button.get("formmethod") or form.get("method", "get")
                yield Form(client, action, method, text_of(button) or button.get("aria-label", ""), fields | pressed)


def find(client, page, button):
    """The first form with a button whose text starts so. `page` is an address, or a response."""
    response = client.get(page, follow=True) if isinstance(page, str) else page
    assert response.status_code == 200
    found = list(on_page(client, response))
    matching = [form for form in found if form.button.startswith(button)]
    assert matching, f"the page has only {[form.button for form in found]}"
    return matching[0]


def submit(client, page, button, /, **changes):
    return find(client, page, button).submit(**changes)
