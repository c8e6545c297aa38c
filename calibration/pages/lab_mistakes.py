"""Pages on where one judge version goes wrong."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.urls import path

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.http.web import Request, asked, errors_as_messages, shown
from annotations.labelling import adjudication, label_status
from annotations.review.slices import DIFFICULTY
from calibration import policy
from calibration.agreement import report
from calibration.agreement.report import Row
from calibration.lab.mistakes import disagreements, failure_modes, slices
from calibration.lab.queries import AltTest, Browse, ByField, CaseAction, NewProbe, Sampled
from calibration.lab.ranking import annotator_test, probes
from calibration.lab.scope import FAILURE_MODE, Scope
from calibration.lab.variants import examples
from calibration.pages.lab_frame import again, say_started, show, studying
from judging.runs import run_progress, run_states


def _about(scope: Scope, row: Row) -> dict[str, Any]:
    return {"scope": scope, "row": row, "judge": str(row.version), "key": row.criterion.key}


def _act(request: Request) -> None:
    """The form names its item, so it acts on the one that was shown even if the list has moved since."""
    wanted = validate(
        {name: request.POST[name] for name in CaseAction.model_fields if name in request.POST}, CaseAction
    )
    item = access.get_item(request.user, wanted.item)
    if wanted.action == "send_back":
        criterion = item.dataset.rubric_version.criterion(wanted.criterion)
        adjudication.refer(request.user, item, criterion.definition, wanted.text, shown(request))
        messages.success(request, f"Sent {item.key} back for adjudication. It leaves the figures until it is settled.")
    elif wanted.action in ("tag", "untag"):
        (failure_modes.tag if wanted.action == "tag" else failure_modes.untag)(request.user, item, wanted.text)
    else:
        (examples.pick if wanted.action == "pick" else examples.unpick)(request.user, item)


@studying
def browser(request: Request, scope: Scope) -> HttpResponse:
    if request.method == "POST":
        with errors_as_messages(request):
            _act(request)
        return again(request)
    dataset, query = scope.dataset, asked(request, Browse)
    listing = disagreements.find(scope, query)
    at, picked = min(query.at, len(listing.items)), examples.picked(dataset)
    case = next(iter(listing.open(listing.items[at - 1 : at])), None)
    pinned = [one.definition_id for one in dataset.rubric_version.criteria]
    context = {
        "query": query,
        "narrowed": [
            (name, value) for name, value in query if value and name in ("field", "group", "against", "trial")
        ],
        "kinds": disagreements.kinds(listing),
        "case": case,
        "gold_state": case and label_status.gold_state(case.item, listing.row.criterion.definition),
        "at": at,
        "count": len(listing.items),
        "picked": picked,
        "modes": failure_modes.in_use(dataset),
        "is_pinned": listing.row.criterion.definition_id in pinned,
    }
    return show(request, dataset, "disagreements", **_about(scope, listing.row), **context)


@studying
def by_slice(request: Request, scope: Scope) -> HttpResponse:
    query = asked(request, ByField)
    row = scope.chosen(query)
    diagnosis = slices.Diagnosis(scope, row)
    field = query.field or next((group.field for group in diagnosis.weak_groups), DIFFICULTY)
    tagged = sorted(slices.by_field(scope, row, FAILURE_MODE), key=lambda group: -group.disagreements)
    found = [diagnosis.whole, *slices.by_field(scope, row, field)]
    context = {
        "diagnosis": diagnosis,
        "modes": [group for group in tagged if group.name != slices.UNTAGGED and group.disagreements],
        "field": field,
        "weighting": report.weighting(row.criterion.scale),
        "fields": scope.fields,
        "groups": found,
        "figures": [group.kappa for group in found],
        "gate": policy.in_force(scope.dataset).min_kappa,
    }
    return show(request, scope.dataset, "slices", **_about(scope, row), **context)


@studying
def probing(request: Request, scope: Scope) -> HttpResponse:
    dataset, query, items = scope.dataset, asked(request, AltTest), asked(request, Sampled).items
    row = scope.chosen(query)
    wanted = {"judge": str(row.version), "items": items}
    if request.method == "POST":
        with errors_as_messages(request):
            sent = {name: request.POST.get(name) or None for name in ("judge", "probe", "cap", "shown")}
            probe = validate(wanted | sent, NewProbe)
            say_started(request, [probes.start(request.user, dataset, probe)], probe.cap)
        return again(request)
    results, cards = probes.results(dataset, row.version), []
    paused = run_progress.of_each(list(run_states.paused(dataset)))
    for name, description in probes.PROBES.items():
        card: dict[str, object] = {"name": name, "description": description}
        card["results"] = [one for one in results if one.probe == name]
        if not row.version.is_recorded:
            try:
                plan = probes.plan(request.user, dataset, validate(wanted | {"probe": name}, NewProbe))
                card |= {"plan": plan, "state": {"token": plan.state}}
                card["paused"] = [run for run in paused if run.id == plan.paused_run]
            except (BadInput, Refused) as error:
                card["problem"] = error
        cards.append(card)
    test = annotator_test.AnnotatorTest(row, query.allowance)
    context = {"cards": cards, "sample_size": items, "test": test, "allowances": annotator_test.ALLOWANCES}
    return show(request, dataset, "probes", **_about(scope, row), **context)


urlpatterns = [
    path("datasets/<name:d>/disagreements", browser, name="lab-disagreements"),
    path("datasets/<name:d>/slices", by_slice, name="lab-slices"),
    path("datasets/<name:d>/probes", probing, name="lab-probes"),
]
