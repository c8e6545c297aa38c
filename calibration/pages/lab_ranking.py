"""Pages that set judge versions against each other."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.http.web import Request, asked, errors_as_messages, shown
from calibration.lab import costs
from calibration.lab.diagnosis import Findings
from calibration.lab.queries import Members, NewRouted, OnCriterion, OnJudge
from calibration.lab.ranking import comparison
from calibration.lab.ranking.escalation import WhatIf, make_judge
from calibration.lab.ranking.leaderboard import Leaderboard
from calibration.lab.scope import NothingJudged, Scope
from calibration.pages.lab_frame import again, save_prices, say_started, show, studying
from judging.models import JudgeVersion
from judging.versions import judges


@studying
def leaderboard(request: Request, scope: Scope) -> HttpResponse:
    if request.method == "POST":
        return save_prices(request, scope.dataset)
    board = Leaderboard(scope, asked(request, OnCriterion).criterion)
    if board.leader is None:
        raise NothingJudged
    context = {
        "board": board,
        "prompt": Findings(scope, board.leader).next_step,
        "prices": costs.stated(scope.versions),
    }
    return show(request, scope.dataset, "leaderboard", scope=scope, key=board.key, **context)


def _pair(request: Request, scope: Scope) -> tuple[JudgeVersion | None, JudgeVersion]:
    """By default the judge in hand, or the leader, against the best of the rest."""
    in_hand = asked(request, OnJudge)
    b = scope.version(request.GET["b"]) if request.GET.get("b") else scope.chosen(in_hand).version
    if request.GET.get("a"):
        return scope.version(request.GET["a"]), b
    return next((row.version for row in scope.ranking(scope.key(in_hand.criterion)) if row.version != b), None), b


@studying
def compare(request: Request, scope: Scope) -> HttpResponse:
    dataset, (a, b) = scope.dataset, _pair(request, scope)
    choices = dict.fromkeys(filter(None, [a, b, *scope.versions, *judges.versions(request.user, dataset)]))
    context = {"a": a, "b": b, "versions": sorted(choices, key=lambda one: (one.judge.key, -one.number))}
    if a is None or a == b:
        return show(request, dataset, "compare", **context)
    found = comparison.of(scope, a, b)
    if request.method == "POST":
        with errors_as_messages(request):
            say_started(request, found.offer.start(request.user, shown(request)))
        return again(request)
    return show(request, dataset, "compare", comparison=found, **context)


@studying
def escalation(request: Request, scope: Scope) -> HttpResponse:
    query = asked(request, Members)
    if "price" in request.POST:
        return save_prices(request, scope.dataset)
    if request.method == "POST":
        with errors_as_messages(request):
            sent = {"key": request.POST.get("key", ""), "shown": shown(request)}
            version, added = make_judge(scope, validate(query.model_dump() | sent, NewRouted))
            made = f"Made {version}." if added else f"{version} is this rule already."
            messages.success(request, f"{made} Run it to see what it really gives.")
            return redirect("judge", version.pk)
    context = {"scope": scope, "key": scope.key(query.criterion)}
    try:
        what_if = WhatIf(scope, query)
    except NothingJudged:
        raise
    except (BadInput, Refused) as error:
        return show(request, scope.dataset, "escalation", problem=error, first=query.first, then=query.then, **context)
    members = {"first": str(what_if.first), "then": str(what_if.then), "prices": costs.stated(scope.versions)}
    return show(request, scope.dataset, "escalation", what_if=what_if, **members, **context)


urlpatterns = [
    path("datasets/<name:d>/lab", leaderboard, name="lab"),
    path("datasets/<name:d>/compare", compare, name="lab-compare"),
    path("datasets/<name:d>/escalation", escalation, name="lab-escalation"),
]
