"""Settings for tests: a throwaway data folder, and nothing from the developer's environment."""

import atexit
import os
import shutil
import tempfile

for _name in list(os.environ):
    if _name.startswith(("ANTHROPIC_", "OPENAI_", "AWS_", "CALIBRANT_", "DATABASE_URL", "REDIS_URL")):
        del os.environ[_name]

os.environ["CALIBRANT_HOME"] = tempfile.mkdtemp(prefix="calibrant-test-")
atexit.register(shutil.rmtree, os.environ["CALIBRANT_HOME"], ignore_errors=True)
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright runs an event loop in the test's thread

if os.environ.get("TEST_DATABASE") == "postgresql":
    # `django_db_modify_db_settings` starts the server and fills in its port.
    os.environ["DATABASE_URL"] = "postgresql://postgres@127.0.0.1:1/postgres"

from calibrant.settings import *  # noqa: E402, F403
from calibrant.settings import DATABASES, HOME  # noqa: E402

if not os.environ.pop("DATABASE_URL", None):
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}  # a file, so that threads share it as in production
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
BACKOFF_SECONDS = 0.002
