from typing import Literal

from django.http import HttpResponse
from django.urls import path
from django.utils.cache import get_conditional_response
from pydantic import Field

from annotations.core.errors import NotFound
from annotations.core.specs import Spec
from annotations.desk import visibility
from annotations.http.rest import Api, operation
from annotations.images import image_store, thumbnails
from annotations.models import Role


class ImageSize(Spec):
    size: Literal["original", "display", "thumb"] = Field(
        default="original", description="`display` and `thumb` are upright JPEG copies of at most 1600 and 240 pixels."
    )


class ItemImage(Api):
    def names(self, pk: int) -> list[str]:
        return visibility.image_names(self.user, pk)

    @operation(Role.ANNOTATOR, query=ImageSize, gives=bytes)
    def get(self, pk: int, number: int, query: ImageSize) -> HttpResponse:
        """One of an item's images, counted from 1."""
        names = self.names(pk)
        if not 1 <= number <= len(names):
            raise NotFound("The item has no such image.")
        name = names[number - 1]
        tag = f'"{name}-{query.size}"'
        if unchanged := get_conditional_response(self.request, etag=tag):
            response = unchanged
        elif query.size == "original":
            response = HttpResponse(image_store.read(name), content_type=image_store.media_type(name))
        else:
            response = HttpResponse(thumbnails.read(name, query.size), content_type=thumbnails.MEDIA_TYPE)
        # An item's number can be given out again after a restore, so what people judge by is checked at each use.
        response["Cache-Control"] = "private, max-age=3600" if query.size == "thumb" else "private, no-cache"
        response["ETag"] = tag
        response["Vary"] = "Authorization, Cookie"
        return response

    def perform_content_negotiation(self, request, force=False):  # type: ignore[no-untyped-def]
        """A client that accepts only images is still served, and told of a refusal in JSON."""
        return super().perform_content_negotiation(request, force=True)


urlpatterns = [path("items/<int:pk>/images/<int:number>", ItemImage.as_view(), name="item-image")]
