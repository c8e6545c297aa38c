from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.http.web import Request, page
from annotations.models import Dataset, Role
from annotations.review import slices
from calibration import policy
from calibration.agreement import quality


@page(Role.ENGINEER)
def quality_page(request: Request, dataset: Dataset) -> HttpResponse:
    found = quality.measure(request.user, dataset)
    context = {
        "dataset": dataset,
        "quality": found,
        "progress": found.progress,
        "alphas": [one.people.alpha for one in found.criteria],
        "line": policy.in_force(dataset).min_kappa,
        "thin": slices.THIN,
    }
    return render(request, "quality/people.html", context)


urlpatterns = [path("datasets/<name:d>/quality", quality_page, name="quality")]
