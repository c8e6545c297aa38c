from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.desk import waiting
from annotations.http.web import Request, page
from annotations.models import Assignment, Dataset, Role
from annotations.review import progress
from calibrant.datasets import next_steps


@page(Role.ANNOTATOR)
def overview(request: Request, dataset: Dataset) -> HttpResponse:
    done, yours = progress.progress(dataset), waiting.for_person(request.user, dataset)
    context = {
        "dataset": dataset,
        "progress": done,
        "waiting": yours,
        "yours": dataset.assignments.filter(state=Assignment.State.DONE, person=request.user).count(),
    }
    if request.user.is_engineer:
        steps = next_steps.steps(dataset, done, yours)
        context |= {"steps": steps, "next": next_steps.next_step(steps), "again": progress.to_label_again(dataset)}
    return render(request, "datasets/overview.html", context)


urlpatterns = [path("datasets/<name:d>/overview", overview, name="dataset")]
