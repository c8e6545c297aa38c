from itertools import groupby

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import content_disposition_header

from annotations import access
from annotations.datasets import dataset_settings
from annotations.http.web import Request, errors_as_messages, page, shown
from annotations.models import Role
from annotations.rubrics import diffs, rubric_versions
from annotations.rubrics.rubric_spec import RubricSpec


@page(Role.ENGINEER)
def rubric_list(request: Request) -> HttpResponse:
    rubric_versions.store_starters()
    datasets = list(access.datasets_for(request.user).order_by("name"))
    rows = [
        (next(versions), [dataset for dataset in datasets if dataset.rubric_version.rubric_id == rubric])
        for rubric, versions in groupby(rubric_versions.versions(), lambda version: version.rubric_id)
    ]
    return render(request, "rubrics/list.html", {"rows": rows, "starters": rubric_versions.STARTERS})


@page(Role.ENGINEER)
def rubric_page(request: Request, pk: int) -> HttpResponse:
    version = rubric_versions.by_id(pk)
    if request.method == "POST":
        with errors_as_messages(request):
            dataset = access.get_dataset(request.user, request.POST.get("dataset", ""), Role.ENGINEER)
            dataset_settings.pin(request.user, dataset, version, shown(request))
            messages.success(request, f"People now label {dataset} under {version}.")
        return redirect("rubric", pk)
    versions = list(version.rubric.versions.select_related("author").order_by("-number"))
    against = request.GET.get("against", str(version.number - 1))
    other = next((one for one in versions if str(one.number) == against), None)
    using = access.datasets_for(request.user).filter(rubric_version__rubric=version.rubric, archived_at=None)
    context = {
        "version": version,
        "versions": versions,
        "other": other,
        "changes": diffs.rubric_diff(other, version) if other else [],
        "datasets": [
            (
                one,
                [change.key for change in diffs.rubric_diff(one.rubric_version, version) if change.needs_labels],
                dataset_settings.pin_state(one),
            )
            for one in using.order_by("name")
        ],
    }
    return render(request, "rubrics/version.html", context)


@page(Role.ENGINEER)
def download(request: Request, pk: int) -> HttpResponse:
    version = rubric_versions.by_id(pk)
    name = content_disposition_header(True, f"{str(version).replace('/', '-')}.yaml")
    headers = {"Content-Type": "application/yaml; charset=utf-8", "Content-Disposition": name}
    return HttpResponse(RubricSpec.of(version).yaml(), headers=headers)


urlpatterns = [
    path("rubrics", rubric_list, name="rubrics"),
    path("rubrics/<int:pk>", rubric_page, name="rubric"),
    path("rubrics/<int:pk>/yaml", download, name="rubric-yaml"),
]
