from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.desk import waiting
from annotations.http.web import Request, page
from annotations.models import Assignment, Dataset, Role
from annotations.review import progress
from calibrant.datasets import next_steps
from calibrant.datasets.prompts import Outlook
from calibration.gate import gate_status


@page(Role.ANNOTATOR)
def overview(request: Request, dataset: Dataset) -> HttpResponse:
    done, yours = progress.progress(dataset), waiting.for_person(request.user, dataset)
    labelled = dataset.assignments.filter(state=Assignment.State.DONE, person=request.user).count()
    gate = gate_status.of(request.user, dataset) if request.user.is_engineer else None
    outlook = Outlook(request.user, dataset, done.total, yours, labelled, gate)
    context = {"dataset": dataset, "progress": done, "outlook": outlook, "prompt": outlook.prompt}
    if gate:
        context |= {"steps": next_steps.steps(dataset, done, yours), "again": progress.to_label_again(dataset)}
    return render(request, "datasets/overview.html", context)


urlpatterns = [path("datasets/<name:d>/overview", overview, name="dataset")]
