from tests.scoring.conftest import live, sam  # noqa: F401
