"""What a backup holds. `docs/backups.md` describes the format."""

from datetime import datetime
from typing import Any

from django.db.models import Model
from pydantic import BaseModel

FORMAT = 1
MANIFEST = "manifest.json"
APPS = ("annotations", "judging", "calibration")


class TableEntry(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int
    created_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, TableEntry]
    missing_images: list[str]

    def summary(self) -> dict[str, int]:
        counts = {f"{name}s": self.tables[f"annotations_{name}"].rows for name in ("dataset", "item", "label")}
        return counts | {"missing_images": len(self.missing_images)}

    def __str__(self) -> str:
        counts = self.summary()
        return f"a backup (datasets: {counts['datasets']:,}, items: {counts['items']:,}, labels: {counts['labels']:,})"


def models_of(registry: Any) -> list[type[Model]]:
    """Calibrant's own tables, in today's registry or that of an earlier schema. Browser sign-ins are left out."""
    return [model for model in registry.get_models(include_auto_created=True) if model._meta.app_label in APPS]


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def image_member(name: str) -> str:
    return f"images/{name}"
