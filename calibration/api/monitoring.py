from typing import Any

from django.urls import path
from pydantic import BaseModel

from annotations.api.images import ItemImage
from annotations.core.shown_state import Shown
from annotations.core.specs import Spec
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from calibration.api.monitoring_replies import MonitoringReport, RaisedAlarm, TrafficItemDetail, TrafficPage
from calibration.models.monitoring import Alarm
from calibration.monitoring import alarms, overview, traffic
from calibration.scoring.audits import sampling


class Acknowledgement(Spec):
    reason: str
    shown: Shown = None


class ShownSettings(Spec):
    shown: Shown = None


class Moved(BaseModel):
    moved: int


class Adopted(BaseModel):
    item: int


def _alarm(alarm: Alarm) -> dict[str, Any]:
    return alarm.as_json() | {
        "acknowledged_at": alarm.acknowledged_at,
        "acknowledged_by": alarm.acknowledged_by.username if alarm.acknowledged_by else None,
        "reason": alarm.reason,
        "delivered_at": alarm.delivered_at,
        "delivery_error": alarm.delivery_error or None,
        "state": alarms.state(alarm).token,
    }


class Monitoring(Api):
    @operation(Role.ENGINEER, query=traffic.Scope, gives=MonitoringReport)
    def get(self, dataset: Dataset, query: traffic.Scope) -> dict[str, Any]:
        """Volume, cost, failures, agreement on audited items, the corrected pass rate, drift and alarms."""
        alarms.check(dataset)
        report = overview.report(self.user, dataset, query.days, query.judge, query.by, query.shadow)
        return report | {"alarms": [_alarm(alarm) for alarm in alarms.listed(self.user, dataset)]}


class Acknowledge(Api):
    @operation(Role.LEAD, takes=Acknowledgement, gives=RaisedAlarm)
    def post(self, pk: int, body: Acknowledgement) -> dict[str, Any]:
        """Close an alarm. The watch for drift starts again with the items that people label from now on."""
        return _alarm(alarms.acknowledge(self.user, pk, body.reason, body.shown))


class Settings(Api):
    @operation(Role.ENGINEER, gives=sampling.ProductionSpec)
    def get(self, dataset: Dataset) -> sampling.ProductionSpec:
        """The audit share and its cap, the retention time and the spending cap."""
        return sampling.settings_of(dataset)

    @operation(Role.LEAD, takes=sampling.ProductionSpec, query=ShownSettings, gives=sampling.ProductionSpec)
    def patch(self, dataset: Dataset, body: sampling.ProductionSpec, query: ShownSettings) -> sampling.ProductionSpec:
        """Change those that are given. `shown` is the `settings_state` that `monitoring` gave."""
        sampling.configure(self.user, dataset, body, query.shown)
        return sampling.settings_of(dataset)


class Traffic(Api):
    @operation(Role.ENGINEER, query=traffic.Choice, gives=TrafficPage)
    def get(self, dataset: Dataset, query: traffic.Choice) -> dict[str, Any]:
        """Scored items, newest first. Verdicts are null on an item that people are still labelling."""
        listed, rows = traffic.browse(self.user, dataset, query)
        return {
            "count": listed.paginator.count,
            "page": listed.number,
            "pages": listed.paginator.num_pages,
            "items": rows,
        }


class Scored(Api):
    @operation(Role.ENGINEER, gives=TrafficItemDetail)
    def get(self, pk: int) -> dict[str, Any]:
        """One scored item with its verdicts. If it is being audited, you are no longer offered it."""
        return traffic.detail(self.user, traffic.get(self.user, pk))


class ScoredImage(ItemImage):
    def names(self, pk: int) -> list[str]:
        return traffic.get(self.user, pk).images


class Adopt(Api):
    @operation(Role.LEAD, gives=Adopted)
    def post(self, pk: int) -> Adopted:
        """Put a scored item into the development split."""
        return Adopted(item=sampling.adopt(self.user, traffic.get(self.user, pk)).pk)


class MoveAudits(Api):
    @operation(Role.LEAD, takes=sampling.AuditedItems, gives=Moved)
    def post(self, dataset: Dataset, body: sampling.AuditedItems) -> Moved:
        """Move audited items, with their labels, into the development split."""
        return Moved(moved=sampling.move_to_development(self.user, dataset, body.items))


urlpatterns = [
    path("datasets/<name:d>/monitoring", Monitoring.as_view(), name="api-monitoring"),
    path("datasets/<name:d>/production-settings", Settings.as_view(), name="api-production-settings"),
    path("datasets/<name:d>/traffic", Traffic.as_view(), name="api-traffic"),
    path("datasets/<name:d>/move-audits", MoveAudits.as_view(), name="api-move-audits"),
    path("alarms/<int:pk>/acknowledge", Acknowledge.as_view(), name="api-alarm-acknowledge"),
    path("scored/<int:pk>", Scored.as_view(), name="api-scored"),
    path("scored/<int:pk>/images/<int:number>", ScoredImage.as_view(), name="scored-image"),
    path("scored/<int:pk>/adopt", Adopt.as_view(), name="api-scored-adopt"),
]
