"""What the lab's pages share: their empty state and the runs that they wait for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.core.errors import naming
from annotations.core.specs import validate
from annotations.http import polling
from annotations.http.web import Request, View, errors_as_messages, page
from annotations.models import Dataset, Role, Split
from calibration.lab import advice, costs
from calibration.lab.diagnosis import Findings
from calibration.lab.queries import Price
from calibration.lab.scope import NothingJudged, Scope
from judging.calls.money import dollars
from judging.models import Run
from judging.runs import run_actions, run_progress


def show(request: Request, dataset: Dataset, template: str, **context: Any) -> HttpResponse:
    return render(request, f"lab/{template}.html", {"dataset": dataset} | context)


def _show_empty(request: Request, scope: Scope) -> HttpResponse:
    key = scope.key(request.GET.get("criterion", ""))
    if raw := scope.raw_row(key):
        prompt = Findings(scope, raw).next_step
    else:
        prompt = advice.before_results(request.user, scope.dataset, judged=bool(scope.versions))
    return show(request, scope.dataset, "empty", scope=scope, key=key, prompt=prompt, raw=raw)


def studying(view: Callable[[Request, Scope], HttpResponse]) -> View:
    """For a page that needs verdicts on labelled items. With none, it says how to get some."""

    @page(Role.ENGINEER)
    @wraps(view)
    def scoped(request: Request, dataset: Dataset) -> HttpResponse:
        watch_runs(request, dataset)
        scope = Scope(request.user, dataset)
        try:
            return view(request, scope)
        except NothingJudged:
            return _show_empty(request, scope)

    return scoped


def again(request: Request) -> HttpResponse:
    return redirect(request.get_full_path())


def save_prices(request: Request, dataset: Dataset) -> HttpResponse:
    """Takes the form in `lab/parts/prices.html`."""
    with errors_as_messages(request):
        prices = []
        for judge, amount in zip(request.POST.getlist("judge"), request.POST.getlist("price"), strict=False):
            with naming(judge):
                prices.append(validate({"judge": judge, "per_thousand": amount or None}, Price))
        for price in prices:
            costs.state(request.user, dataset, price)
        messages.success(request, "Saved the prices.")
    return again(request)


@dataclass
class Waiting:
    """The development runs that are not over."""

    runs: list[run_progress.Progress]

    @property
    def state(self) -> str:
        return "running" if any(run.state == Run.State.RUNNING for run in self.runs) else "idle"


def watch_runs(request: Request, dataset: Dataset) -> Waiting:
    """For `lab/parts/running.html`. Call it before reading any figure, or a run that ends meanwhile is missed."""
    found = run_actions.runs_of(request.user).filter(dataset=dataset, split__kind=Split.Kind.DEVELOPMENT)
    waiting = Waiting(run_progress.of_each(list(found.filter(state__in=[Run.State.RUNNING, Run.State.PAUSED]))))
    vars(request)["waiting"] = waiting
    return waiting


def say_started(request: Request, started: list[Run], cap: float | None = None) -> None:
    """A run that was under way already is joined, and keeps a cap that it had."""
    names = ", ".join(str(run.version) for run in started)
    messages.success(request, f"Started {names}." if started else "There was nothing left to judge.")
    for run in started:
        if cap is None and run.cap is not None:
            messages.warning(request, f"Run {run.pk} was under way already, so its cap of {dollars(run.cap)} holds.")


@page(Role.ENGINEER)
def progress(request: Request, dataset: Dataset) -> HttpResponse:
    """The part that polls. Once nothing is running, the page around it is loaded again."""
    state = watch_runs(request, dataset).state
    return polling.fragment(request, state, "lab/parts/running.html", {"dataset": dataset})


urlpatterns = [path("datasets/<name:d>/lab-progress", progress, name="lab-progress")]
