from django.http import HttpResponse
from django.urls import path

from annotations import access, images
from annotations.errors import NotFound
from annotations.models import Item, Role
from annotations.rest import Api, operation


class ItemImage(Api):
    @operation(Role.ANNOTATOR, gives=bytes)
    def get(self, pk: int, number: int) -> HttpResponse:
        """One of an item's images, counted from 1."""
        mine = Item.objects.filter(pk=pk, assignments__person=self.user, dataset__in=access.datasets_for(self.user))
        item = mine.first() or access.get_item(self.user, pk)
        if not 1 <= number <= len(item.images):
            raise NotFound("The item has no such image.")
        name = item.images[number - 1]
        return HttpResponse(images.read(name), content_type=images.media_type(name))


urlpatterns = [path("items/<int:pk>/images/<int:number>", ItemImage.as_view(), name="item-image")]
