"""The pages of a search for better guidance."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.http import polling
from annotations.http.web import Request, errors_as_messages, page, shown
from annotations.models import Dataset, Role
from calibration.lab import new_versions
from calibration.lab.guidance import searches
from calibration.lab.queries import NewSearch, SearchAction, SearchChoice
from calibration.pages.lab_frame import again, show
from judging.versions import judges


@page(Role.ENGINEER)
def guidance(request: Request, dataset: Dataset) -> HttpResponse:
    """The choices are in the address, so the form that starts a search needs only a cap and the state it showed."""
    versions = new_versions.with_models(request.user, dataset)
    context = {"versions": versions, "earlier": searches.recent(dataset), "cap": request.POST.get("cap")}
    if not versions:
        return show(request, dataset, "guidance", **context)
    named = judges.get_version(request.GET["judge"], dataset) if request.GET.get("judge") else None
    version = named if named in versions else versions[0]
    assert version
    chosen = {"judge": str(version), "drafter": request.GET.get("drafter", "")}
    if request.method == "POST":
        with errors_as_messages(request):
            wanted = validate(chosen | {"cap": context["cap"], "shown": shown(request)}, NewSearch)
            return redirect("lab-search", searches.start(request.user, dataset, wanted).pk)
    try:
        context["plan"] = searches.plan_as_json(plan := searches.plan(request.user, dataset, SearchChoice(**chosen)))
        context["state"] = searches.before_start(plan)
    except (BadInput, Refused) as error:
        context["obstacle"] = error.full_text()
    about = {"version": version, "passed_over": named != version and named}
    return show(
        request, dataset, "guidance", under_way=searches.unfinished(dataset, version), **about, **chosen, **context
    )


@page(Role.ENGINEER)
def one_search(request: Request, pk: int) -> HttpResponse:
    search = searches.get(request.user, pk)
    if request.method == "POST":
        with errors_as_messages(request):
            sent = {"action": request.POST.get("action"), "cap": request.POST.get("cap") or None}
            searches.act(request.user, search, validate(sent | {"shown": shown(request)}, SearchAction))
        return again(request)
    context = {"search": search, "told": searches.as_json(search), "diff": searches.diff(search)}
    return show(request, search.dataset, "search", state=searches.state_of(search), **context)


@page(Role.ENGINEER)
def progress(request: Request, pk: int) -> HttpResponse:
    search = searches.get(request.user, pk)
    context = {"search": search, "told": searches.as_json(search)}
    return polling.fragment(request, search.state, "lab/parts/search_progress.html", context)


urlpatterns = [
    path("datasets/<name:d>/guidance", guidance, name="lab-guidance"),
    path("searches/<int:pk>", one_search, name="lab-search"),
    path("searches/<int:pk>/progress", progress, name="lab-search-progress"),
]
