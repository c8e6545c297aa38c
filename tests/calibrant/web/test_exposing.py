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


@pytest.mark.process
def test_the_deployment_check_is_clean_behind_https_and_not_without(tmp_path, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE")  # set for the browser tests
    check = ("check", "--deploy", "--fail-level", "WARNING")
    done = servers.Site(tmp_path, CALIBRANT_URL="https://calibrant.invalid").run(*check)
    assert done.returncode == 0, done.stderr
    assert "security.W008" in servers.Site(tmp_path).run(*check).stderr


@pytest.mark.parametrize("url", ["calibrant.invalid", "https://calibrant.invalid/labels"])
@pytest.mark.process
def test_an_address_that_cannot_work_stops_the_start(tmp_path, url):
    done = servers.Site(tmp_path, CALIBRANT_URL=url).run("check")
    assert done.returncode == 1 and done.stderr.startswith(f"CALIBRANT_URL is {url!r}.")


def test_a_wrong_address_or_host_name_or_an_oversized_form_is_explained(team, signed_in, api):
    lee = signed_in(team.lee)
    missing, misnamed = lee.get("/people/"), lee.get("/people", headers={"Host": "other.invalid"})
    assert missing.status_code == 404 and "end without a slash" in missing.text
    assert api(team.lee).get("nowhere").json()["code"] == "not_found"
    assert misnamed.status_code == 400 and "CALIBRANT_URL" in misnamed.text
    large = lee.post("/new-rubric", {"yaml": "x" * 3_000_000})
    assert large.status_code == 400 and "too large" in large.text


def test_a_fault_shows_nothing_of_its_cause(team, signed_in, monkeypatch):
    monkeypatch.setattr("annotations.people.accounts.everyone", lambda actor: {}["a private detail"])
    lee = signed_in(team.lee)
    lee.raise_request_exception = False
    for url in ("/people", "/api/v1/people"):
        response = lee.get(url)
        assert response.status_code == 500 and "met a fault" in response.text and "private" not in response.text
