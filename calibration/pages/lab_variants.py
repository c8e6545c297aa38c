"""The pages that make new judge versions: with examples, by a grid, or by rewording."""

import re

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from annotations.core.errors import BadInput, Refused
from annotations.core.specs import validate
from annotations.http.web import Request, asked, errors_as_messages, page, posted, shown
from annotations.models import Dataset, Role
from calibration.lab import new_versions
from calibration.lab.guidance import suggestions
from calibration.lab.queries import Grid, NewSuggestion, WithExamples, Wording, link
from calibration.lab.scope import Scope
from calibration.lab.variants import examples, grid
from calibration.models.lab import Suggestion
from calibration.pages.lab_frame import again, say_started, show, studying, watch_runs
from judging.models import JudgeVersion
from judging.outcomes import ProviderFault
from judging.versions import judges


@page(Role.ENGINEER)
def with_examples(request: Request, dataset: Dataset) -> HttpResponse:
    typed = {name.removeprefix("why:"): text for name, text in request.POST.items() if name.startswith("why:")}
    judge = request.POST.get("judge") or request.GET.get("judge", "")
    state, picks = examples.state(request.user, dataset), examples.shortlist(request.user, dataset)
    explanations = {pick.item.key: typed.get(str(pick.item.pk), pick.notes) for pick in picks}
    if request.method == "POST":
        with errors_as_messages(request):
            if dropped := [pick for pick in picks if str(pick.item.pk) == request.POST.get("unpick")]:
                examples.unpick(request.user, dropped[0].item)
                picks.remove(dropped[0])
                state = examples.state(request.user, dataset)
            elif "unpick" not in request.POST:
                sent = {"judge": judge, "explanations": explanations, "shown": shown(request)}
                version, added = examples.make_version(request.user, dataset, validate(sent, WithExamples))
                messages.success(request, _made_with_examples(judges.get_version(judge, dataset), version, added))
                return redirect(link("lab-compare", dataset, a=judge, b=version))
    context = {
        "picks": [(pick, explanations[pick.item.key]) for pick in picks],
        "judge": judge,
        "versions": new_versions.with_models(request.user, dataset),
        "state": state,
    }
    return show(request, dataset, "examples", **context)


def _made_with_examples(base: JudgeVersion, version: JudgeVersion, added: bool) -> str:
    if not added:
        return f"{version} has these examples already."
    before = f"{version.judge.key}@{version.number - 1}"
    lacks = f" from {base}, so it lacks what {before} changed" if base.number < version.number - 1 else ""
    return f"Made {version}{lacks}. Items in the same group as its examples are left out of this comparison."


@page(Role.ENGINEER)
def grid_page(request: Request, dataset: Dataset) -> HttpResponse:
    """The choices are in the address, so the form that runs them needs only a cap and the state that it showed."""
    runnable = new_versions.runnable(request.user, dataset)
    chosen = {
        "judges": request.GET.getlist("judges"),
        "rubrics": request.GET.getlist("rubrics"),
        "models": re.findall(r"[^\s,]+", request.GET.get("models", "")),
        "items": request.GET.get("items") or None,
    }
    plan = None
    if "models" in request.GET or chosen["judges"]:
        with errors_as_messages(request):
            if not chosen["judges"]:
                raise BadInput("Tick at least one judge to start from.")
            wanted = validate(chosen | {"cap": request.POST.get("cap") or None, "shown": shown(request)}, Grid)
            plan = grid.plan(request.user, dataset, wanted)
            if request.method == "POST":
                say_started(request, grid.start(request.user, dataset, wanted), wanted.cap)
                return redirect("lab", dataset.name)
    rubrics = dataset.rubric_version.rubric.versions.select_related("rubric").order_by("-number")
    ticked = {"judges": chosen["judges"] or [request.GET.get("judge")], "rubrics": chosen["rubrics"]}
    return show(
        request, dataset, "grid", versions=runnable, rubrics=rubrics, ticked=ticked, limit=chosen["items"], plan=plan
    )


@studying
def suggest(request: Request, scope: Scope) -> HttpResponse:
    dataset, query = scope.dataset, asked(request, NewSuggestion)
    if request.method == "POST":
        sent = {name: value for name in NewSuggestion.model_fields if (value := request.POST.get(name))}
        try:
            query = validate(sent, NewSuggestion)
            return redirect("lab-suggestion", suggestions.draft(scope, query).pk)
        except (BadInput, Refused, ProviderFault) as error:
            messages.error(request, error.full_text())
    row = scope.chosen(query)
    context = {
        "scope": scope,
        "query": query,
        "judge": str(row.version),
        "key": row.criterion.key,
        "drafters": new_versions.with_models(request.user, dataset),
        "drafter": query.drafter or str(row.version),
        "state": suggestions.before_draft(dataset),
        "earlier": suggestions.recent(dataset),
    }
    return show(request, dataset, "suggestions", **context)


class WordingForm(forms.Form):
    question = forms.CharField(widget=forms.Textarea({"rows": 4, "dir": "auto"}))

    def __init__(self, request: Request, suggestion: Suggestion) -> None:
        super().__init__(posted(request), initial={"question": suggestion.question})
        for at, value in enumerate(suggestion.criterion.definition.levels):
            widget = forms.Textarea({"rows": 2, "dir": "auto"})
            self.fields[f"level_{at}"] = forms.CharField(
                label=f"What {value} means", required=False, initial=suggestion.descriptions[at], widget=widget
            )

    def wording(self, shown: str | None) -> Wording:
        question, *descriptions = (text.replace("\r\n", "\n") for text in self.cleaned_data.values())
        return Wording(question=question, descriptions=descriptions, shown=shown)


@page(Role.ENGINEER)
def one_suggestion(request: Request, pk: int) -> HttpResponse:
    suggestion = suggestions.get(request.user, pk)
    form = WordingForm(request, suggestion)
    if form.is_valid():
        with errors_as_messages(request):
            suggestions.save(request.user, suggestion, form.wording(shown(request)))
        if suggestion.saved_version:
            return again(request)
    watch_runs(request, suggestion.dataset)
    context = {
        "suggestion": suggestion,
        "form": form,
        "state": suggestions.before_save(suggestion),
        "passed_over": suggestions.passed_over(suggestion),
        "diff": suggestions.diff(suggestion),
        "read": suggestion.read_items.order_by("key"),
        "comparison": suggestions.gain(request.user, suggestion),
    }
    return show(request, suggestion.dataset, "suggestion", **context)


urlpatterns = [
    path("datasets/<name:d>/examples", with_examples, name="lab-examples"),
    path("datasets/<name:d>/grid", grid_page, name="lab-grid"),
    path("datasets/<name:d>/suggestions", suggest, name="lab-suggestions"),
    path("suggestions/<int:pk>", one_suggestion, name="lab-suggestion"),
]
