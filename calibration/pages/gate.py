from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.models import Dataset, Role
from annotations.specs import validate
from annotations.web import Request, asked, errors_on, page, posted
from calibration import gate, gate_status, live_judge, needs, policy, promotions
from calibration.gate_inputs import MAX_REASON_LENGTH, Candidate, Decision, NewAttempt
from judging import judges


class RequestForm(forms.Form):
    judge = forms.CharField()
    cap = forms.FloatField(label="Cap, US dollars", required=False, min_value=0)


class ReasonForm(forms.Form):
    reason = forms.CharField(required=False, max_length=MAX_REASON_LENGTH, widget=forms.Textarea({"rows": 3}))


@page(Role.ENGINEER)
def gate_page(request: Request, dataset: Dataset) -> HttpResponse:
    from calibration import forecast

    form = RequestForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            wanted = validate(form.cleaned_data, NewAttempt)
            outcome = gate.request(request.user, dataset, judges.get_version(wanted.judge, dataset), wanted)
            if outcome.attempt:
                return redirect("attempt", outcome.attempt.pk)
            form.add_error(None, f"No attempt was spent. {outcome.as_json()['message']}")
    status = gate_status.of(request.user, dataset, form.data.get("judge") or asked(request, Candidate).judge)
    candidates = forecast.candidates(dataset, judges.versions(request.user, dataset))
    if status.version is None and candidates:
        tried = {one.version for one in status.attempts if one.is_spent and not one.split.retired_at}
        status.version = next((version for version, _ in candidates if version not in tried), candidates[0][0])
    elif status.version and status.version not in dict(candidates):
        candidates.append((status.version, None))
    context = {"dataset": dataset, "status": status, "needs": needs.check(dataset), "candidates": candidates}
    rules = policy.in_force(dataset)
    context |= {"form": form, "policy": rules, "gated": rules.gated(dataset), "weaker": rules.weaknesses(dataset)}
    return render(request, "gate/gate.html", context)


@page(Role.ENGINEER)
def live_page(request: Request, dataset: Dataset) -> HttpResponse:
    form = ReasonForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            action = request.POST.get("action")
            judge = request.POST.get("live" if action == "withdraw" else "judge", "")
            decision = validate({"action": action, "judge": judge, **form.cleaned_data}, Decision)
            messages.success(request, promotions.sentence(promotions.decide(request.user, dataset, decision)))
            return redirect("live-judge", dataset.name)
    live = live_judge.live(dataset)
    context = {"dataset": dataset, "section": "Gate", "form": form, "live": live}
    context["earlier"] = promotions.ways_back(dataset, live)
    context["decisions"] = [promotions.as_json(promotion) for promotion in live_judge.history(dataset)]
    return render(request, "gate/live.html", context)


@page(Role.LEAD)
def retire_page(request: Request, dataset: Dataset) -> HttpResponse:
    form = ReasonForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            messages.success(request, gate.RETIRED.format(**gate.retire(request.user, dataset, **form.cleaned_data)))
            return redirect("gate", dataset.name)
    context = {"dataset": dataset, "section": "Gate", "form": form, "needs": needs.check(dataset)}
    return render(request, "gate/retire.html", context)


urlpatterns = [
    path("datasets/<name:d>/gate", gate_page, name="gate"),
    path("datasets/<name:d>/live-judge", live_page, name="live-judge"),
    path("datasets/<name:d>/retire", retire_page, name="retire"),
]
