import pytest

from tests.judging import making


@pytest.fixture(autouse=True)
def _versions_of_the_first_release(request, monkeypatch):
    """`requests.json` is what stored versions send, and a version that is made today may get a newer revision."""
    if request.path.name == "test_requests.py":
        monkeypatch.setattr(making, "version", making.as_first_stored)
