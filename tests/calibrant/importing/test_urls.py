"""Images by URL, from a server that the test starts."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from annotations.files import fetching
from annotations.files.base import limits
from annotations.images import image_store
from tests import factories
from tests.calibrant.importing import making


class Pictures(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        redirects = {"/moved": "/a.png", "/loop": "/loop", "/elsewhere": "file:///a.png"}
        self.send_response(302 if self.path in redirects else 404 if self.path.startswith("/gone") else 200)
        if self.path in redirects:
            self.send_header("Location", redirects[self.path])
        if self.path == "/huge":
            self.send_header("Content-Length", str(image_store.MAX_BYTES + 1))
        self.end_headers()
        with suppress(OSError):
            while self.path == "/trickle":
                self.wfile.write(b"x")
                time.sleep(0.05)
            self.wfile.write(factories.png())

    def log_message(self, *_):
        pass


@pytest.fixture
def pictures(settings):
    settings.ALLOW_PRIVATE_URLS = True
    with ThreadingHTTPServer(("127.0.0.1", 0), Pictures) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_url_is_fetched_once_and_stored(bring, pictures):
    bring("items", "a.jsonl", making.jsonl({"output": str(n), "images": f"{pictures.url}/moved"} for n in range(3)))
    assert pictures.asked == ["/moved", "/a.png"]
    assert [image_store.read(name) for (name,) in making.items("images")] == [factories.png()] * 3


def test_a_private_address_is_not_contacted_unless_the_operator_allows_it(bring, pictures, settings):
    settings.ALLOW_PRIVATE_URLS = False
    said = bring("items", "a.csv", f"output,image\nx,{pictures.url}/a.png", code=2)
    assert (fetching.ALLOW_PRIVATE in said, pictures.asked) == (True, [])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("loop", "5 redirects"),
        ("elsewhere", "only http and https"),
        ("huge", "50 MiB"),
        ("trickle", "limited to 2 seconds"),
        ("gone?key=secret", "status 404"),
    ],
)
def test_a_fetch_past_a_limit_is_a_bad_row(bring, pictures, monkeypatch, path, cause):
    monkeypatch.setattr(limits, "FETCH_SECONDS", 2 if path == "trickle" else 60)
    said = bring("items", "a.csv", f"output,image\nx,{pictures.url}/{path}", code=2)
    assert ("row 2" in said, cause in said, "secret" in said) == (True, True, False)


def test_the_address_check_sees_through_wrapped_addresses():
    private = "127.0.0.1 10.1.2.3 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 fe80::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    assert [address for address in f"{private} {wrapped}".split() if fetching.is_public(address)] == []
    assert all(map(fetching.is_public, ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34"]))
