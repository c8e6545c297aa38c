"""The embedded Celery worker, for a machine without Redis."""

import threading
import time
from functools import cache

from django.conf import settings

from annotations.background import PERIODIC
from calibrant.celery import app

THREADS = 40


@cache
def start_embedded_worker() -> None:
    """Start a worker and its scheduler on daemon threads, once, unless separate workers listen on Redis."""
    if settings.REDIS_URL:
        return
    app.loader.import_default_modules()
    worker = app.WorkController(
        pool_cls="threads", concurrency=THREADS, without_heartbeat=True, without_mingle=True, without_gossip=True
    )
    threading.Thread(target=worker.start, name="worker", daemon=True).start()
    threading.Thread(target=run_scheduler, name="scheduler", daemon=True).start()


def run_scheduler() -> None:
    """Send each periodic task now, and again whenever its interval has passed."""
    due = dict.fromkeys(PERIODIC, 0.0)
    while True:
        for name, seconds in PERIODIC.items():
            if time.monotonic() >= due[name]:
                app.send_task(name)
                due[name] = time.monotonic() + seconds
        time.sleep(0.25)
