"""Why a judge falls short, and the page that fits it to the people."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.http.web import Request, asked, errors_as_messages, shown
from calibration.lab import costs
from calibration.lab.diagnosis import Findings
from calibration.lab.queries import OnJudge, link
from calibration.lab.scope import NothingJudged, Scope
from calibration.lab.variants import fit_pictures, fitting
from calibration.pages.lab_frame import save_prices, show, studying
from judging import providers

PANEL = 7  # the most judges that are ticked at first


@studying
def improve(request: Request, scope: Scope) -> HttpResponse:
    row = scope.chosen_or_raw(asked(request, OnJudge))
    about = {"scope": scope, "judge": str(row.version), "key": row.criterion.key, "version": row.version}
    has_form = not row.version.is_recorded and providers.of(row.version).has_form
    return show(request, scope.dataset, "improve", findings=Findings(scope, row), has_form=has_form, **about)


def _first_choice(request: Request, scope: Scope, offered: list[str]) -> list[str]:
    """The judge in hand, or the members that it is made of. For a panel, the best that can be fitted."""
    version = scope.chosen_or_raw(asked(request, OnJudge)).version
    if "panel" in request.GET:
        return [] if "keep" in request.GET else offered[:PANEL]
    if not version.is_recorded and (provider := providers.of(version)).has_members:
        return [str(member) for member in provider.members(version)]
    return [str(version)]


@studying
def fit(request: Request, scope: Scope) -> HttpResponse:
    """The choice is in the address, so the form that makes the version needs only a name and the state it showed."""
    dataset, key = scope.dataset, scope.key(request.GET.get("criterion", ""))
    if "price" in request.POST:
        return save_prices(request, dataset)
    offered = [str(version) for version in fit_pictures.candidates(scope, key)]
    if not offered:
        raise NothingJudged
    ticked = request.GET.getlist("judges") or _first_choice(request, scope, offered)
    wanted = {"judges": ticked, "keep": request.GET.get("keep") or None}
    if request.method == "POST":
        with errors_as_messages(request):
            sent = {"key": request.POST.get("key", ""), "shown": shown(request)}
            preview, version = fitting.make(scope, validate(wanted | sent, fitting.NewFit))
            if version is None:
                raise Refused(preview.sentence)
            messages.success(request, f"{version} is ready, with its verdicts on the development items.")
            return redirect(link("lab-improve", dataset, judge=version, criterion=key))
    context: dict[str, Any] = {"scope": scope, "key": key, "offered": list(dict.fromkeys([*offered, *ticked]))}
    context |= {"ticked": ticked, "is_panel": "panel" in request.GET or len(ticked) > 1}
    try:
        if not ticked:
            raise BadInput("Tick the judges that the panel may draw on.")
        preview = fitting.Preview(scope, validate(wanted, fitting.Choice))
    except (BadInput, Refused) as error:
        return show(request, dataset, "fit", problem=error, **context)
    pictures = fit_pictures.Pictures(preview, key)
    prices = costs.stated(preview.candidates)
    return show(request, dataset, "fit", preview=preview, pictures=pictures, prices=prices, **context)


urlpatterns = [
    path("datasets/<name:d>/improve", improve, name="lab-improve"),
    path("datasets/<name:d>/fit", fit, name="lab-fit"),
]
