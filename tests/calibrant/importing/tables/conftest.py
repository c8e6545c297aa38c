import pytest

from annotations.files import sources
from annotations.files.base.options import Options
from annotations.images import image_store
from tests import factories
from tests.calibrant.importing import making


@pytest.fixture
def table(write):
    """Opens a file as the table of one kind of row, under the criteria `correct` and `quality`."""

    def table(name, content, kind="items", released=False, **options):
        with sources.on_disk(write(name, content)) as source:
            source = source.as_released() if released else source
            return source.table(kind, Options(kind=kind, **options), dict.fromkeys(["correct", "quality"]))

    return table


@pytest.fixture
def rows(table):
    return lambda *given, **options: [row for _, row in table(*given, **options).rows()]


@pytest.fixture
def seeds():
    """Gives the seeds of each item's images, by its output."""

    def seeds():
        known = {factories.png(seed): seed for seed in range(10)}
        found = making.items("output", "images")
        return {output: [known[image_store.read(name)] for name in names] for output, names in found}

    return seeds
