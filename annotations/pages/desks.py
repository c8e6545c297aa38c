"""The labelling and adjudication desks. Both are frames that `static/js/desk` fills through the API."""

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe

from annotations import access
from annotations.http.web import Request, page
from annotations.labelling import adjudication, labels
from annotations.models import Dataset, Role

HARD_REASONS = ["Blurred", "Odd layout", "Rubric unclear"]


def _frame(request: Request, dataset: Dataset, template: str) -> HttpResponse:
    config = {
        "dataset": dataset.name,
        "person": request.user.username,
        "api": reverse("api-next", args=[dataset.name]).removesuffix("next"),
    }
    limits = {"note": labels.MAX_NOTE_LENGTH, "hard": labels.MAX_HARD_REASON_LENGTH}
    context = {"dataset": dataset, "config": config, "limits": limits, "hard_reasons": HARD_REASONS}
    return render(request, template, context)


@require_safe
@ensure_csrf_cookie
@page(Role.ANNOTATOR)
def label(request: Request, dataset: Dataset) -> HttpResponse:
    access.check_change(request.user, dataset, Role.ANNOTATOR)
    return _frame(request, dataset, "desk/label.html")


@require_safe
@ensure_csrf_cookie
@page(Role.ANNOTATOR)
def adjudicate(request: Request, dataset: Dataset) -> HttpResponse:
    adjudication.check_adjudicator(request.user, dataset)
    return _frame(request, dataset, "desk/adjudicate.html")


urlpatterns = [
    path("datasets/<name:d>/label", label, name="desk"),
    path("datasets/<name:d>/adjudicate", adjudicate, name="adjudicate"),
]
