from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.models import Dataset, Role
from annotations.progress import progress
from annotations.web import Request, page


@page(Role.ANNOTATOR)
def overview(request: Request, dataset: Dataset) -> HttpResponse:
    return render(request, "datasets/overview.html", {"dataset": dataset, "progress": progress(dataset)})


urlpatterns = [path("datasets/<name:d>/overview", overview, name="dataset")]
