"""Searches for better guidance."""

from typing import Literal

from django.urls import path
from pydantic import Field

from annotations.http.rest import Api, Described, operation
from annotations.models import Dataset, Role
from calibration.api.figures import Figure
from calibration.api.lab import Json
from calibration.api.lab_replies import Token, WordingPiece
from calibration.lab import queries
from calibration.lab.guidance import searches


class SearchItems(Described):
    learning: int = Field(description="The drafting model may read these.")
    choosing: int = Field(description="Drafts are ranked on these.")
    held_out: int = Field(description="Used once, at the end.")


class SearchPlan(Described):
    start: str
    drafter: str
    items: SearchItems = Field(description="Under a cap below `usual_cap`, fewer are held out and ranked on.")
    estimate: float = Field(description="US dollars, for five drafts.")
    least_cap: float
    usual_cap: float
    state: Token


class HeldOutGain(Described):
    criterion: str
    difference: Figure = Field(description="The draft's kappa less the starting version's, on the held-out items.")
    finding: Literal["better", "worse", "cannot_tell"] | None = None
    before: Figure | None = None
    after: Figure | None = None


class SearchSummary(Described):
    search: int
    start: str = Field(description="The version that it began with.")
    status: Literal["running", "paused", "finished", "cancelled"]
    message: str
    judge: str | None = Field(description="The version that it made; null unless the held-out items show a gain.")
    cap: float
    spent: float
    estimated: float = Field(description="The part of `spent` that stands in for unknown costs.")
    criteria: list[HeldOutGain]


class SearchList(Described):
    searches: list[SearchSummary]


class SearchDetail(SearchSummary):
    drafter: str
    items: SearchItems
    drafts: int
    judged: int
    guidance: str | None = Field(description="The best draft, once it is chosen.")
    diff: list[WordingPiece]
    state: Token


class SearchEstimate(Api):
    @operation(Role.ENGINEER, query=queries.SearchChoice, gives=SearchPlan)
    def get(self, dataset: Dataset, query: queries.SearchChoice) -> Json:
        """What a search for better guidance would use and cost. Nothing is stored or sent."""
        return searches.plan_as_json(searches.plan(self.user, dataset, query))


class Searches(Api):
    @operation(Role.ENGINEER, gives=SearchList)
    def get(self, dataset: Dataset) -> Json:
        """The latest searches for better guidance."""
        return {"searches": [searches.summary(one) for one in searches.recent(dataset)]}

    @operation(Role.ENGINEER, takes=queries.NewSearch, gives=SearchDetail, status=202)
    def post(self, dataset: Dataset, body: queries.NewSearch) -> Json:
        """Search for better guidance under a cap. An unfinished search from that version goes on instead."""
        return searches.as_json(searches.start(self.user, dataset, body))


class OneSearch(Api):
    @operation(Role.ENGINEER, gives=SearchDetail)
    def get(self, pk: int) -> Json:
        """A search's progress and, at its end, the best draft with its gain on the held-out items."""
        return searches.as_json(searches.get(self.user, pk))

    @operation(Role.ENGINEER, takes=queries.SearchAction, gives=SearchDetail)
    def post(self, pk: int, body: queries.SearchAction) -> Json:
        """Pause, resume or cancel a search."""
        search = searches.get(self.user, pk)
        searches.act(self.user, search, body)
        return searches.as_json(search)


urlpatterns = [
    path("datasets/<name:d>/search-estimate", SearchEstimate.as_view(), name="api-search-estimate"),
    path("datasets/<name:d>/searches", Searches.as_view(), name="api-searches"),
    path("searches/<int:pk>", OneSearch.as_view(), name="api-search"),
]
