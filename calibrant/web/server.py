"""The web server behind `calibrant serve` and `calibrant demo`."""

import ipaddress
import sys
import threading
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from waitress import create_server
from waitress.task import ThreadedTaskDispatcher

from annotations.core.errors import BadInput
from annotations.people import invitations
from calibrant.worker import start_embedded_worker
from calibration.scoring import single

PAGE_THREADS = 24  # beside those that scoring may hold


class GrowingThreads(ThreadedTaskDispatcher):
    """Starts a thread only when all others are busy.

    Threads take requests in turn, and each keeps a SQLite connection with caches of its own. With all of them
    started at once, a quiet server would meet every request with a cold one.
    """

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most, self._growing = most, threading.Lock()

    def add_task(self, task: Any) -> None:
        with self._growing:
            with self.lock:
                running, needed = len(self.threads), self.active_count + len(self.queue) + 1
            if running < min(needed, self._most):
                self.set_thread_count(running + 1)
            super().add_task(task)


def serve(host: str, port: int) -> None:
    _allow_host(host)
    try:
        server = create_server(
            get_wsgi_application(),
            host=host,
            port=port,
            _dispatcher=GrowingThreads(PAGE_THREADS + single.most_in_flight()),
            connection_limit=500,
            recv_bytes=256 * 1024,  # so that a request with an image takes one turn of the loop, not dozens
            clear_untrusted_proxy_headers=not settings.SECURE_PROXY_SSL_HEADER,
            ident="calibrant",
        )
    except (OSError, ValueError) as error:
        raise BadInput(f"Cannot listen on {host}:{port}: {error}. Choose another with --host or --port.") from error
    get_resolver().url_patterns  # noqa: B018 (load every view now, not during someone's first request)
    start_embedded_worker()
    address = settings.PUBLIC_URL or f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
    print(f"Calibrant is at {address} with its data in {settings.HOME}", file=sys.stderr, flush=True)
    if secret := invitations.first_lead_link():
        print(f"Create the first lead with this one-time link: {address}/join/{secret}", flush=True)
    server.run()


def _allow_host(host: str) -> None:
    """Let people reach the server by the address that it was told to listen on."""
    try:
        everywhere = ipaddress.ip_address(host).is_unspecified
    except ValueError:
        everywhere = False
    if not everywhere:
        settings.ALLOWED_HOSTS.append(host)
    elif not settings.PUBLIC_URL:
        print("Set CALIBRANT_URL to the address that people will type; other names are refused.", file=sys.stderr)
