import shutil

import pytest
from django.core.files.storage import default_storage


@pytest.fixture(autouse=True)
def _no_images_of_other_tests():
    shutil.rmtree(default_storage.path(""), ignore_errors=True)


@pytest.fixture
def unimport(cli):
    """Takes back the import of that summary. Gives the reply, or with another `code` the message."""

    def unimport(summary, *flags, dataset="photos", code=0):
        done = cli("unimport", summary["import"], "--dataset", dataset, *flags, "--json")
        assert done.code == code, done.err or done.out
        return done.err if code else done.data

    return unimport
