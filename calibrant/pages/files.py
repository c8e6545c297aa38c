from collections import defaultdict
from typing import Any

from django.conf import settings
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from annotations.models import Dataset, Role
from annotations.models.uploads import Upload
from annotations.reading import columns, limits
from annotations.reading.options import Options
from annotations.specs import validate
from annotations.web import Request, errors_as_messages, page
from calibrant.importing import engine, preview, uploads
from calibrant.importing.plan import Summary

KINDS = {"items": "Items", "labels": "Labels", "verdicts": "Verdicts", "all": "Items with their labels or verdicts"}
TITLES = {"id": "Id", "item_id": "Item id", "criterion": "Criterion's name", "value": "Value", "blind": "Was blind"}

# A change to one of these gives other columns, so the choices made for the old ones are dropped.
_SHAPING = ("kind", "table", "sheet", "encoding")


@page(Role.ENGINEER)
def files(request: Request, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        with errors_as_messages(request):
            return redirect("upload", uploads.receive(request.user, dataset, request.FILES.getlist("file")).pk)
        return redirect("files", dataset.name)
    waiting = uploads.own(request.user).filter(dataset=dataset).exclude(state=Upload.State.DONE)
    context = {
        "dataset": dataset,
        "waiting": waiting.defer("result").order_by("-pk"),
        "history": [(one, Summary(**one.summary)) for one in engine.history(dataset)],
        "limit": limits.UPLOAD_BYTES // limits.MIB,
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
    }
    return render(request, "files/files.html", context)


@page(Role.ENGINEER)
def upload(request: Request, pk: int) -> HttpResponse:
    found = uploads.get(request.user, pk)
    action = request.POST.get("action")
    if action == "discard":
        uploads.discard(request.user, found)
        return redirect("files", found.dataset.name)
    options = _options(request.POST) if request.method == "POST" else None
    if options and action in ("check", "import"):
        with errors_as_messages(request):
            uploads.start(request.user, found, options.model_copy(update={"dry_run": action == "check"}))
        return redirect("upload", pk)
    context: dict[str, Any] = {"dataset": found.dataset, "section": "Files", "upload": found}
    if found.state in (Upload.State.CHECKED, Upload.State.DONE):
        context["summary"] = Summary(**found.result)
    if not found.is_active and found.state != Upload.State.DONE:
        context |= _mapping_step(found, options)
    return render(request, "files/upload.html", context)


def _mapping_step(found: Upload, options: Options | None) -> dict[str, Any]:
    with uploads.opened(found) as source:
        if options is None:
            options = Options(**found.options or {"kind": preview.guess_kind(found.dataset, source, Options())})
        shown = preview.preview(found.dataset, source, options)
    kinds = ["items", "labels", "verdicts"] if options.kind == "all" else [options.kind]
    fields = dict.fromkeys(name for kind in kinds for name in columns.FIELDS[kind])
    fields.pop("item_id" if options.kind == "all" else "", None)
    choices = {name: TITLES.get(name, name.replace("_", " ").capitalize()) for name in fields}
    if options.kind != "items":
        choices |= {f"criterion.{key}": f"Value of {key}" for key in shown.criteria}
    return {
        "options": options,
        "shape": _shape(options.model_dump()),
        "preview": shown,
        "kinds": KINDS.items(),
        "lacks_output": bool(shown.columns) and all(column.field != "output" for column in shown.columns),
        "choices": {"ignore": "Leave out"} | choices,
    }


def _shape(given: Any) -> str:
    return "/".join(given.get(name, "").strip() for name in _SHAPING)


def _options(form: QueryDict) -> Options:
    given: dict[str, Any] = {name: form[name] for name in Options.model_fields if name in form and name != "map"}
    if form.get("shape") == _shape(form):
        judged = form.get("kind") == "verdicts" or form.get("judge") or "judge" in form.getlist("field")
        mapping = defaultdict(list)
        for column, field, who in zip(*map(form.getlist, ("column", "field", "who")), strict=False):
            mapping[field].append(column)
            if who.strip() and field.startswith(("value", "criterion.")):
                mapping[f"{'judge' if judged else 'annotator'}.{who.strip()}"].append(column)
        given["map"] = mapping | ({"output": []} if form.get("no_output") and "output" not in mapping else {})
    return validate(given, Options)


urlpatterns = [path("datasets/<name:d>/files", files, name="files"), path("uploads/<int:pk>", upload, name="upload")]
