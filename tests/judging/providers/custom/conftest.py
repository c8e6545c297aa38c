import pytest

from tests import factories
from tests.judging import making
from tests.judging.providers.custom import own_judge


@pytest.fixture
def server(monkeypatch):
    with own_judge.OwnJudge() as judge:
        for name, value in judge.environment.items():
            monkeypatch.setenv(name, value)
        yield judge


@pytest.fixture
def function(server, monkeypatch):
    """The same judge, called as a function."""
    monkeypatch.delenv("CALIBRANT_ENDPOINT_MINE_URL")
    monkeypatch.setenv("CALIBRANT_ENDPOINT_MINE_FUNCTION", f"{own_judge.__name__}:function")
    monkeypatch.setattr(own_judge, "function", server.answer)
    return server


@pytest.fixture(params=["server", "function"])
def judge(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def dataset(db):
    return factories.dataset(3)


@pytest.fixture
def version(dataset):
    return making.version("custom", "mine", endpoint="mine", revision="v1")
