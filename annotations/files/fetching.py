"""Fetches an image from an http(s) URL, within limits on size, time and redirects."""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from functools import cache
from urllib.parse import quote, urljoin, urlsplit

from django.conf import settings

from annotations.core.errors import BadInput
from annotations.files.base import limits
from annotations.images import image_store

ALLOW_PRIVATE = "CALIBRANT_ALLOW_PRIVATE_URLS"

_REDIRECTS = (301, 302, 303, 307, 308)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_tls = cache(ssl.create_default_context)


def is_public(address: str) -> bool:
    """Whether the address is on the open internet, looking through the IPv6 forms that wrap an IPv4 address."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip.is_site_local:
            return False
        ip = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def fetch(url: str) -> bytes:
    deadline = time.monotonic() + limits.FETCH_SECONDS
    try:
        for _ in range(limits.FETCH_REDIRECTS + 1):
            found = _get(url, deadline)
            if isinstance(found, bytes):
                return found
            url = urljoin(url, found)
    except (OSError, ValueError, http.client.HTTPException) as error:
        if time.monotonic() >= deadline:
            raise BadInput(f"fetching is limited to {limits.FETCH_SECONDS} seconds.") from error
        raise BadInput(
            f"it could not be fetched ({getattr(error, 'strerror', None) or type(error).__name__})."
        ) from error
    raise BadInput(f"a URL is limited to {limits.FETCH_REDIRECTS} redirects.")


def _get(url: str, deadline: float) -> bytes | str:
    """The body, or where a redirect leads."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise BadInput("only http and https URLs are fetched.")
    secure = parts.scheme == "https"
    port = parts.port or (443 if secure else 80)
    connection = (
        http.client.HTTPSConnection(parts.hostname, port, context=_tls())
        if secure
        else http.client.HTTPConnection(parts.hostname, port)
    )
    with _connect(parts.hostname, port, deadline) as line, closing(connection):
        # A socket's timeout starts again with each byte, so a timer ends a reply that only trickles.
        timer = threading.Timer(deadline - time.monotonic(), _hang_up, [line])
        timer.start()
        try:
            connection.sock = _tls().wrap_socket(line.dup(), server_hostname=parts.hostname) if secure else line.dup()
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            connection.request("GET", quote(target, safe="%/:=&?~+!$,;'@()*[]"), headers={"User-Agent": "Calibrant"})
            with connection.getresponse() as reply:
                return _read(reply, deadline)
        finally:
            timer.cancel()


def _read(reply: http.client.HTTPResponse, deadline: float) -> bytes | str:
    if reply.status in _REDIRECTS and (location := reply.getheader("Location")):
        return location
    if reply.status != 200:
        raise BadInput(f"its server answered with status {reply.status}.")
    if (reply.length or 0) > image_store.MAX_BYTES or len(
        body := reply.read(image_store.MAX_BYTES + 1)
    ) > image_store.MAX_BYTES:
        raise BadInput(f"an image is limited to {image_store.MAX_BYTES // limits.MIB} MiB.")
    if reply.length or time.monotonic() >= deadline:
        raise http.client.IncompleteRead(b"")
    return body


def _connect(host: str, port: int, deadline: float) -> socket.socket:
    """Connect to an address that was checked, so that a second look-up of the name cannot lead elsewhere."""
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if not settings.ALLOW_PRIVATE_URLS and not all(map(is_public, addresses)):
        raise BadInput(f"{host} is a private address. The operator can allow those with {ALLOW_PRIVATE}=true.")
    for address in addresses[:-1]:
        with suppress(OSError):
            return socket.create_connection((address, port), max(deadline - time.monotonic(), 0.01))
    return socket.create_connection((addresses[-1], port), max(deadline - time.monotonic(), 0.01))


def _hang_up(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
