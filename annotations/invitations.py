"""One-time links that create an account or set a new password."""

import secrets
from datetime import timedelta

from django.utils import timezone

from annotations import tokens
from annotations.locking import writing
from annotations.models import Invitation, Role, User

LIFETIME = timedelta(days=7)


def first_lead_link() -> str | None:
    """The secret of a link that creates the first lead, or None once there is one. Earlier such links stop working."""
    with writing("people"):
        Invitation.objects.filter(first_lead=True, used_at=None).delete()
        if User.objects.filter(role=Role.LEAD, is_active=True).exists():
            return None
        secret = secrets.token_urlsafe(32)
        Invitation.objects.create(
            digest=tokens.digest(secret), role=Role.LEAD, first_lead=True, expires_at=timezone.now() + LIFETIME
        )
    return secret
