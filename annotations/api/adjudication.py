from django.urls import path
from pydantic import BaseModel, Field

from annotations.core.specs import Spec
from annotations.desk import disputes
from annotations.http.rest import Api, operation
from annotations.labelling import adjudication
from annotations.models import Dataset, Role


class DisputesWanted(Spec):
    count: int = Field(default=1, ge=1, le=10)
    skip: list[str] = Field(default=[], max_length=5_000, description="Ids of items to pass over.")
    html: bool = False


class NewRuling(Spec):
    item: str
    values: dict[str, str | int | float | bool | None] = {}
    exclude: list[str] = Field(default=[], description="Keys of the criteria under which the item gets no gold.")
    reason: str = Field(default="", description="Needed for an exclusion.")
    corrections: dict[str, str] | None = Field(
        default=None, description="Every value of a JSON output that is to change, by JSON Pointer."
    )
    revision: int | None = Field(default=None, ge=0, description="The dispute's revision as you last saw it.")


class RulingReceipt(BaseModel):
    outcome: str = Field(description="`saved` or `unchanged`.")
    message: str
    revision: int


class Disputes(Api):
    @operation(Role.ANNOTATOR, takes=DisputesWanted, gives=disputes.Docket)
    def post(self, dataset: Dataset, body: DisputesWanted) -> disputes.Docket:
        """Open the next disputes that you may settle. You are no longer offered these items to label."""
        return disputes.open_next(self.user, dataset, **dict(body))


class Rulings(Api):
    @operation(Role.ANNOTATOR, takes=NewRuling, gives=RulingReceipt)
    def post(self, dataset: Dataset, body: NewRuling) -> RulingReceipt:
        """Settle an item's disputes, or change your own ruling."""
        receipt = adjudication.settle(
            self.user,
            dataset,
            body.item,
            body.values,
            exclude=body.exclude,
            reason=body.reason,
            field_values=body.corrections,
            revision=body.revision,
        )
        return RulingReceipt(outcome=receipt.outcome, message=receipt.message, revision=receipt.revision)


urlpatterns = [
    path("datasets/<name:d>/disputes", Disputes.as_view(), name="api-disputes"),
    path("datasets/<name:d>/rulings", Rulings.as_view(), name="api-rulings"),
]
