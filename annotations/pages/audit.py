import json
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations import audit_trail
from annotations.http.web import Request, page
from annotations.models import Role

FILTERS = {"dataset": "dataset_name", "person": "actor__username", "action": "action"}


def _words(name: str) -> str:
    return name.replace(".", " ").replace("_", " ").capitalize()


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@page(Role.LEAD)
def trail(request: Request) -> HttpResponse:
    chosen = {name: request.GET.get(name, "") for name in FILTERS}
    events = Paginator(audit_trail.events(request.user, **chosen), 50).get_page(request.GET.get("page"))
    menus = []
    for name, column in FILTERS.items():
        values = {*audit_trail.events(request.user).order_by().values_list(column, flat=True).distinct(), chosen[name]}
        options = [(value, _words(value) if name == "action" else value) for value in sorted(filter(None, values))]
        menus.append((name, chosen[name], options))
    rows = [
        (event, _words(event.action), [(_words(k), _text(v)) for k, v in event.data.items() if v not in ("", None, [])])
        for event in events
    ]
    return render(request, "people/audit.html", {"page": events, "rows": rows, "menus": menus})


urlpatterns = [path("audit", trail, name="audit")]
