from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from annotations import access
from annotations.core.errors import BadInput, naming
from annotations.core.specs import load_yaml, validate, write_yaml
from annotations.http.web import Request, asked, errors_as_messages, errors_on, page, posted
from annotations.models import Dataset, Role
from annotations.review import slices
from judging.checks import dataset_checks, ocr
from judging.extraction import CheckSettings
from judging.extraction.settings import is_settings_file

# Each kind of case, with its heading and what it means.
KINDS = {
    "hallucination": ("Not in the source", "The source text does not have these values, so they may be invented."),
    "wrong": ("Wrong", "The output and the reference both have the field, and differ."),
    "missing": ("Missing", "The reference has the field, and the output does not."),
    "extra": ("Extra", "The output has the field, and the reference does not."),
    "tolerance": ("Only by tolerance", "These count as correct, though they differ a little from the reference."),
    "breach": ("Rule breaches", "These break a field rule, so they are wrong whatever the reference says."),
    "ambiguous_date": ("Ambiguous dates", "Day and month are never guessed. State the day order to settle these."),
    "ambiguous_amount": ("Ambiguous amounts", "60.000 can be sixty or sixty thousand. Check the decimal mark."),
    "unreadable": ("Unreadable", "These outputs are not valid JSON, so they score zero."),
    "unreadable_reference": (
        "Unreadable references",
        "These references are not valid JSON, so their items score zero.",
    ),
}
_EXAMPLE = "total: {type: quantity, tolerance: 0}\ncode: {pattern: 'E\\d{3}', required: true}\nnotes: {ignore: true}"


def _described(name: str) -> dict[str, Any]:
    field = CheckSettings.model_fields[name]
    return {"label": field.title, "help_text": (field.description or "").replace("`", "")}


class SettingsForm(forms.Form):
    tolerance = forms.FloatField(min_value=0, max_value=1, **_described("tolerance"))
    day_order = forms.TypedChoiceField(
        choices={"": "Not stated", "dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"},
        required=False,
        empty_value=None,
        **_described("day_order"),
    )
    decimal_mark = forms.ChoiceField(
        choices={".": "Point: 7,450.00", ",": "Comma: 7.450,00"}, **_described("decimal_mark")
    )
    max_edits = forms.IntegerField(min_value=0, max_value=2, **_described("max_edits"))
    ignore_punctuation = forms.BooleanField(required=False, **_described("ignore_punctuation"))
    ignore_extra = forms.BooleanField(required=False, **_described("ignore_extra"))
    ordered_lists = forms.BooleanField(required=False, **_described("ordered_lists"))
    rules = forms.CharField(
        required=False,
        widget=forms.Textarea({"class": "code", "rows": 7, "spellcheck": "false", "placeholder": _EXAMPLE}),
        **_described("fields"),
    )

    def settings(self) -> CheckSettings:
        """A whole file may be pasted under Fields. What it states then overrules the other controls."""
        given = dict(self.cleaned_data)
        with naming("fields"):
            fields = load_yaml(given.pop("rules")) or {}
        return validate(given | (fields if is_settings_file(fields) else {"fields": fields}), CheckSettings)


@page(Role.ENGINEER)
def summary(request: Request, dataset: Dataset) -> HttpResponse:
    try:
        report = dataset_checks.summary(request.user, dataset, asked(request, dataset_checks.Scope))
    except BadInput as error:
        messages.error(request, error.message)
        return redirect(request.path)
    context = {
        "dataset": dataset,
        "report": report,
        "kinds": [(kind, *KINDS[kind], report["counts"][kind]) for kind in KINDS if report["counts"][kind]],
        "groupings": [name for name in slices.fields(access.development_items(dataset)) if name != slices.DIFFICULTY],
        "larger_sample": min(dataset_checks.MAX_SAMPLE, report["development_items"]),
    }
    return render(request, "checks/summary.html", context)


@page(Role.ENGINEER)
def case_list(request: Request, dataset: Dataset) -> HttpResponse:
    """With `open`, it goes straight to the first case's item."""
    wanted, opening = asked(request, dataset_checks.CaseFilter), "open" in request.GET
    found = dataset_checks.cases(request.user, dataset, wanted, 1 if opening else dataset_checks.CASES_PER_PAGE)
    filters = wanted.model_dump(exclude={"after"}, exclude_unset=True) | {"kind": wanted.kind}
    if opening and found["cases"]:
        return redirect(reverse("item-checks", args=[found["cases"][0]["item"]], query=filters))
    context = {"dataset": dataset, "wanted": wanted, "kinds": KINDS, "about": KINDS[wanted.kind]}
    return render(request, "checks/cases.html", context | found)


@page(Role.ENGINEER)
def item_checks(request: Request, pk: int) -> HttpResponse:
    item = access.get_item(request.user, pk)
    context = {
        "dataset": item.dataset,
        "item": item,
        "found": dataset_checks.of_item(request.user, item),
    }
    return render(request, "checks/item.html", context)


@page(Role.ENGINEER)
def settings_page(request: Request, dataset: Dataset) -> HttpResponse:
    if "ocr" in request.POST:
        with errors_as_messages(request):
            ocr.switch(request.user, dataset, on=request.POST["ocr"] == "on")
        return redirect(request.path)
    now = dataset_checks.settings_of(dataset)
    stated = now.stated()
    form = SettingsForm(
        posted(request), initial=dict(now) | {"rules": write_yaml(stated["fields"]) if now.fields else ""}
    )
    if form.is_valid():
        with errors_on(form):
            changed = dataset_checks.configure(request.user, dataset, form.settings())
            saved = "Saved. The figures below follow the new settings."
            messages.success(request, saved if changed else "Nothing changed.")
            return redirect("checks", dataset.name)
    context = {
        "dataset": dataset,
        "form": form,
        "as_yaml": write_yaml(stated) if stated else "",
        "ocr": ocr.status(request.user, dataset),
    }
    return render(request, "checks/settings.html", context)


urlpatterns = [
    path("datasets/<name:d>/checks", summary, name="checks"),
    path("datasets/<name:d>/check-cases", case_list, name="check-cases"),
    path("datasets/<name:d>/check-settings", settings_page, name="check-settings"),
    path("items/<int:pk>/checks", item_checks, name="item-checks"),
]
