from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from pydantic import Field

from annotations.http.rest import Api, Described, operation
from annotations.models import Role
from calibrant.exports import strands
from judging.versions import judges


class StrandsExperiment(Described):
    cases: list[dict[str, Any]] = Field(description="Always empty.")
    evaluators: list[dict[str, Any]] = Field(description="One for each criterion, as Strands Evals defines them.")


class StrandsExport(Api):
    @operation(Role.ENGINEER, gives=StrandsExperiment)
    def get(self, pk: int) -> HttpResponse:
        """A judge version as a Strands Evals evaluator file. Its prompt differs: calibration does not carry over."""
        file = strands.export(self.user, judges.get_by_pk(self.user, pk))
        headers = {"Content-Disposition": content_disposition_header(True, file.name)}
        return HttpResponse(file.text, content_type="application/json", headers=headers)


urlpatterns = [path("judges/<int:pk>/strands", StrandsExport.as_view(), name="api-judge-strands")]
