from datetime import timedelta

import pytest
from django.utils import timezone

from annotations.models.throttling import SignInTry
from annotations.people import signing_in
from tests.factories import PASSWORD


def sign_in(client, name, password=PASSWORD, url="/sign-in", **extra):
    return client.post(url, {"username": name, "password": password}, **extra)


def test_signing_in_and_out(team, client):
    assert client.get("/").url == "/sign-in?next=/"
    assert sign_in(client, " ANA ").url == "/"
    assert "Nothing to label yet" in client.get("/").text
    assert client.get("/sign-out").status_code == 405
    client.post("/sign-out")
    assert client.get("/").status_code == 302


@pytest.mark.parametrize(
    ("target", "reached"), [("/account", "/account"), ("//elsewhere.invalid", "/"), ("https://elsewhere.invalid", "/")]
)
def test_it_leads_on_only_within_the_site(team, client, target, reached):
    assert sign_in(client, "ana", url=f"/sign-in?next={target}").url == reached


def test_a_service_account_cannot_sign_in(team, client):
    assert "A service account cannot sign in" in sign_in(client, "sam").text
    assert client.get("/").status_code == 302


@pytest.mark.parametrize("name", ["ana", "nobody"])
def test_wrong_passwords_are_throttled_whether_or_not_the_name_exists(team, client, name):
    for _ in range(signing_in.TRIES_FROM_ONE_ADDRESS):
        assert "The name or the password is wrong" in sign_in(client, name, "wrong").text
    refused = sign_in(client, name.upper())
    assert refused.status_code == 429
    assert "Try again in 15 min" in refused.text
    assert sign_in(client, "ben").status_code == 302


def test_the_throttle_spares_other_addresses_and_passes(team, client):
    for _ in range(signing_in.TRIES_FROM_ONE_ADDRESS):
        sign_in(client, "ana", "wrong")
        sign_in(client, "ben", "wrong")
    assert sign_in(client, "ana", REMOTE_ADDR="127.0.0.2").status_code == 302
    SignInTry.objects.update(created_at=timezone.now() - signing_in.WINDOW - timedelta(seconds=1))
    assert sign_in(client, "ben").status_code == 302


def test_many_addresses_share_one_wider_limit(team, client):
    for number in range(signing_in.TRIES_FROM_ANYWHERE):
        sign_in(client, "ana", "wrong", REMOTE_ADDR=f"127.0.1.{number}")
    assert sign_in(client, "ana").status_code == 429


@pytest.mark.parametrize(("proxy", "status"), [(("HTTP_X_FORWARDED_PROTO", "https"), 302), (None, 429)])
def test_a_forwarded_address_counts_only_behind_https(team, client, settings, proxy, status):
    settings.SECURE_PROXY_SSL_HEADER = proxy
    for number in range(signing_in.TRIES_FROM_ONE_ADDRESS):
        sign_in(client, "ana", "wrong", HTTP_X_FORWARDED_FOR=f"127.0.1.{number}, 127.0.0.2")
    assert sign_in(client, "ana", HTTP_X_FORWARDED_FOR="127.0.0.2").status_code == 429
    assert sign_in(client, "ana", HTTP_X_FORWARDED_FOR="127.0.0.3").status_code == status
