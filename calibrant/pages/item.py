from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from annotations import access
from annotations.datasets import splits
from annotations.http.web import Request, errors_as_messages, page, shown
from annotations.labelling import adjudication, label_status
from annotations.models import Role
from annotations.review import slices
from judging.verdicts import item_answers


@page(Role.ENGINEER)
def item_page(request: Request, pk: int) -> HttpResponse:
    item = access.get_item(request.user, pk)
    splits.record_study(request.user, item.dataset, [pk])
    withheld = request.method != "POST" and item_answers.would_unblind(request.user, item)
    context = {
        "dataset": item.dataset,
        "item": item,
        "metadata": [(name, slices.name_of(item, f"metadata.{name}")) for name in item.metadata],
    }
    if not withheld:
        record = item_answers.reveal(request.user, pk)
        criteria = [(one, label_status.gold_state(item, one.definition)) for one in record.criteria]
        context |= {"record": record, "criteria": criteria}
        context["fields_disputed"] = label_status.field_disputes(item.dataset).filter(item=item).exists()
    return render(request, "items/item.html", context)


@require_POST
@page(Role.ENGINEER)
def send_back(request: Request, pk: int) -> HttpResponse:
    item = access.get_item(request.user, pk)
    with errors_as_messages(request):
        criterion = item.dataset.rubric_version.criterion(request.POST.get("criterion", ""))
        adjudication.refer(request.user, item, criterion.definition, request.POST.get("reason", ""), shown(request))
        messages.success(request, f"Sent {criterion.key} back for adjudication.")
    return redirect("item", pk)


urlpatterns = [
    path("items/<int:pk>", item_page, name="item"),
    path("items/<int:pk>/send-back", send_back, name="item-send-back"),
]
