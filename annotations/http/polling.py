"""A part of a page that asks for itself again and again, and names the state that the page was drawn with.

The part's outer element includes `parts/poll.html`, and its view answers with `fragment`. Read the state once, before
anything else that the page shows, so that a change at any later moment loads the page again.
"""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRefresh


def fragment(request: HttpRequest, state: str, template: str, context: dict[str, Any]) -> HttpResponse:
    """The part drawn afresh or, where `state` is not the one that its page has, an order to load the whole page.

    Only a fresh part asks again, so the page is loaded once, however long that takes.
    """
    if request.GET.get("state", state) != state:
        return HttpResponseClientRefresh()
    return render(request, template, context)
