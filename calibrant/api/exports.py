from django.http import StreamingHttpResponse
from django.urls import path
from django.utils.http import content_disposition_header

from annotations.http.rest import Api, operation
from annotations.models import Dataset, Role
from calibrant.exports import downloads


class DatasetExport(Api):
    @operation(Role.ENGINEER, query=downloads.Export, gives=bytes)
    def get(self, dataset: Dataset, query: downloads.Export) -> StreamingHttpResponse:
        """One table of the development or audit split, or all of them as a ZIP with the images."""
        download = downloads.start(self.user, dataset, query)
        headers = {"Content-Disposition": content_disposition_header(True, download.name), "Cache-Control": "no-store"}
        return StreamingHttpResponse(download.content, content_type=download.media_type, headers=headers)


urlpatterns = [path("datasets/<name:d>/export", DatasetExport.as_view(), name="api-export")]
