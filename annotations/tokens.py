"""API tokens. Only their hashes are stored."""

import hashlib
import secrets

from annotations import access, audit
from annotations.locking import writing
from annotations.models import Actor, Role, Token, User


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def issue(actor: Actor, *, user: User, name: str) -> str:
    if actor != user:
        access.require(actor, Role.LEAD)
    secret = f"cal_{secrets.token_urlsafe(32)}"
    with writing():
        Token.objects.create(user=user, name=name, digest=digest(secret))
        audit.record(actor, "token.issued", person=user.username, name=name)
    return secret


def find(secret: str) -> Token | None:
    return (
        Token.objects.select_related("user")
        .filter(digest=digest(secret), revoked_at=None, user__is_active=True)
        .first()
    )
