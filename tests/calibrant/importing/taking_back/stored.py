from pathlib import Path

from django.apps import apps
from django.core.files.storage import default_storage

from calibrant.backups import layout

# The record of what happened stays, and so does what keeps a split from being drawn again.
_RECORDS = {"AuditEvent", "Import", "Trace"}
_TIMES = {"Dataset": ["settled_at"], "Gold": ["changed_at"]}


def everything():
    """Every row of every other table, and the name of every stored file."""
    found = {"files": sorted(str(path) for path in Path(default_storage.location).rglob("*") if path.is_file())}
    for model in apps.get_models(include_auto_created=True):
        if model._meta.app_label in layout.APPS and model.__name__ not in _RECORDS:
            left_out = _TIMES.get(model.__name__, [])
            columns = [field.attname for field in model._meta.concrete_fields if field.name not in left_out]
            found[model.__name__] = list(model._base_manager.order_by("pk").values(*columns))
    return found


def sheet(count, start=0, annotator="ana", header="id,output"):
    rows = [f"i{n},Text {n}" + f",{annotator},yes" * bool(annotator) for n in range(start, start + count)]
    return "\n".join([header + ",annotator,correct" * bool(annotator), *rows])
