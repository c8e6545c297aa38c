from django import template
from django.http import HttpRequest

from annotations.models import Dataset, User
from calibrant.web import navigation

register = template.Library()


def _route(request: HttpRequest) -> str:
    return (request.resolver_match and request.resolver_match.url_name) or ""


@register.simple_tag
def site_links(request: HttpRequest, person: User) -> list[navigation.Link]:
    return navigation.site_links(person, _route(request))


@register.simple_tag
def dataset_place(request: HttpRequest, person: User, dataset: Dataset) -> navigation.Place:
    return navigation.place(person, dataset, _route(request), request.GET)
