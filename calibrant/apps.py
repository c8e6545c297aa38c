from typing import Any

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate, pre_migrate

from calibrant.home import copy_before_migrating


class CalibrantConfig(AppConfig):
    name = "calibrant"

    def ready(self) -> None:
        from annotations.datasets.items import supplemented
        from calibrant.celery import app

        # Without this, pool threads see an unconfigured Celery app and try its default broker.
        app.set_default()
        pre_migrate.connect(copy_before_migrating, sender=apps.get_app_config("annotations"))
        supplemented.connect(_mark_stale)
        post_migrate.connect(_guard_records, sender=apps.get_app_config("annotations"))


def _mark_stale(**arguments: Any) -> None:
    from judging.verdicts import staleness  # not before it is needed, since it loads the harness

    staleness.mark(**arguments)


def _guard_records(**_: Any) -> None:
    from annotations.core.triggers import forbid
    from annotations.models import AuditEvent
    from calibration.models import Promotion

    forbid(AuditEvent, "UPDATE", "DELETE")
    forbid(Promotion, "UPDATE")  # promotions go only when their dataset is deleted
