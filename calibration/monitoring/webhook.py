"""Sends alarms to the address that the operator set, signed, and again until it takes them."""

import hmac
import json
import os
import urllib.error
import urllib.request
from datetime import timedelta
from http.client import HTTPException

from django.utils import timezone

from annotations.core.locking import writing
from calibration.models.monitoring import Alarm

URL, SECRET = "CALIBRANT_WEBHOOK_URL", "CALIBRANT_WEBHOOK_SECRET"
MAX_TRIES = 10
TIMEOUT_SECONDS = 10


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """A redirect would turn the POST into a GET, and so lose the alarm."""


def is_set() -> bool:
    return bool(os.environ.get(URL))


def deliver_due() -> None:
    """Each try is booked before it is made, so that workers do not overlap and a crash only delays it."""
    for alarm in Alarm.objects.filter(deliver_at__lte=timezone.now()).select_related("dataset", "version__judge"):
        row, tries = Alarm.objects.filter(pk=alarm.pk), alarm.delivery_tries + 1
        again = timezone.now() + timedelta(minutes=2 ** (tries - 1)) if tries < MAX_TRIES else None
        with writing():
            booked = row.filter(delivery_tries=alarm.delivery_tries).update(delivery_tries=tries, deliver_at=again)
        if booked:
            error = _send(alarm)
            with writing():
                row.update(
                    delivery_error=error, **{} if error else {"deliver_at": None, "delivered_at": timezone.now()}
                )


def _send(alarm: Alarm) -> str:
    """Gives what went wrong, if anything. The address may hold a secret, so that never names it."""
    url, secret = os.environ.get(URL, ""), os.environ.get(SECRET, "")
    if not url.startswith(("http://", "https://")):
        return f"{URL} is not an http(s) address."
    if not secret:
        return f"{SECRET} is not set, so the alarm cannot be signed."
    body = json.dumps(alarm.as_json() | {"text": f"{alarm.dataset}: {alarm.message}"}).encode()
    timestamp = str(int(timezone.now().timestamp()))
    signature = hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()
    headers = {
        "Content-Type": "application/json",
        "Calibrant-Timestamp": timestamp,
        "Calibrant-Signature": f"sha256={signature}",
    }
    try:
        request = urllib.request.Request(url, body, headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=TIMEOUT_SECONDS).close()
    except urllib.error.HTTPError as error:
        error.close()
        return f"The receiver answered {error.code}."
    except (OSError, HTTPException, ValueError) as error:
        return f"The receiver could not be reached ({type(getattr(error, 'reason', error)).__name__})."
    return ""
