from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Max
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations import asides, controls, diffs, people, queue, rubrics
from annotations.errors import BadInput
from annotations.models import Dataset, Label, Role, User
from annotations.pages.home import DescriptionField, OverlapField, ShareField
from annotations.web import Request, errors_as_messages, errors_on, page


class GeneralForm(forms.Form):
    description = DescriptionField()
    overlap = OverlapField()
    sealed_share = ShareField()
    show_reference = forms.BooleanField(
        label="Show labellers the reference", required=False, help_text="They never see which system made an output."
    )


@page(Role.ENGINEER)
def dataset_settings(request: Request, dataset: Dataset) -> HttpResponse:
    action, now = request.POST.get("action"), controls.settings_of(dataset)
    form = GeneralForm(request.POST if action == "general" else None, initial=now.model_dump())
    for name, field in form.fields.items():
        field.disabled = bool(dataset.archived_at) or (name != "description" and not request.user.is_lead)
    if dataset.settled_at:
        form.fields["sealed_share"].help_text += " Work has begun here, so a change applies to later imports only."
    if form.is_valid():
        with errors_on(form):
            controls.change(request.user, dataset, controls.Settings(**form.cleaned_data))
            messages.success(request, "Saved.")
            return redirect(request.path)
    elif request.method == "POST" and not form.is_bound:
        with errors_as_messages(request):
            messages.success(request, _act(request, dataset, action))
        return redirect(request.path)
    candidate = rubrics.get_version(request.GET.get("rubric") or str(dataset.rubric_version))
    context = {
        "dataset": dataset,
        "form": form,
        "versions": rubrics.versions(),
        "candidate": candidate,
        "changes": diffs.rubric_diff(dataset.rubric_version, candidate),
        "members": now.members,
    }
    return render(request, "datasets/settings.html", context | (_for_leads(dataset) if request.user.is_lead else {}))


def _act(request: Request, dataset: Dataset, action: str | None) -> str:
    actor, data = request.user, request.POST
    person = data.get("person", "")
    match action:
        case "pin":
            controls.pin(actor, dataset, rubrics.get_version(data.get("rubric", "")))
            return f"People now label under {dataset.rubric_version}."
        case "members":
            members = {people.named(name) for name in data.getlist("members")}
            controls.set_members(actor, dataset, restricted="restricted" in data, members=members)
            return f"The dataset is open to {'its members and to leads' if dataset.restricted else 'every account'}."
        case "release":
            count = controls.release_leases(actor, dataset, people.named(person) if person else None)
            return f"Leases released: {count:,}."
        case "aside":
            count = asides.set_aside(actor, dataset, people.named(person), data.get("reason", ""))
            return f"Labels of {person} set aside: {count:,}. Their slots are queued again."
        case "restore":
            return f"Labels of {person} brought back: {asides.restore(actor, dataset, people.named(person)):,}."
        case "archive" | "unarchive":
            controls.set_archived(actor, dataset, action == "archive")
            return "Archived." if dataset.archived_at else "The dataset takes changes again."
    raise BadInput("The form named no known action.")


def _for_leads(dataset: Dataset) -> dict[str, Any]:
    leases = queue.held(dataset).values("person__username").annotate(items=Count("pk"), until=Max("expires_at"))
    labellers = User.objects.filter(pk__in=Label.objects.filter(item__dataset=dataset).values("person"))
    return {
        "accounts": people.everyone(None).filter(imported=False).exclude(role=Role.LEAD),
        "leases": leases.order_by("person__username"),
        "asides": dataset.set_aside.select_related("person").order_by("pk"),
        "labellers": labellers.exclude(pk__in=dataset.set_aside.values("person")).order_by("username"),
    }


urlpatterns = [path("datasets/<name:d>/settings", dataset_settings, name="dataset-settings")]
