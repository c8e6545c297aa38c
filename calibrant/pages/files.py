from collections import defaultdict
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import path

from annotations.core.errors import Refused
from annotations.files.base import columns, limits
from annotations.files.base.options import Options
from annotations.http import web
from annotations.http.web import Request, errors_as_messages, page, posted
from annotations.models import Dataset, Role
from annotations.models.uploads import Upload
from calibrant.exports.about import about
from calibrant.importing import engine, guessing, taking_back, uploads
from calibrant.importing.staging.plan import Summary, in_words

KINDS = {"items": "Items", "labels": "Labels", "verdicts": "Verdicts", "all": "Items with their labels or verdicts"}
TITLES = {"id": "Id", "item_id": "Item id", "criterion": "Criterion's name", "value": "Value", "blind": "Was blind"}

# A change to one of these gives other columns, so the choices made for the old ones are dropped.
_SHAPING = ("kind", "table", "sheet", "encoding")
_LISTED = {"map", "value"}  # the options that have a control on each row of a table
# Beside the values of a criterion, the fields whose column can be one rater's own.
_PERSONAL = ("value", "note", "explanation", "error")
# A rater's text follows them when they turn out to be a judge, or a person.
_AS = {True: {"note": "explanation"}, False: {"explanation": "note"}}


@page(Role.ENGINEER)
def files(request: Request, dataset: Dataset) -> HttpResponse:
    if request.method == "POST":
        with errors_as_messages(request):
            return redirect("upload", uploads.receive(request.user, dataset, request.FILES.getlist("file")).pk)
        return redirect("files", dataset.name)
    waiting = uploads.own(request.user).filter(dataset=dataset).exclude(state=Upload.State.DONE)
    listed = Paginator(engine.history(dataset), taking_back.LISTED).get_page(request.GET.get("page"))
    context = {
        "dataset": dataset,
        "page": listed,
        "waiting": waiting.defer("result").order_by("-pk"),
        "history": [(one, Summary(**one.summary)) for one in listed],
        "limit": limits.UPLOAD_BYTES // limits.MIB,
        "most_files": settings.DATA_UPLOAD_MAX_NUMBER_FILES,
        "export_about": about(dataset),
    }
    return render(request, "files/files.html", context)


@page(Role.ENGINEER)
def upload(request: Request, pk: int) -> HttpResponse:
    found = uploads.get(request.user, pk)
    action = request.POST.get("action")
    if action == "discard":
        uploads.discard(request.user, found)
        return redirect("files", found.dataset.name)
    idle = not found.is_active and found.state != Upload.State.DONE
    proposal = _proposal(found, posted(request)) if idle else None
    if action in ("check", "import"):
        if proposal and proposal.must_ask:
            messages.error(request, "Nothing was imported. First say whether the names are people or judges.")
        else:
            with errors_as_messages(request):
                if proposal is None:
                    raise Refused(uploads.STARTED)
                options = proposal.options.model_copy(update={"dry_run": action == "check"})
                uploads.start(request.user, found, options, web.shown(request))
            return redirect("upload", pk)
    context: dict[str, Any] = {"dataset": found.dataset, "upload": found}
    context["state"] = uploads.state_of(found.dataset)
    if found.state in (Upload.State.CHECKED, Upload.State.DONE):
        context["summary"] = Summary(**found.result)
    return render(request, "files/upload.html", context | (_mapping_step(proposal) if proposal else {}))


def _proposal(found: Upload, form: QueryDict | None) -> guessing.Proposal:
    if form is not None:
        given, raters_are = _given(form), form.get("raters", "")
    elif given := found.options:
        judged = any(target.startswith("judge") for target in given["map"])
        raters_are = guessing.JUDGES if judged else guessing.PEOPLE
    else:
        raters_are = ""
    with uploads.opened(found) as source:
        return guessing.propose(found.dataset, source, given, raters_are, thorough=found.state == Upload.State.FAILED)


def _mapping_step(proposal: guessing.Proposal) -> dict[str, Any]:
    options, shown = proposal.options, proposal.shown
    kinds = ["items", "labels", "verdicts"] if options.kind == "all" else [options.kind]
    fields = dict.fromkeys(name for kind in kinds for name in columns.FIELDS[kind])
    fields.pop("item_id" if options.kind == "all" else "", None)
    choices = {name: TITLES.get(name, name.replace("_", " ").capitalize()) for name in fields}
    if options.kind != "items":
        choices |= {f"criterion.{key}": f"Value of {key}" for key in shown.criteria}
    return {
        "proposal": proposal,
        "options": options,
        "shape": "" if proposal.lacks_kind else _shape(options.model_dump()),
        "preview": shown,
        "parts": in_words(shown.parts),
        "kinds": KINDS.items(),
        "lacks_output": bool(shown.columns) and all(column.field != "output" for column in shown.columns),
        "personal": _PERSONAL,
        "choices": {"ignore": "Leave out"} | choices,
    }


def _shape(given: Any) -> str:
    return "/".join(given.get(name, "").strip() for name in _SHAPING)


def _given(form: QueryDict) -> dict[str, Any]:
    given: dict[str, Any] = {name: form[name] for name in Options.model_fields.keys() - _LISTED if form.get(name)}
    for word, level in zip(form.getlist("word"), form.getlist("level"), strict=False):
        if level:
            given.setdefault("value", {}).setdefault(word, []).append(level)
    if form.get("shape") == _shape(form):
        judged = form.get("kind") == "verdicts" or form.get("judge") or "judge" in form.getlist("field")
        judged = judged or (form.get("kind") == "all" and form.get("raters") == guessing.JUDGES)
        mapping = defaultdict(list)
        for column, field, who in zip(*map(form.getlist, ("column", "field", "who")), strict=False):
            mapping[_AS[bool(judged)].get(field, field) if who.strip() else field].append(column)
            if who.strip() and field.startswith((*_PERSONAL, "criterion.")):
                mapping[f"{'judge' if judged else 'annotator'}.{who.strip()}"].append(column)
        given["map"] = mapping | ({"output": []} if form.get("no_output") and "output" not in mapping else {})
    return given


urlpatterns = [path("datasets/<name:d>/files", files, name="files"), path("uploads/<int:pk>", upload, name="upload")]
