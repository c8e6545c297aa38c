from itertools import groupby
from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import content_disposition_header, urlencode
from django.views.decorators.http import require_POST

from annotations import access
from annotations.core.errors import CalibrantError, Forbidden, NotFound, Refused
from annotations.http.web import Request, errors_as_messages, page, shown
from annotations.models import Dataset, Role
from annotations.rubrics import diffs
from judging import providers
from judging.checkup import checkups
from judging.models import JudgeVersion
from judging.outcomes import ProviderFault
from judging.runs import estimates
from judging.verdicts import try_item
from judging.versions import judges, restricted_examples


@page(Role.ENGINEER)
def judge_list(request: Request) -> HttpResponse:
    found = judges.versions(request.user).select_related("judge__dataset")
    newest = [next(versions) for _, versions in groupby(found, lambda version: version.judge_id)]
    context = {
        "made": [restricted_examples.as_shown(request.user, version) for version in newest if not version.is_recorded],
        "recorded": [version for version in newest if version.is_recorded],
    }
    return render(request, "judges/list.html", context)


def _datasets(request: Request, version: JudgeVersion) -> list[Dataset]:
    """Those that the version can judge, with the one that was asked for first."""
    found = access.datasets_for(request.user).filter(rubric_version__rubric=version.rubric_version.rubric)
    found = found if version.can_score else found.filter(pk=version.judge.dataset_id or 0)
    asked = request.GET.get("dataset")
    return sorted(found, key=lambda one: (one.name != asked, bool(one.archived_at), one.name))


def _preview(request: Request, version: JudgeVersion, dataset: Dataset) -> dict[str, Any]:
    try:
        restricted_examples.check_open(request.user, version)
        item = try_item.find_item(request.user, dataset, request.GET.get("item", ""))
        later = access.development_items(dataset).filter(pk__gt=item.pk).order_by("pk")
        about = {
            "item": item,
            "next": later.values_list("key", flat=True).first(),
            "state": try_item.state(version, item),
        }
        if version.example_gold and "item" not in request.GET:  # seeing the examples' gold is the reader's choice
            return about | {"held_back": True, "estimate": estimates.estimate(version, [item])}
        return about | {
            "openings": try_item.first_prompts(request.user, version, item),
            "estimate": estimates.estimate(version, [item]),
        }
    except CalibrantError as error:
        return {"problem": error.message}


def _checkup(request: Request, version: JudgeVersion, datasets: list[Dataset]) -> dict[str, Any]:
    dataset = next((one for one in datasets[:1] if not one.archived_at), None)
    try:
        return {"checkup": checkups.offer(request.user, version, dataset), "checkup_dataset": dataset}
    except Forbidden:  # its examples are closed to this person, who cannot run it either
        return {}


@page(Role.ENGINEER)
def judge_page(request: Request, pk: int) -> HttpResponse:
    version = judges.get_by_pk(request.user, pk)
    readable = restricted_examples.as_shown(request.user, version)
    context: dict[str, Any] = {"version": readable}
    if version.is_recorded:
        return render(request, "judges/recorded.html", context)
    if request.method == "POST":
        try:
            dataset = access.get_dataset(request.user, request.POST.get("dataset", ""), Role.ENGINEER)
            item = try_item.find_item(request.user, dataset, request.POST.get("item", ""))
            return redirect("verdict", try_item.try_item(request.user, version, item, shown=shown(request)).pk)
        except ProviderFault as fault:
            context["fault"] = fault.advice()
        except (Forbidden, NotFound, Refused) as error:
            context["fault"] = error.message
    kin = judges.versions(request.user).filter(judge=version.judge)
    versions = [restricted_examples.as_shown(request.user, one) for one in kin]
    earlier = next((one for one in versions if one.number == version.number - 1), None)
    datasets = _datasets(request, version)
    context |= {
        "versions": versions,
        "earlier": earlier,
        "yaml": judges.as_yaml(readable),
        "diff": diffs.words(judges.as_yaml(earlier), judges.as_yaml(readable)) if earlier else None,
        "facts": providers.of(version).facts(version),
        "members": providers.of(version).members(version),
        "has_form": providers.of(version).has_form,
        "datasets": datasets,
        **_checkup(request, version, datasets),
    }
    return render(
        request, "judges/version.html", context | (_preview(request, version, datasets[0]) if datasets else {})
    )


@require_POST
@page(Role.ENGINEER)
def check(request: Request, pk: int) -> HttpResponse:
    version, name = judges.get_by_pk(request.user, pk), request.POST.get("dataset", "")
    dataset = access.get_dataset(request.user, name, Role.ENGINEER) if name else None
    with errors_as_messages(request):
        checkups.check(request.user, version, dataset, shown=shown(request))
    return redirect(f"{reverse('judge', args=[pk])}?{urlencode({'dataset': name, 'checked': '1'})}")


@page(Role.ENGINEER)
def download(request: Request, pk: int) -> HttpResponse:
    version = restricted_examples.as_shown(request.user, judges.get_by_pk(request.user, pk))
    name = content_disposition_header(True, f"{str(version).replace('/', '-')}.yaml")
    headers = {"Content-Type": "application/yaml; charset=utf-8", "Content-Disposition": name}
    return HttpResponse(judges.as_yaml(version), headers=headers)


urlpatterns = [
    path("judges", judge_list, name="judges"),
    path("judges/<int:pk>", judge_page, name="judge"),
    path("judges/<int:pk>/check", check, name="judge-check"),
    path("judges/<int:pk>/yaml", download, name="judge-yaml"),
]
