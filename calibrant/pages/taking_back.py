from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.http.web import Request, errors_as_messages, page, shown
from annotations.models import Dataset, Role
from calibrant.importing import taking_back


@page(Role.ENGINEER)
def unimport(request: Request, dataset: Dataset, pk: int) -> HttpResponse:
    batch = taking_back.get(request.user, dataset, pk)
    if request.method == "POST":
        with errors_as_messages(request):
            removal = taking_back.take_back(request.user, dataset, pk, shown(request))
            messages.success(request, " ".join(removal.sentences))
            return redirect("files", dataset.name)
        return redirect("unimport", dataset.name, pk)
    removal = taking_back.foresee(request.user, dataset, pk)
    context = {
        "dataset": dataset,
        "import": batch,
        "removal": removal,
        "state": {"token": removal.state},
        "allowed": taking_back.may_take_back(request.user, batch),
    }
    return render(request, "files/unimport.html", context)


urlpatterns = [path("datasets/<name:d>/imports/<int:pk>/unimport", unimport, name="unimport")]
