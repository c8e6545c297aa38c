from datetime import timedelta

import pytest
from django.utils import timezone


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on, and touches no stored row: `wait(minutes=5)`."""

    def forward(**span):
        earlier = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: earlier() + timedelta(**span))

    return forward
