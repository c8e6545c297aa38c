from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.http.web import Request, asked, page
from annotations.models import Dataset, Role
from calibration import live_judge, policy
from calibration.agreement import confusion, humans, report
from calibration.agreement.inputs import Cell

SHOWN = {
    "wrong": "All disagreements",
    "false_pass": "Bad outputs that it passed",
    "false_fail": "Good outputs that it failed",
    "failed": "No usable answer",
    "provisional": "Provisional gold",
    "stale": "Stale verdicts",
    "changed": "Gold changed after a verdict was seen",
    "all": "All items",
}


@page(Role.ENGINEER)
def report_page(request: Request, dataset: Dataset) -> HttpResponse:
    found, live = report.build(request.user, dataset), live_judge.live(dataset)
    context = {"dataset": dataset, "report": found, "line": policy.in_force(dataset).min_kappa}
    return render(request, "report/report.html", context | {"live": live.version if live else None})


@page(Role.ENGINEER)
def confusion_page(request: Request, dataset: Dataset) -> HttpResponse:
    if not request.GET.get("judge"):
        return redirect("report", dataset.name)
    cell = asked(request, Cell)
    found = confusion.look(request.user, dataset, cell)
    context = {
        "dataset": dataset,
        "cell": cell,
        "shown": SHOWN.get(cell.show or ""),
        "with_failures": cell.show in ("false_pass", "false_fail") and found.row.sample.failures,
        "confusion": found,
        "row": found.row,
        "page": found.page,
        "people": humans.agreement(found.row.pool, found.row.criterion),
        "line": policy.in_force(dataset).min_kappa,
    }
    return render(request, "report/confusion.html", context)


urlpatterns = [
    path("datasets/<name:d>/report", report_page, name="report"),
    path("datasets/<name:d>/confusion", confusion_page, name="confusion"),
]
