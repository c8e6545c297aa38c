"""The Celery app. Messages carry ids only; the database owns every job's state."""

import os
import pkgutil
import ssl
from importlib import import_module

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "calibrant.settings")

_broker = settings.REDIS_URL or "memory://localhost/"

app = Celery("calibrant")
app.conf.update(
    broker_url=_broker,
    # Another application may share the environment and the Redis. Its CELERY_BROKER_URL outranks only `broker_url`,
    # and its tasks and its orders to workers go under Celery's default names.
    broker_read_url=_broker,
    broker_write_url=_broker,
    task_default_queue="calibrant",
    control_exchange="calibrant",
    # Left alone, Celery accepts any certificate. Options in the URL that begin with `ssl_` replace this one.
    broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if _broker.lower().startswith("rediss:") else False,
    # A lost message is sent again anyway. Putting unstarted ones back into a Redis that is gone would kill the worker.
    broker_transport_options={"ack_emulation": False} if settings.REDIS_URL else {"polling_interval": 0.05},
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_hijack_root_logger=False,
    # With Redis, a worker leaves to others what it cannot start. The memory transport stalls under any limit.
    worker_prefetch_multiplier=1 if settings.REDIS_URL else 0,
)


def _task_modules() -> list[str]:
    packages = [import_module(f"{name}.tasks") for name in ("annotations", "judging", "calibration", "calibrant")]
    return [
        found.name for package in packages for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]


app.conf.imports = _task_modules()
