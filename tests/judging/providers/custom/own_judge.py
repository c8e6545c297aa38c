"""A team's own judge, behind a loopback server or as a function. It needs no Django."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

TOKEN = "a-token-of-the-team"


class Raw(NamedTuple):
    """An HTTP response as it is."""

    body: bytes
    status: int = 200
    headers: dict = {}


def says(value="yes", **more):
    return {"verdicts": {"correct": {"value": value, "explanation": "It looks so."}}, **more}


class OwnJudge(ThreadingHTTPServer):
    """`reply` is what it answers, or a function of the request. Where that raises, the connection is dropped."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.latency, self.requests, self.tokens = says(), latency, [], set()
        self.url = f"http://127.0.0.1:{self.server_port}/judge"
        self.environment = {"CALIBRANT_ENDPOINT_MINE_URL": self.url, "CALIBRANT_ENDPOINT_MINE_TOKEN": TOKEN}

    def answer(self, request):
        self.requests.append(request)
        time.sleep(self.latency)
        return self.reply(request) if callable(self.reply) else self.reply

    def handle_error(self, request, client_address):
        """A crash is part of the script."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.server.tokens.add(self.headers["Authorization"])
        reply = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        body, status, headers = reply if isinstance(reply, Raw) else Raw(json.dumps(reply).encode())
        with suppress(OSError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


function = None  # what CALIBRANT_ENDPOINT_MINE_FUNCTION names, set by each test
