from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.utils.http import urlencode

from annotations import access
from annotations.core.errors import BadInput, Refused
from annotations.core.specs import load_yaml, write_yaml
from annotations.http.web import Request, page
from annotations.models import Role
from annotations.rubrics import rubric_versions
from judging import providers
from judging.judge_spec import NEWEST_REVISION, ModelSpec
from judging.models import Judge, JudgeVersion
from judging.versions import judges, restricted_examples
from judging.versions.judge_form import JudgeForm


def _start(request: Request, base: JudgeVersion | None) -> dict[str, Any]:
    values: dict[str, Any] = {
        "provider": request.GET.get("provider", providers.USUAL),
        "rubric": rubric_versions.STARTERS[0],
    }
    if base:
        spec = judges.spec_of(restricted_examples.as_shown(request.user, base))
        values = spec.model_dump(mode="json", exclude={"note", "revision"} if isinstance(spec, ModelSpec) else {"note"})
        if "mend" in request.GET:
            values |= {"revision": NEWEST_REVISION, "note": f"{base} with mended requests."}
    elif name := request.GET.get("dataset"):
        values["rubric"] = str(access.get_dataset(request.user, name, Role.ENGINEER).rubric_version)
    return values | ({"rubric": request.GET["rubric"]} if "rubric" in request.GET else {})


def _as_yaml(values: dict[str, Any]) -> str:
    """A draft need not be valid yet, so that one can finish it as YAML."""
    try:
        return write_yaml(judges.read_spec(values).model_dump(mode="json", exclude_defaults=True))
    except BadInput:
        fields = providers.registry().get(values["provider"], providers.registry()[providers.USUAL]).Spec.model_fields
        return write_yaml(
            {
                name: values[name] or ("" if field.is_required() else values[name])
                for name, field in fields.items()
                if name in values and (field.is_required() or str(values[name]) not in ("None", str(field.default)))
            }
        )


@page(Role.ENGINEER)
def editor(request: Request) -> HttpResponse:
    """The form and its YAML twin. Each button posts the whole draft, so the server keeps nothing until it is saved."""
    rubric_versions.store_starters()
    origin = request.GET.get("from", "")
    base = judges.get_by_pk(request.user, int(origin[:18])) if origin.isascii() and origin.isdigit() else None
    values, text, problems = _start(request, base), request.POST.get("yaml"), []
    only_yaml = False
    if request.method == "POST":
        action = request.POST.get("action", "save")
        try:
            values = JudgeForm.read(request.user, request.POST) if text is None else values
            if action == "save":
                return _save(request, values if text is None else load_yaml(text), base)
            if action == "yaml" and text is None:
                text = _as_yaml(values)
            elif action == "form" and text is not None:
                spec = judges.read_spec(load_yaml(text))
                only_yaml = not JudgeForm.holds(request.user, spec)
                values, text = spec.model_dump(mode="json"), text if only_yaml else None
        except (BadInput, Refused) as error:
            problems = [error.message, *error.problems]
    elif base and not JudgeForm.holds(request.user, judges.spec_of(base)):
        text, only_yaml = _as_yaml(values), True
    context = {
        "base": base,
        "closed": base and restricted_examples.are_closed(request.user, base),
        "form": JudgeForm(request.user, values),
        "yaml": text,
        "only_yaml": only_yaml,
        "problems": problems,
    }
    return render(request, "judges/editor.html", context)


def _save(request: Request, values: Any, base: JudgeVersion | None) -> HttpResponse:
    spec = judges.read_spec(values)
    if base and base.judge.key == spec.key and restricted_examples.are_closed(request.user, base):
        raise Refused(f"Nothing was saved: the next version of {spec.key} would lose examples. Give it another name.")
    taken = Judge.objects.filter(key=spec.key, dataset=None).exists() and not (base and base.judge.key == spec.key)
    version, added = judges.add_version(request.user, spec)
    if not added:
        messages.success(request, f"Nothing changed, so {version} is still the newest.")
    else:
        also = f" There already was a judge {spec.key}, so this is its next version." if taken else ""
        messages.success(request, f"Saved {version}.{also}")
    dataset = f"?{urlencode({'dataset': request.GET['dataset']})}" if "dataset" in request.GET else ""
    return redirect(reverse("judge", args=[version.pk]) + dataset)


urlpatterns = [path("new-judge", editor, name="judge-new")]
