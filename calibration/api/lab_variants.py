"""The lab's ways to act on a judge's mistakes: failure modes, examples, grids and rewordings."""

from django.urls import path

from annotations import access
from annotations.http.rest import Api, operation
from annotations.models import Dataset, Item, Role
from calibration.api import lab_replies as replies
from calibration.api.lab import Json, LabApi
from calibration.lab import queries
from calibration.lab.guidance import suggestions
from calibration.lab.mistakes import failure_modes
from calibration.lab.variants import examples, grid
from judging.runs import run_progress


def _modes(item: Item) -> Json:
    return {"failure_modes": failure_modes.of(item)}


class ItemFailureModes(Api):
    @operation(Role.ENGINEER, takes=queries.Tag, gives=replies.FailureModeList)
    def post(self, pk: int, body: queries.Tag) -> Json:
        """Tag an item with a failure mode."""
        item = access.get_item(self.user, pk)
        failure_modes.tag(self.user, item, body.name)
        return _modes(item)

    @operation(Role.ENGINEER, query=queries.Tag, gives=replies.FailureModeList)
    def delete(self, pk: int, query: queries.Tag) -> Json:
        """Take a failure mode off an item."""
        item = access.get_item(self.user, pk)
        failure_modes.untag(self.user, item, query.name)
        return _modes(item)


class ItemExample(Api):
    @operation(Role.ENGINEER, gives=replies.Picked)
    def post(self, pk: int) -> Json:
        """Pick a development item with gold as an example for a later judge version."""
        examples.pick(self.user, access.get_item(self.user, pk))
        return {"picked": True}

    @operation(Role.ENGINEER, gives=replies.Picked)
    def delete(self, pk: int) -> Json:
        """Take an item off the list of picked examples."""
        examples.unpick(self.user, access.get_item(self.user, pk))
        return {"picked": False}


class Examples(Api):
    @operation(Role.ENGINEER, gives=replies.PickedItems)
    def get(self, dataset: Dataset) -> Json:
        """The items picked as examples, with their gold."""
        state, picks = examples.state(self.user, dataset), examples.shortlist(self.user, dataset)
        items = [{"item": p.item.pk, "id": p.item.key, "gold": p.gold, "notes": p.notes} for p in picks]
        return {"items": items, "state": state.token}

    @operation(Role.ENGINEER, takes=queries.WithExamples, gives=replies.MadeVersion, status=201)
    def post(self, dataset: Dataset, body: queries.WithExamples) -> Json:
        """Make a judge's next version, with the picked items added to its examples."""
        return {"judge": str(examples.make_version(self.user, dataset, body)[0])}


class GridEstimate(Api):
    @operation(Role.ENGINEER, takes=queries.Grid, gives=replies.GridPlan)
    def post(self, dataset: Dataset, body: queries.Grid) -> Json:
        """What a grid would make and cost. Nothing is stored or sent."""
        return grid.plan(self.user, dataset, body).as_json()


class GridRuns(Api):
    @operation(Role.ENGINEER, takes=queries.Grid, gives=replies.StartedGrid, status=202)
    def post(self, dataset: Dataset, body: queries.Grid) -> Json:
        """Make a version for each judge, rubric version and model, and run whatever is missing."""
        started = run_progress.of_each(grid.start(self.user, dataset, body))
        return {"runs": [progress.model_dump(mode="json") for progress in started]}


class Suggestions(LabApi):
    @operation(Role.ENGINEER, gives=replies.SuggestionList)
    def get(self, dataset: Dataset) -> Json:
        """The latest suggested rewordings."""
        listed = [suggestions.summary(one) for one in suggestions.recent(dataset)]
        return {"suggestions": listed, "state": suggestions.before_draft(dataset).token}

    @operation(Role.ENGINEER, takes=queries.NewSuggestion, gives=replies.SuggestionDetail, status=201)
    def post(self, dataset: Dataset, body: queries.NewSuggestion) -> Json:
        """Have a model read some disagreements and draft a rewording. It is a paid call, and changes no rubric."""
        return suggestions.as_json(self.user, suggestions.draft(self.scope(dataset), body))


class OneSuggestion(Api):
    @operation(Role.ENGINEER, gives=replies.SuggestionDetail)
    def get(self, pk: int) -> Json:
        """A draft as a diff and, once it is saved and run, its gain on the items that the model did not read."""
        return suggestions.as_json(self.user, suggestions.get(self.user, pk))

    @operation(Role.ENGINEER, takes=queries.Wording, gives=replies.SuggestionDetail)
    def post(self, pk: int, body: queries.Wording) -> Json:
        """Save the draft, or your edit of it, as a rubric version with a judge version that uses it."""
        suggestion = suggestions.get(self.user, pk)
        suggestions.save(self.user, suggestion, body)
        return suggestions.as_json(self.user, suggestion)


urlpatterns = [
    path("items/<int:pk>/failure-modes", ItemFailureModes.as_view(), name="api-item-failure-modes"),
    path("items/<int:pk>/example", ItemExample.as_view(), name="api-item-example"),
    path("datasets/<name:d>/examples", Examples.as_view(), name="api-examples"),
    path("datasets/<name:d>/grid-estimate", GridEstimate.as_view(), name="api-grid-estimate"),
    path("datasets/<name:d>/grid", GridRuns.as_view(), name="api-grid"),
    path("datasets/<name:d>/suggestions", Suggestions.as_view(), name="api-suggestions"),
    path("suggestions/<int:pk>", OneSuggestion.as_view(), name="api-suggestion"),
]
