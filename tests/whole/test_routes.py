"""Every route, by every method, as every kind of person."""

import re
from urllib.parse import urlencode

import pytest
from django.db import transaction
from django.test import Client
from django.urls import resolve, reverse

from annotations.models import Role
from tests import factories
from tests.gate import helpers
from tests.whole import crawling, world
from tests.whole.route_table import BODIES, LEAST_ROLE, OWNERS, SHARED_BY_ALL_DATASETS

METHODS = ["get", "post", "put", "patch", "delete"]


def _calls(made):
    for name, route in crawling.routes().items():
        path = re.sub(r"<\w+:(\w+)>", r"{\1}", str(route.pattern))
        view = getattr(route.callback, "cls", None)
        for method in [method for method in METHODS if hasattr(view, method)] if view else ["get", "post"]:
            yield name, method, path, reverse(name, kwargs=world.arguments(made, path))


def _ask(person, method, url):
    """With next to nothing in the body, and with whatever it changed undone."""
    client = Client(raise_request_exception=False)
    with transaction.atomic():
        if person:
            client.force_login(person)
        given = BODIES.get(resolve(url).url_name, {})
        url, body = (url, given) if method == "post" else (f"{url}?{urlencode(given)}", None)
        response = getattr(client, method)(url, body, **{"content_type": "application/json"} if "/api/" in url else {})
        response.body = response.getvalue().decode(errors="replace") if response.status_code != 500 else ""
        transaction.set_rollback(True)
    return response


def _refused(response):
    return response.status_code in (401, 403, 404) or response.get("Location", "").startswith("/sign-in?")


def _least(name, method):
    return LEAST_ROLE.get(f"{method} {name}", LEAST_ROLE[name])


def test_every_route_has_an_entry():
    assert set(crawling.routes()) == {name.split()[-1] for name in LEAST_ROLE}


@pytest.mark.parametrize("who", [None, "sam", "ana", "eve", "lee"])
def test_a_route_opens_from_its_role_up_and_never_shows_a_sealed_item(provider, team, who):
    made, person, faults = world.build(team), who and getattr(team, who), []
    for name, method, path, url in _calls(made):
        least, response = _least(name, method), _ask(person, method, url)
        allowed = least is None or bool(person and person.has_role(least))
        allowed &= who in OWNERS.get(name, [who])
        if response.status_code == 405:
            continue
        if response.status_code == 500 or allowed == _refused(response) or world.SEALED_TEXT in response.body:
            faults.append(f"{method} {path} ({name}): {response.status_code}")
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("role", [Role.SERVICE, Role.ANNOTATOR, Role.ENGINEER])
def test_someone_outside_a_restricted_dataset_learns_nothing_of_it(provider, team, role):
    made, person, faults = world.build(team), factories.user("outsider", role), []
    for name, method, path, url in _calls(made):
        response = _ask(person, method, url)
        of_the_dataset = "{" in path and not path.startswith(SHARED_BY_ALL_DATASETS)
        named_it = "{d}" in path or (method == "post" and "dataset" in BODIES.get(name, {}))
        told = world.OPEN_TEXT in response.body or (world.DATASET in response.body and not named_it)
        if told or response.status_code == 500 or (of_the_dataset and response.status_code not in (403, 404, 405)):
            faults.append(f"{method} {path} ({name}): {response.status_code}")
    assert not faults, "\n".join(faults)


def test_no_route_opens_a_sealed_item_or_its_verdict_even_to_a_lead(provider, team):
    made = world.build(team)
    item = helpers.sealed(made.dataset)[0]
    made.objects |= {"items": item, "verdicts": item.verdicts.get()}
    asked = [(method, url) for _, method, path, url in _calls(made) if path.startswith(("items/", "verdicts/"))]
    assert len(asked) > 10
    assert [call for call in asked if _ask(team.lee, *call).status_code not in (404, 405)] == []
