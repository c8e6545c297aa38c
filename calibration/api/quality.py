from typing import Any

from django.urls import path

from annotations.models import Dataset, Role
from annotations.rest import Api, operation
from calibration import quality


class Quality(Api):
    @operation(Role.ENGINEER)
    def get(self, dataset: Dataset) -> dict[str, Any]:
        """Progress, time to finish, the people's agreement, and each annotator against their partners."""
        return quality.measure(self.user, dataset).as_json()


urlpatterns = [path("datasets/<name:d>/quality", Quality.as_view(), name="api-quality")]
