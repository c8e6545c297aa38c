"""A program written against a release keeps working: a name may be added, but never removed or changed."""

from pathlib import Path

import pytest

from tests.releases import names

PINNED = sorted(Path(__file__).parent.glob("*/names.txt"))


@pytest.mark.parametrize("pinned", PINNED, ids=lambda path: path.parent.name)
def test_every_name_of_a_release_is_still_offered(pinned):
    assert sorted(set(pinned.read_text().splitlines()) - names.every()) == []
