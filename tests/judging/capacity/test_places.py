"""The count itself, under any order of joining, leaving and dying."""

from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.test import override_settings
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from judging.capacity import places
from judging.models import Place

pytestmark = pytest.mark.django_db

ENDPOINTS = [["a"], ["b"], ["a", "b"]]
DEMANDS = [places.Demand(f"run:{n}", ENDPOINTS[n % 3], wanted) for n, wanted in enumerate([1, 8, 2, 8, 3])]
STEPS = st.one_of(
    st.tuples(st.just("single"), st.sampled_from(ENDPOINTS)),
    st.tuples(st.just("worker"), st.sampled_from(DEMANDS)),
    st.tuples(st.sampled_from(["end an item", "die"]), st.integers(0, 50)),
)


class World:
    """Tickets in the order of their coming, each with its endpoints and, for a worker, its demand."""

    def __init__(self, stack, limits):
        self.stack, self.limits, self.tickets = stack, limits, {}

    def single(self, endpoints):
        ticket = self.stack.enter_context(places.Ticket())
        ticket.join(endpoints)
        self.tickets[ticket] = (endpoints, None)

    def worker(self, demand):
        ticket, room = self.stack.enter_context(places.Ticket()), places.room(demand)
        assert ticket.join_for(demand) == bool(room)
        if room:
            self.tickets[ticket] = (demand.endpoints, demand)

    def asking(self):
        return [ticket for ticket in self.tickets if ticket.wait(0)]

    def end_item(self, ticket):
        demand = self.tickets[ticket][1]
        if not (demand and ticket.may_stay(demand)):
            ticket.leave()
            del self.tickets[ticket]

    def die(self, ticket):
        ticket._renewal.close()
        rows = Place.objects.filter(pk__in=[place.pk for place in ticket._places])
        rows.update(lease_until=timezone.now() - timedelta(seconds=1))
        del self.tickets[ticket]
        places.recover()

    def check(self):
        asking = self.asking()
        in_flight = Counter(endpoint for ticket in asking for endpoint in self.tickets[ticket][0])
        assert all(in_flight[endpoint] <= limit for endpoint, limit in self.limits.items())
        ahead = Counter()
        for ticket, (endpoints, _) in self.tickets.items():
            assert (ticket in asking) == all(ahead[endpoint] < self.limits[endpoint] for endpoint in endpoints)
            ahead.update(endpoints)
        workers = Counter(demand.holder for _, demand in self.tickets.values() if demand)
        assert all(workers[demand.holder] <= demand.wanted for demand in DEMANDS)


@given(st.integers(1, 4), st.integers(1, 4), st.lists(STEPS, min_size=10, max_size=30))
def test_no_endpoint_passes_its_limit_and_everyone_in_line_is_served(a, b, steps):
    with override_settings(PROVIDER_CONCURRENCY={"A": a, "B": b}), ExitStack() as stack:
        world = World(stack, {"a": a, "b": b})
        for step, argument in steps:
            if step in ("single", "worker"):
                getattr(world, step)(argument)
            elif asking := world.asking():
                (world.die if step == "die" else world.end_item)(asking[argument % len(asking)])
            world.check()
        # Workers would go on for ever. Each round of items still brings the line forward.
        for _ in range(len(world.tickets)):
            for ticket in world.asking():
                world.end_item(ticket)
        assert world.asking() == list(world.tickets)
        assert all(demand for _, demand in world.tickets.values())
    assert not Place.objects.exists()


def test_a_newcomer_gets_an_even_share_of_an_endpoint_that_is_full(settings):
    settings.PROVIDER_CONCURRENCY = {"": 6}
    first, second = (places.Demand(holder, ["a"], 8) for holder in ("run:1", "scoring:1"))
    with ExitStack() as stack:
        world = World(stack, {"a": 6})
        for demand in [first] * 8 + [second] * 8:
            world.worker(demand)
        for ticket in world.asking():
            world.end_item(ticket)
        for demand in [first, second] * 8:
            world.worker(demand)
        assert Counter(world.tickets[ticket][1].holder for ticket in world.asking()) == {"run:1": 3, "scoring:1": 3}
