"""What makes the server safe to put on a network."""

import pytest
from django.test import Client

from annotations.models import Invitation
from tests import factories, servers


def test_a_form_or_a_signed_in_api_call_needs_the_csrf_token(team):
    client = Client(enforce_csrf_checks=True)
    client.force_login(team.lee)
    refused = client.post("/people", {"role": "lead"})
    assert refused.status_code == 403 and "The form was not accepted" in refused.text
    assert client.post("/api/v1/invitations", {"role": "lead"}, "application/json").status_code == 403
    assert client.post("/sign-in", {"username": "lee", "password": factories.PASSWORD}).status_code == 403
    assert not Invitation.objects.exists()
    client.get("/people")
    token = {"X-CSRFToken": client.cookies["csrftoken"].value}
    assert client.post("/api/v1/invitations", {"role": "lead"}, "application/json", headers=token).status_code == 201


@pytest.mark.parametrize("url", ["/sign-in", "/people", "/api/v1/account", "/static/icon.svg", "/nowhere"])
def test_every_answer_carries_the_strict_policy(team, signed_in, url):
    response = signed_in(team.lee).get(url)
    policy = response["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'") and "unsafe" not in policy and "*" not in policy
    assert response["X-Content-Type-Options"] == "nosniff"


def test_a_nul_character_is_refused_before_it_reaches_the_database(team, signed_in):
    assert signed_in(team.lee).get("/audit?person=a%00").status_code == 400
    assert signed_in(team.lee).post("/account", {"action": "token", "name": "a\x00"}).status_code == 400


def test_the_deployment_check_is_clean_behind_https_and_not_without(tmp_path, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE")  # set for the browser tests
    check = ("check", "--deploy", "--fail-level", "WARNING")
    done = servers.Site(tmp_path, CALIBRANT_URL="https://calibrant.invalid").run(*check)
    assert done.returncode == 0, done.stderr
    assert "security.W008" in servers.Site(tmp_path).run(*check).stderr
