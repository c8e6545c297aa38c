"""Alarms as a receiver on the loopback address gets them."""

import hashlib
import hmac
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from annotations.models import Item
from calibration.models.monitoring import Alarm
from calibration.monitoring import webhook
from calibration.tasks.monitoring import watch_live_judges
from tests.calibration.monitoring.traffic import drift

SECRET = "a test secret"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if self.server.status is None:
            return
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.status = [], 204
        monkeypatch.setenv(webhook.URL, f"http://127.0.0.1:{server.server_port}/hook/private-path")
        monkeypatch.setenv(webhook.SECRET, SECRET)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_webhook_gets_each_alarm_once_and_signed(receiver, dataset):
    drift(dataset)
    watch_live_judges()
    ((headers, body),) = receiver.received
    signed = hmac.new(SECRET.encode(), headers["Calibrant-Timestamp"].encode() + b"." + body, hashlib.sha256)
    assert headers["Calibrant-Signature"] == f"sha256={signed.hexdigest()}"
    sent = json.loads(body)
    assert [sent[name] for name in ("dataset", "judge", "kind", "criterion")] == [
        "photos",
        "rules@1",
        "drift",
        "correct",
    ]


@pytest.mark.parametrize("status", [500, 302])
def test_a_failed_delivery_is_shown_without_the_address_and_tried_later(receiver, dataset, team, signed_in, status):
    receiver.status = status
    drift(dataset)
    watch_live_judges()
    page = signed_in(team.lee).get("/datasets/photos/monitoring").text
    assert (len(receiver.received), f"answered {status}" in page, "private-path" in page) == (1, True, False)
    receiver.status = 200
    Alarm.objects.update(deliver_at=timezone.now())
    watch_live_judges()
    alarm = Alarm.objects.get()
    assert (len(receiver.received), alarm.delivery_error, alarm.deliver_at) == (2, "", None)


def test_nothing_is_sent_unsigned(receiver, dataset, monkeypatch):
    monkeypatch.delenv(webhook.SECRET)
    drift(dataset)
    assert (receiver.received, webhook.SECRET in Alarm.objects.get().delivery_error) == ([], True)


def test_tries_come_at_doubling_waits_and_end_after_ten(receiver, dataset, clock):
    receiver.status = 503
    drift(dataset)
    for tries in range(1, 10):
        clock.now += timedelta(minutes=2 ** (tries - 1), seconds=-1)
        watch_live_judges()
        assert len(receiver.received) == tries
        clock.now += timedelta(seconds=1)
        watch_live_judges()
    clock.now += timedelta(days=30)
    watch_live_judges()
    assert (len(receiver.received), len({body for _, body in receiver.received})) == (10, 1)
    assert len({headers["Calibrant-Timestamp"] for headers, _ in receiver.received}) == 10


def test_a_receiver_that_hangs_up_gets_the_alarm_once_it_is_back(receiver, dataset, clock):
    receiver.status = None
    drift(dataset)
    assert "could not be reached" in Alarm.objects.get().delivery_error
    receiver.status = 204
    for _ in range(3):
        clock.now += timedelta(hours=1)
        watch_live_judges()
    assert (len(receiver.received), bool(Alarm.objects.get().delivered_at)) == (2, True)


def test_the_body_holds_counts_and_names_but_no_item_and_no_secret(receiver, dataset, caplog):
    caplog.set_level("DEBUG")
    drift(dataset)
    ((headers, body),) = receiver.received
    sent = json.loads(body)
    assert set(sent) == {"id", "dataset", "judge", "kind", "criterion", "message", "details", "raised_at", "text"}
    assert set(sent["details"]) == {"audited", "disagreements", "sealed_rate", "baseline"}
    items = Item.including_hidden.filter(dataset=dataset)
    assert {item.split.kind for item in items} == {"sealed", "audit"}
    private = [SECRET, "private-path", "By rules", *(item.output for item in items)]
    assert not [words for words in private if words in f"{headers}{body.decode()}{caplog.text}"]
