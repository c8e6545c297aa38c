from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.http.web import Request, page
from annotations.models import Dataset, Role
from annotations.review import composition, pilot, progress, slices


@page(Role.ENGINEER)
def pilot_page(request: Request, dataset: Dataset) -> HttpResponse:
    reviews = pilot.review(request.user, dataset, reveal=request.method == "POST")
    if request.method == "POST":
        return redirect(request.path)
    context = {
        "dataset": dataset,
        "pilot": progress.pilot(dataset),
        "reviews": reviews,
        "withheld": any(review.withheld for review in reviews),
        "again": progress.to_label_again(dataset),
    }
    return render(request, "quality/pilot.html", context)


@page(Role.ENGINEER)
def make_up_page(request: Request, dataset: Dataset) -> HttpResponse:
    found = composition.describe(request.user, dataset, request.GET.get("field", ""))
    context = {"dataset": dataset, "make_up": found, "thin": slices.THIN}
    return render(request, "quality/make_up.html", context)


urlpatterns = [
    path("datasets/<name:d>/pilot", pilot_page, name="pilot"),
    path("datasets/<name:d>/make-up", make_up_page, name="make-up"),
]
