"""The drift alarm, a change of model, and the webhook."""

import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from calibration import alarms, monitoring, webhook
from calibration.models.monitoring import Alarm
from calibration.tasks.monitoring import watch_live_judges
from tests import factories
from tests.gate.helpers import make_live
from tests.judges import making
from tests.monitoring.traffic import label, send

SECRET = "a test secret"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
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


def drift(dataset, count=12, **options):
    label(dataset, send(dataset, count, **options), "no")
    watch_live_judges()


def test_the_alarm_is_raised_once_and_shown_to_leads(dataset, team, signed_in):
    drift(dataset, 3)
    assert not Alarm.objects.exists()
    drift(dataset)
    drift(dataset, 3)
    alarm = Alarm.objects.get()
    assert alarm.details["baseline"] == pytest.approx(0.1023, abs=1e-4)  # Clopper-Pearson, 5 of 100
    for address in ("/", "/datasets/photos/overview", "/datasets/photos/monitoring"):
        assert alarm.message in signed_in(team.lee).get(address).text
    assert "drifted" not in signed_in(team.ana).get("/").text


def test_outputs_of_one_picture_count_once(dataset):
    drift(dataset, picture=1)
    assert not Alarm.objects.exists()
    assert monitoring.report(None, dataset)["criteria"][0]["drift"]["audited"] == 1


def test_a_judge_that_stops_answering_has_drifted(dataset):
    drift(dataset, says=None)
    assert Alarm.objects.get().kind == "drift"


def test_closing_an_alarm_needs_a_lead_and_a_reason_and_starts_the_watch_afresh(dataset, team, api, signed_in):
    drift(dataset)
    address = f"alarms/{Alarm.objects.get().pk}/acknowledge"
    assert api(team.eve).post(address, {"reason": "Seen."}).status_code == 403
    assert api(team.lee).post(address, {"reason": " "}).status_code == 400
    page = signed_in(team.lee).post(f"/{address}", {"reason": "A bad batch."}, follow=True)
    assert "A bad batch." in page.text
    assert api(team.lee).post(address, {"reason": "Again."}).json()["reason"] == "A bad batch."
    drift(dataset, 2)
    assert not alarms.standing(team.lee).exists()
    drift(dataset)
    assert (Alarm.objects.count(), alarms.standing(team.lee).count()) == (2, 1)


def test_a_new_model_name_is_flagged_once(provider, team, api):
    dataset, service = factories.dataset(), api(team.sam)
    make_live(dataset, making.version(), team.lee)
    for name, raised in [("sonnet-march", 0), ("sonnet-march", 0), ("sonnet-june", 1), ("sonnet-june", 1)]:
        provider.model = name
        service.post("datasets/photos/score", {"output": "A dog."})
        watch_live_judges()
        assert Alarm.objects.count() == raised
    alarm = alarms.acknowledge(team.lee, Alarm.objects.get().pk, "Expected.")
    assert alarm.message.endswith("now reports the model sonnet-june, where it reported sonnet-march.")
    watch_live_judges()
    assert Alarm.objects.count() == 1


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
