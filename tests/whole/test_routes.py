"""Every route, by every method, as every kind of person."""

import pytest

from tests.whole import asking, crawling, world
from tests.whole.route_table import LEAST_ROLE, OWNERS


def _refused(response):
    return response.status_code in (401, 403, 404) or response.get("Location", "").startswith("/sign-in?")


def _least(name, method):
    return LEAST_ROLE.get(f"{method} {name}", LEAST_ROLE[name])


def test_every_route_has_an_entry():
    assert set(crawling.routes()) == {name.split()[-1] for name in LEAST_ROLE}


@pytest.mark.exhaustive
def test_a_route_opens_from_its_role_up(provider, team):
    made, faults = world.build(team), []
    for who in (None, "sam", "ana", "eve", "lee"):
        person = who and getattr(team, who)
        for name, method, path, url in asking.calls(made):
            least, response = _least(name, method), asking.ask(person, method, url)
            allowed = least is None or bool(person and person.has_role(least))
            allowed &= who in OWNERS.get(name, [who])
            if response.status_code == 500 or (response.status_code != 405 and allowed == _refused(response)):
                faults.append(f"{who}: {method} {path} ({name}): {response.status_code}")
    assert not faults, "\n".join(faults)
