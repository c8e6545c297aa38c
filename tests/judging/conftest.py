import pytest

from tests import factories


@pytest.fixture(params=["anthropic", "openai"])
def protocol(request, provider):
    return request.param


@pytest.fixture
def item(db):
    """One item with one image, in the dataset `photos` under the rubric `captions`."""
    return factories.dataset(1, pictures=True).items.get()


@pytest.fixture
def two_criteria(db):
    """The same, under a rubric that asks both `correct` and `quality`."""
    rubric = factories.rubric(factories.CORRECT, factories.QUALITY)
    return factories.dataset(1, pictures=True, version=rubric).items.get()
