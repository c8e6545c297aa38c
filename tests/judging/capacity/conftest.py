from tests.calibration.scoring.conftest import live, sam  # noqa: F401
