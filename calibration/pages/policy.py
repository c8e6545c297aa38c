from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations import access
from annotations.core.errors import Changed
from annotations.core.specs import validate
from annotations.http.web import Request, errors_on, page, posted, shown
from annotations.models import Dataset, Role
from calibration import policy
from calibration.metrics.thresholds import Thresholds


class PolicyForm(forms.Form):
    def __init__(self, dataset: Dataset, data: Any, *, may_edit: bool) -> None:
        rules = policy.in_force(dataset)
        super().__init__(data, initial=rules.model_dump() | {"criteria": rules.gated(dataset)})
        self.every = [criterion.key for criterion in dataset.rubric_version.criteria]
        self.locked = policy.is_locked(dataset)
        self.fields["criteria"] = forms.MultipleChoiceField(
            label="Gated criteria",
            choices=[(key, key) for key in dict.fromkeys([*self.every, *rules.gated(dataset)])],
            widget=forms.CheckboxSelectMultiple,
            help_text="Each must pass. Verdicts on the others are never called calibrated.",
        )
        for name, field in Thresholds.model_fields.items():
            number = forms.IntegerField if field.annotation is int else forms.FloatField
            default = "" if field.default is None else f" Default: {field.default:g}."
            self.fields[name] = number(
                label=field.title, help_text=f"{field.description}{default}", required=bool(default)
            )
        for name, each in self.fields.items():  # a value that was sent is saved or refused, and never dropped
            each.disabled = (self.locked or not may_edit) and name not in self.data
        self.fields["allow_self_approval"] = forms.BooleanField(
            label=policy.Policy.model_fields["allow_self_approval"].title,
            help_text="A team's only lead always may. Either way the record says “self-approved”.",
            required=False,
            disabled=not may_edit,
        )

    def wanted(self) -> policy.Policy:
        given = {name: self.cleaned_data[name] for name in self.changed_data}
        if set(given.get("criteria", ())) == set(self.every):
            given["criteria"] = None  # so that a criterion added later is gated too
        return validate(given, policy.Policy)


@page(Role.ENGINEER)
def policy_page(request: Request, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        access.require(request.user, Role.LEAD)
    # A form that comes back with an error still holds the values of the page that it was first drawn on.
    token = shown(request) or policy.state(dataset).token
    form = PolicyForm(dataset, posted(request), may_edit=request.user.is_lead)
    if form.is_valid():
        with errors_on(form):
            try:
                policy.change(request.user, dataset, form.wanted(), shown(request))
            except Changed as error:
                messages.error(request, f"{error.message} The form now shows the policy in force.")
                return redirect("policy", dataset.name)
            messages.success(request, "The policy is saved." if form.has_changed() else "Nothing was changed.")
            return redirect("gate", dataset.name)
    context = {"dataset": dataset, "form": form, "state": {"token": token}}
    return render(request, "gate/policy.html", context | {"weaker": policy.in_force(dataset).weaknesses(dataset)})


urlpatterns = [path("datasets/<name:d>/policy", policy_page, name="policy")]
