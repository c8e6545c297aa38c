from datetime import datetime
from typing import Any

from django.urls import path
from pydantic import BaseModel, Field

from annotations import audit_trail
from annotations.core.specs import Spec
from annotations.http.rest import Api, operation
from annotations.models import Role


class TrailFilter(Spec):
    dataset: str = ""
    person: str = Field(default="", description="Who acted.")
    action: str = Field(default="", description="Such as `role.changed`, or `gate` for all that start so.")
    before: int | None = Field(default=None, ge=0, lt=2**63, description="The `next` of an earlier answer.")
    limit: int = Field(default=100, ge=1, le=1_000)


class TrailEvent(BaseModel):
    id: int
    created_at: datetime
    person: str | None
    action: str
    dataset: str | None
    data: dict[str, Any]


class TrailPage(BaseModel):
    events: list[TrailEvent]
    next: int | None


class Trail(Api):
    @operation(Role.LEAD, query=TrailFilter, gives=TrailPage)
    def get(self, query: TrailFilter) -> TrailPage:
        """The audit trail, newest first."""
        found = audit_trail.events(self.user, dataset=query.dataset, person=query.person, action=query.action)
        if query.before is not None:
            found = found.filter(pk__lt=query.before)
        events = [
            TrailEvent(
                id=event.pk,
                created_at=event.created_at,
                person=event.actor.username if event.actor else None,
                action=event.action,
                dataset=event.dataset_name or None,
                data=event.data,
            )
            for event in found[: query.limit + 1]
        ]
        return TrailPage(events=events[: query.limit], next=events[-2].id if len(events) > query.limit else None)


urlpatterns = [path("audit", Trail.as_view(), name="api-audit")]
