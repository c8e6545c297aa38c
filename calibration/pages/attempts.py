from django.contrib import messages
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations.core.specs import validate
from annotations.http.web import Request, errors_on, page, posted, shown
from annotations.models import Role
from calibration.card import download, judge_card
from calibration.gate import attempts, gate_states, promotions
from calibration.gate.gate_inputs import Decision
from calibration.models import Attempt
from calibration.pages.gate import ReasonForm


def _act(request: Request, attempt: Attempt, reason: str) -> None:
    action = request.POST.get("action")
    if action == "cancel":
        attempts.cancel(request.user, attempt, shown(request))
    elif action == "resume":
        attempts.resume(request.user, attempt, shown=shown(request))
    else:
        fields = {"action": action, "reason": reason, "attempt": attempt.pk, "shown": shown(request)}
        decided = promotions.decide(request.user, attempt.dataset, validate(fields, Decision), attempt.version)
        messages.success(request, promotions.sentence(decided))


@page(Role.ENGINEER)
def attempt_page(request: Request, pk: int) -> HttpResponse:
    attempt, form = attempts.conclude(attempts.get_attempt(request.user, pk)), ReasonForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            _act(request, attempt, form.cleaned_data["reason"])
            return redirect("attempt", pk)
        attempt = attempts.conclude(attempts.get_attempt(request.user, pk))
    dataset = attempt.dataset
    state = gate_states.of_decisions(dataset) if attempt.is_disclosed else gate_states.of_attempt(attempt)
    context = {
        "dataset": dataset,
        "form": form,
        "card": judge_card.build(request.user, attempt),
        "run": attempt.run,
    }
    context |= {"attempt": attempt, "state": state, "attempts_left": attempts.outcome(attempt).attempts_left}
    if not attempt.is_disclosed:
        return render(request, "gate/attempt.html", context)
    context["newer"] = attempt.version.attempts.filter(dataset=dataset, pk__gt=pk, state__in=Attempt.SPENT).last()
    context["bar"] = promotions.self_approval_bar(request.user, dataset, attempt.version)
    return render(request, "gate/evidence.html", context)


@page(Role.ENGINEER)
def download_card(request: Request, pk: int, extension: str) -> HttpResponse:
    attempt = attempts.conclude(attempts.get_attempt(request.user, pk))
    if extension == "json":
        response: HttpResponse = JsonResponse(
            judge_card.disclosed(request.user, attempt), json_dumps_params={"indent": 2}
        )
    else:
        response = HttpResponse(download.as_html(request.user, attempt))
    return download.attached(response, attempt, extension)


urlpatterns = [
    path("attempts/<int:pk>", attempt_page, name="attempt"),
    path("attempts/<int:pk>/card.html", download_card, {"extension": "html"}, name="attempt-card"),
    path("attempts/<int:pk>/card.json", download_card, {"extension": "json"}, name="attempt-json"),
]
