"""Schemathesis against the OpenAPI schema, with real ids in most paths so that requests get past the door."""

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from annotations.models import SYSTEM
from annotations.people import tokens
from tests.whole import world


@pytest.mark.exhaustive
def test_no_generated_request_gets_a_500(provider, team, request):
    for signal in (request_started, request_finished):  # as Django's test client does, to keep the transaction
        signal.disconnect(close_old_connections)
        request.addfinalizer(lambda signal=signal: signal.connect(close_old_connections))
    made = world.build(team)
    headers = {"Authorization": f"Bearer {tokens.issue(SYSTEM, user=team.lee, name='test')}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema?format=json", get_wsgi_application(), headers=headers)
    faults, statuses = {}, set()
    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])

        @settings(max_examples=25)
        @given(cases, st.integers(0, 4))
        def send(case, use_real_ids):
            if use_real_ids:
                case.path_parameters = world.arguments(made, case.path)
            with transaction.atomic():
                status = case.call(headers=headers).status_code
                transaction.set_rollback(True)
            statuses.add(status)
            if status == 500:
                faults[case.operation.label] = (case.path_parameters, case.query, case.body)

        send()
    assert not faults, "\n".join(f"{label}: {sent!r:.400}" for label, sent in faults.items())
    assert {200, 201, 400, 404} <= statuses
