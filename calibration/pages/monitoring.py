from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from annotations.core.errors import BadInput
from annotations.core.specs import validate
from annotations.http.web import Request, asked, errors_as_messages, errors_on, page, posted, shown
from annotations.models import Dataset, Role
from annotations.review import browsing
from calibration.monitoring import alarms, overview, traffic, webhook
from calibration.scoring.audits import sampling
from calibration.scoring.shadow import spells
from judging.versions import judges

SAVED = "Saved. The share and the caps apply from the next item, and the days to keep apply to earlier items too."
PERIODS = (1, 7, 30, 90, 365)
VIEWS = {
    "all": "All",
    "passed": "Passed",
    "not_passed": "Not passed",
    "faults": "No score",
    "audited": "Audited",
    "disagreements": "People disagree",
    "differ": "Shadow differs",
}


class ProductionForm(forms.Form):
    audit_share = forms.FloatField(
        min_value=0, max_value=1, help_text="The share of scored items that returns to people: 0.02 is 2%."
    )
    audit_daily_cap = forms.IntegerField(label="Audits a day, at most", min_value=0)
    retention_days = forms.IntegerField(
        label="Days to keep other items",
        min_value=0,
        help_text="Then their images, text and calls are deleted. Their values still count in the figures.",
    )
    daily_spending_cap = forms.FloatField(min_value=0, required=False, help_text="US dollars. Empty for no cap.")


@page(Role.ENGINEER)
def monitoring_page(request: Request, dataset: Dataset) -> HttpResponse:
    form = ProductionForm(posted(request), initial=sampling.settings_of(dataset).model_dump())
    if form.is_valid():
        with errors_on(form):
            spec = validate(form.cleaned_data, sampling.ProductionSpec)
            changed = sampling.configure(request.user, dataset, spec, shown(request))
            messages.success(request, SAVED if changed else "Nothing changed.")
            return redirect(request.get_full_path())
    period = asked(request, traffic.Scope)
    alarms.check(dataset)
    try:
        report = overview.report(request.user, dataset, period.days, period.judge, period.by, period.shadow)
    except BadInput as error:  # a field with too many values
        messages.error(request, error.message)
        report = overview.report(request.user, dataset, period.days, period.judge, shadow=period.shadow)
    status = spells.status(request.user, dataset)
    usable = [str(version) for version in judges.versions(request.user, dataset)]
    raised = list(alarms.listed(request.user, dataset))
    context = {
        "dataset": dataset,
        "report": report,
        "spent": report["cost"] + report["estimated_cost"],
        "shown_judges": list(dict.fromkeys([*report["judges"], *report["shadow_judges"]])),
        "shadow_status": status,
        "shadow_state": spells.state(dataset),
        "shadow_choices": [name for name in usable if name != report["live"]],
        "shadow_cap": status.daily_cap or spells.DEFAULT_CAP,
        "periods": sorted({*PERIODS, period.days}),
        "open_alarms": [
            (one, alarms.state(one), alarms.disputes_set_aside(one)) for one in raised if not one.acknowledged_at
        ],
        "change_is_alarm": any(one.message == report["request_change"] for one in raised if not one.acknowledged_at),
        "closed": [alarm for alarm in raised if alarm.acknowledged_at],
        "form": form,
        "state": sampling.settings_state(dataset),
        "has_webhook": webhook.is_set(),
        "score_url": request.build_absolute_uri(f"/api/v1/datasets/{dataset.name}/score"),
    }
    return render(request, "monitoring/page.html", context)


@require_POST
@page(Role.LEAD)
def acknowledge(request: Request, pk: int) -> HttpResponse:
    alarm = alarms.get(request.user, pk)
    with errors_as_messages(request):
        alarm = alarms.acknowledge(request.user, pk, request.POST.get("reason", ""), shown(request))
        messages.success(request, alarms.state(alarm).news())
    return redirect("monitoring", alarm.dataset.name)


@require_POST
@page(Role.LEAD)
def shadow(request: Request, dataset: Dataset) -> HttpResponse:
    with errors_as_messages(request):
        if "stop" in request.POST:
            said = spells.stop(request.user, dataset, validate({"shown": shown(request)}, spells.ShadowEnd))
        else:
            given = {name: request.POST.get(name) or None for name in spells.NewShadow.model_fields}
            changed = spells.start(request.user, dataset, validate(given, spells.NewShadow))
            said = spells.status(request.user, dataset).message if changed else "Nothing changed."
        messages.success(request, said)
    return redirect("monitoring", dataset.name)


@page(Role.ENGINEER)
def traffic_page(request: Request, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        with errors_as_messages(request):
            chosen = validate({"items": request.POST.getlist("item")}, sampling.AuditedItems).items
            if not chosen:
                raise BadInput("Tick the audited items to move.")
            messages.success(
                request, f"Moved to development: {sampling.move_to_development(request.user, dataset, chosen)}."
            )
        return redirect(request.get_full_path())
    choice = asked(request, traffic.Choice)
    listed, rows = traffic.browse(request.user, dataset, choice)
    context = {
        "dataset": dataset,
        "choice": choice,
        "views": _views(dataset, choice),
        "page": listed,
        "rows": rows,
        "can_move": request.user.is_lead and any(row["split"] == "audit" for row in rows),
    }
    return render(request, "monitoring/traffic.html", context)


def _views(dataset: Dataset, choice: traffic.Choice) -> dict[str, str]:
    needless = ("passed", "not_passed") if choice.shadow else () if dataset.shadows.exists() else ("differ",)
    return {name: text for name, text in VIEWS.items() if name not in needless}


@page(Role.ENGINEER)
def scored_page(request: Request, pk: int) -> HttpResponse:
    scored = traffic.get(request.user, pk)
    if "adopt" in request.POST:
        with errors_as_messages(request):
            item = sampling.adopt(request.user, scored)
            messages.success(request, f"{item.key} is in the development split, to be labelled and tuned on.")
        return redirect(request.path)
    audited = scored.audit_item_id
    withheld = request.method != "POST" and audited and browsing.still_offered(request.user, scored.dataset, [audited])
    context = {
        "dataset": scored.dataset,
        "scored": scored,
        "item": scored.content and scored.as_item(),
        "found": None if withheld else traffic.detail(request.user, scored),
        "in_development": sampling.copy_in_development(scored),
    }
    return render(request, "monitoring/scored.html", context)


urlpatterns = [
    path("datasets/<name:d>/monitoring", monitoring_page, name="monitoring"),
    path("datasets/<name:d>/shadow", shadow, name="shadow"),
    path("datasets/<name:d>/traffic", traffic_page, name="traffic"),
    path("alarms/<int:pk>/acknowledge", acknowledge, name="alarm-acknowledge"),
    path("scored/<int:pk>", scored_page, name="scored"),
]
