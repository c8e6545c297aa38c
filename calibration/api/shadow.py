from django.urls import path

from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from calibration.scoring.shadow import spells


class ShadowJudge(Api):
    @operation(Role.ENGINEER, gives=spells.ShadowStatus)
    def get(self, dataset: Dataset) -> spells.ShadowStatus:
        """The judge in shadow, with its cap and what it has spent today. `monitoring` has its figures."""
        return spells.status(self.user, dataset)

    @operation(Role.LEAD, takes=spells.NewShadow, gives=spells.ShadowStatus)
    def post(self, dataset: Dataset, body: spells.NewShadow) -> spells.ShadowStatus:
        """Put a judge in shadow, in place of any other, or change the cap of the one that is."""
        spells.start(self.user, dataset, body)
        return spells.status(self.user, dataset)

    @operation(Role.LEAD, query=spells.ShadowEnd, gives=spells.ShadowStatus)
    def delete(self, dataset: Dataset, query: spells.ShadowEnd) -> spells.ShadowStatus:
        """Take the judge out of shadow. Its figures stay."""
        spells.stop(self.user, dataset, query)
        return spells.status(self.user, dataset)


urlpatterns = [path("datasets/<name:d>/shadow", ShadowJudge.as_view(), name="api-shadow")]
