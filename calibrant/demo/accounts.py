"""An account for each role, with a password that only this data folder gives."""

from django.utils.crypto import salted_hmac

from annotations.models import SYSTEM, Role, User
from annotations.people import accounts, tokens

SIGNING_IN = [Role.LEAD, Role.ENGINEER, Role.ANNOTATOR]


def of(role: str) -> User:
    return accounts.named(f"demo-{role}")


def _password(role: str) -> str:
    """It follows from the secret key, so each start can print it without its being stored."""
    return salted_hmac("calibrant.demo", role, algorithm="sha256").hexdigest()[:16]


def create() -> None:
    for role in SIGNING_IN:
        accounts.add_user(SYSTEM, name=f"demo-{role}", role=role, password=_password(role))
    accounts.add_user(SYSTEM, name=f"demo-{Role.SERVICE}", role=Role.SERVICE)


def sign_ins() -> list[dict[str, str]]:
    """A service has no password, and gets a new token."""
    found = [{"role": str(role), "name": of(role).username, "password": _password(role)} for role in SIGNING_IN]
    service = of(Role.SERVICE)
    if service.is_active:
        token = tokens.issue(SYSTEM, user=service, name="Printed by the demo")
        found.append({"role": str(Role.SERVICE), "name": service.username, "token": token})
    return found
