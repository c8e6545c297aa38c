from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.core.locking import writing
from annotations.core.specs import read_yaml
from annotations.datasets import dataset_settings
from annotations.http.web import Request, page
from annotations.models import Dataset, Role, RubricVersion, Scale
from annotations.rubrics import diffs, rubric_versions
from annotations.rubrics.rubric_form import Draft
from annotations.rubrics.rubric_spec import RubricSpec


@page(Role.ENGINEER)
def editor(request: Request, pk: int | None = None) -> HttpResponse:
    """The form and its YAML twin. Each button posts the whole draft, so the server keeps nothing until it is saved."""
    base = None if pk is None else rubric_versions.by_id(pk)
    last = rubric_versions.newest(base.rubric.key) if base else None
    open_datasets = access.datasets_for(request.user).filter(archived_at=None).order_by("name")
    origin = request.GET.get("dataset", "")
    datasets = [d for d in open_datasets if d.name == origin or (base and d.rubric_version.rubric_id == base.rubric_id)]
    chosen = request.POST.getlist("pin") if "newest" in request.POST else [origin]
    context: dict[str, Any] = {
        "base": base,
        "newest": last,
        "known": [criterion.key for criterion in base.criteria] if base else [],
        "scales": {
            Scale.BINARY: "Yes or no",
            Scale.ORDINAL: "Ordered levels",
            Scale.NOMINAL: "Unordered classes",
            Scale.PREFERENCE: "The better of two",
        },
        "datasets": [(one, dataset_settings.pin_state(one)) for one in datasets],
        "chosen": chosen,
    }
    if request.method != "POST":
        draft = Draft.of(RubricSpec.of(base).model_copy(update={"note": ""}), base) if base else Draft()
        for criterion in draft.criteria:
            criterion.redefine = "redefine" in request.GET and criterion.key == request.GET.get("criterion")
        return render(request, "rubrics/editor.html", context | {"draft": draft})
    action, text = request.POST.get("action", "preview"), request.POST.get("yaml")
    draft = Draft.posted(request.POST)
    draft.apply(action)
    try:
        if action == "yaml" and not any(criterion.key or criterion.question for criterion in draft.criteria):
            text = (
                rubric_versions.starter(rubric_versions.STARTERS[0])
                .model_copy(update={"key": draft.key or "my-rubric"})
                .yaml()
            )
        elif action in ("yaml", "form", "preview", "save"):
            spec = draft.spec() if text is None else read_yaml(text, RubricSpec)
            if action == "save":
                return _save(request, spec, base, [dataset for dataset in datasets if dataset.name in chosen])
            if action == "preview":
                context["changes"] = diffs.criteria_diff(
                    base.criteria if base else [], rubric_versions.unsaved_criteria(spec)
                )
            elif action == "yaml":
                text = spec.yaml()
            else:
                draft, text = Draft.of(spec, base), None
    except (BadInput, Refused) as error:
        context["problems"] = [error.message, *error.problems]
    return render(request, "rubrics/editor.html", context | {"draft": draft, "yaml": text})


def _save(request: Request, spec: RubricSpec, base: RubricVersion | None, datasets: list[Dataset]) -> HttpResponse:
    with writing("rubrics"):
        last = rubric_versions.newest(spec.key)
        if last and not (base and base.rubric_id == last.rubric_id):
            raise BadInput(f"There is already a rubric {spec.key!r}. Choose another name, or revise that one.")
        if last and str(last.pk) != request.POST.get("newest"):
            raise Refused(f"Someone saved {last} while you were writing. Save again to add yours after it.")
        version, added = rubric_versions.add_version(request.user, spec)
    messages.success(request, f"Saved {version}." if added else f"Nothing changed, so {version} is still the newest.")
    for dataset in datasets:
        try:
            changes = dataset_settings.pin(request.user, dataset, version, request.POST.get(f"shown-{dataset.pk}"))
            anew = [change.key for change in changes if change.needs_labels]
            outcome = f"Queued for labelling: {', '.join(anew)}." if anew else "Its labels carry over."
            messages.success(request, f"People now label {dataset} under {version}. {outcome}")
        except Refused as error:
            messages.error(request, f"{version} was not pinned on {dataset}. {error.message}")
    if origin := [dataset for dataset in datasets if dataset.name == request.GET.get("dataset")]:
        return redirect("dataset", origin[0].name)
    return redirect("rubric", version.pk)


urlpatterns = [path("new-rubric", editor, name="rubric-new"), path("rubrics/<int:pk>/edit", editor, name="rubric-edit")]
