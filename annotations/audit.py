"""The append-only record of who did what."""

from typing import Any

from annotations.models import Actor, AuditEvent, Dataset


def record(actor: Actor, action: str, dataset: Dataset | None = None, **data: Any) -> None:
    """Call it inside the transaction of the act. `data` is shown to leads, so it holds nothing sealed or secret."""
    name = dataset.name if dataset else ""
    AuditEvent.objects.create(actor=actor, action=action, dataset=dataset, dataset_name=name, data=data)
