from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from annotations.models import Dataset, Role
from annotations.web import Request, errors_on, page, posted
from judging import judges, limits, run_progress, runs
from judging.models import JudgeVersion

PAGE = 25


class LimitsForm(forms.Form):
    cap = forms.FloatField(label="Cap, US dollars", required=False, min_value=0)
    concurrency = forms.IntegerField(
        label="Items at once",
        required=False,
        min_value=1,
        max_value=limits.MAX_CONCURRENCY,
        widget=forms.NumberInput({"placeholder": limits.DEFAULT_CONCURRENCY}),
    )


class StartForm(LimitsForm):
    judge = forms.ChoiceField()
    limit = forms.IntegerField(
        label="Items", required=False, min_value=1, widget=forms.NumberInput({"placeholder": "All"})
    )
    batch = forms.BooleanField(label="Use Message Batches: half the price, with results within a day", required=False)

    def __init__(self, dataset: Dataset, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        versions = JudgeVersion.objects.filter(
            rubric_version__rubric=dataset.rubric_version.rubric, judge__dataset=None
        )
        self.judges = [str(version) for version in versions.select_related("judge").order_by("-pk")]
        self.fields["judge"] = forms.ChoiceField(choices=[(name, name) for name in self.judges])


@page(Role.ENGINEER)
def run_list(request: Request, dataset: Dataset) -> HttpResponse:
    form = StartForm(dataset, posted(request), initial={"judge": request.GET.get("judge")})
    if form.is_valid():
        with errors_on(form):
            options = dict(form.cleaned_data)
            version = judges.get_version(options.pop("judge"), dataset)
            items = runs.sample(dataset, options.pop("limit"))
            return redirect("run", runs.start(request.user, dataset, version, items=items, **options).pk)
    shown = Paginator(runs.runs_of(request.user).filter(dataset=dataset), PAGE).get_page(request.GET.get("page"))
    rows = run_progress.of_each(list(shown))
    context = {"dataset": dataset, "form": form, "page": shown, "rows": rows}
    return render(request, "runs/list.html", context | {"live": any(row.state == "running" for row in rows)})


@page(Role.ENGINEER)
def estimate(request: Request, dataset: Dataset) -> HttpResponse:
    form, plan = StartForm(dataset, request.GET), None
    if form.is_valid():
        with errors_on(form):
            version = judges.get_version(form.cleaned_data["judge"], dataset)
            plan = runs.plan(
                version, runs.sample(dataset, form.cleaned_data["limit"]), batch=form.cleaned_data["batch"]
            )
    return render(request, "runs/estimate.html", {"plan": plan, "form": form})


@page(Role.ENGINEER)
def one_run(request: Request, pk: int) -> HttpResponse:
    run = runs.get_run(request.user, pk)
    form = LimitsForm(posted(request), initial={"cap": run.cap, "concurrency": run.concurrency})
    if form.is_valid():
        with errors_on(form):
            return redirect("run", runs.act(request.user, run, request.POST.get("action", ""), **form.cleaned_data).pk)
    failures = Paginator(run_progress.failures(run), PAGE).get_page(request.GET.get("page"))
    context = {"dataset": run.dataset, "section": "Runs", "run": run, "form": form, "page": failures}
    return render(request, "runs/run.html", context | {"progress": run_progress.of(run)})


@page(Role.ENGINEER)
def progress(request: Request, pk: int) -> HttpResponse:
    """The part that polls. When the run's state changes, the whole page around it is loaded again."""
    run = runs.get_run(request.user, pk)
    if request.GET.get("state", run.state) != run.state:
        return HttpResponseClientRefresh()
    return render(request, "runs/progress.html", {"run": run})


urlpatterns = [
    path("datasets/<name:d>/runs", run_list, name="runs"),
    path("datasets/<name:d>/run-estimate", estimate, name="run-estimate"),
    path("runs/<int:pk>", one_run, name="run"),
    path("runs/<int:pk>/progress", progress, name="run-progress"),
]
