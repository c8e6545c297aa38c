"""A loopback server that speaks Messages, its batches, Chat Completions and Responses, and is as strict as they are.

    provider.reply = lambda request: request.verdict(correct="no")   # or text, or `Says`, or `Error`
    provider.script(Error(429, retry_after=1), "garbage")            # the next replies, before `reply` is asked

It needs no Django, so that benchmarks can use it: `with FakeProvider() as provider`, then `provider.environment`.
"""

import base64
import json
import re
import sys
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests import api_rules

KEY = "dummy-key-for-loopback-tests"


@dataclass
class Says:
    """A reply. `stop` is the protocol's own word; `tools` are pairs of a name and its arguments."""

    text: str = ""
    stop: str | None = None
    tools: list = field(default_factory=list)
    usage: tuple = (1000, 100)
    extra: dict = field(default_factory=dict)
    thoughts: dict = field(default_factory=dict)  # more fields of a Chat Completions message


@dataclass
class Error:
    status: int
    message: str = "The test server was told to fail."
    retry_after: object = None
    code: str | None = None


@dataclass
class Raw:
    """A reply of just these bytes, sent one at a time with that many seconds between them."""

    body: bytes
    drip: float = 0
    status: int = 200


@dataclass
class Request:
    protocol: str
    body: dict
    headers: dict = field(default_factory=dict)
    path: str = ""
    at: float = field(default_factory=time.monotonic)

    def blocks(self, messages=None):
        """Every block of the user's and the tools' messages, in order."""
        if self.protocol == "responses":
            return [_as_chat_part(part) for entry in self.body["input"] for part in _given(entry)]
        found = []
        for message in self.body["messages"] if messages is None else messages:
            content = message["content"] if message["role"] in ("user", "tool") else []
            for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                found += block["content"] if block["type"] == "tool_result" else [block]
        return found

    @property
    def text(self):
        return "\n".join(block["text"] for block in self.blocks() if block["type"] == "text")

    @property
    def images(self):
        sources = [
            block["source"]["data"] if block["type"] == "image" else block["image_url"]["url"].partition(",")[2]
            for block in self.blocks()
            if block["type"] != "text"
        ]
        return [base64.b64decode(source) for source in sources]

    @property
    def output(self):
        """The output under test: the last one quoted, since examples come before it."""
        return re.findall(r"<output>\n(.*?)\n</output>", self.text, re.DOTALL)[-1]

    @property
    def system(self):
        if self.protocol == "responses":
            return self.body["input"][0]["content"]
        return self.body["system"][0]["text"] if self.protocol == "anthropic" else self.body["messages"][0]["content"]

    @property
    def schema(self):
        """The one that the reply is held to, or None where its shape is only given in words."""
        if self.protocol == "openai":
            return self.body.get("response_format", {}).get("json_schema", {}).get("schema")
        return (
            self.body.get("text" if self.protocol == "responses" else "output_config", {})
            .get("format", {})
            .get("schema")
        )

    def verdict(self, explanation="As the image shows.", **values):
        """A valid reply. A criterion that is not named gets the first value of its enum, `yes` on a binary scale."""
        if self.schema:
            enums = {key: part["properties"]["value"]["enum"] for key, part in self.schema["properties"].items()}
        else:
            shapes = re.findall(r'"([^"]+)": \{"explanation": "\.\.\.", "value": ("[^"]*"|-?\d+)', self.system)
            enums = {key: [json.loads(first)] for key, first in shapes}
        return json.dumps({key: {"explanation": explanation, "value": values.get(key, enums[key][0])} for key in enums})


def _given(entry):
    """The parts of one entry of a Responses request that the user or a tool gave."""
    content = entry["content"] if entry.get("role") == "user" else entry.get("output", [])
    return [{"type": "input_text", "text": content}] if isinstance(content, str) else content


def _as_chat_part(part):
    if part["type"] == "input_text":
        return {"type": "text", "text": part["text"]}
    return {"type": "image_url", "image_url": {"url": part["image_url"]}}


class FakeProvider(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, latency=0.0, keep=True):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reply = Request.verdict
        self.latency = latency
        self.model = None  # the name to report, where it is not the one asked for
        self.requests = [] if keep else deque(maxlen=1)
        self.count = self.in_flight = self.most_in_flight = 0
        self.batches = {}
        self.hold_batches = False  # while true, batches stay in progress
        self._script = deque()
        self._lock = threading.Lock()

    @property
    def environment(self):
        return {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "CALIBRANT_BACKOFF_SECONDS": "0.002",
        }

    def script(self, *replies):
        self._script.extend(replies)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client that timed out or was killed
            super().handle_error(request, client_address)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self.count += 1
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if problem := api_rules.problem(request):
                return Error(400, problem)
            time.sleep(self.latency)
            with self._lock:
                reply = self._script.popleft() if self._script else self.reply
            reply = reply(request) if callable(reply) else reply
            if isinstance(reply, Error | Raw):
                return reply
            says = reply if isinstance(reply, Says) else Says(reply if isinstance(reply, str) else json.dumps(reply))
            made = {"anthropic": _message, "openai": _completion, "responses": _response}[request.protocol](
                request, says
            )
            return {"id": f"reply_{self.count}", "model": self.model or request.body.get("model"), **made}
        finally:
            with self._lock:
                self.in_flight -= 1

    def batch(self, name):
        batch = self.batches[name]
        if "results" not in batch and (batch["cancelled"] or not self.hold_batches):
            batch["results"] = [self._result(batch, one) for one in reversed(batch["requests"])]
        ended = "results" in batch
        counts = dict.fromkeys(["processing", "succeeded", "errored", "canceled", "expired"], 0)
        for kind in [one["result"]["type"] for one in batch["results"]] if ended else ["processing"] * batch["size"]:
            counts[kind] += 1
        return {
            "id": name,
            "type": "message_batch",
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": counts,
            "created_at": batch["created_at"],
            "results_url": f"{self.url}/v1/messages/batches/{name}/results" if ended else None,
        }

    def _result(self, batch, one):
        if batch["cancelled"]:
            return {"custom_id": one["custom_id"], "result": {"type": "canceled"}}
        reply = self.answer(Request("anthropic", one["params"], path="batch"))
        if not isinstance(reply, Error):
            result = {"type": "succeeded", "message": reply}
        else:
            result = {"type": "expired"} if reply.code == "expired" else {"type": "errored", "error": _error(reply)}
        return {"custom_id": one["custom_id"], "result": result}


def _message(request, says):
    blocks = [{"type": "thinking", "thinking": "", "signature": api_rules.signature(request.body)}]
    blocks += [{"type": "text", "text": says.text}] if says.text else []
    turn = len(request.body["messages"])
    for at, (name, arguments) in enumerate(says.tools):
        blocks.append({"type": "tool_use", "id": f"toolu_{turn}_{at}", "name": name, "input": arguments})
    usage = {"input_tokens": says.usage[0], "output_tokens": says.usage[1], "cache_read_input_tokens": None}
    stop = says.stop or ("tool_use" if says.tools else "end_turn")
    return {"type": "message", "role": "assistant", "content": blocks, "stop_reason": stop, "usage": usage} | says.extra


def _response(request, says):
    """`stop` is the reason why it is incomplete."""
    turn = len(request.body["input"])
    output = [{"type": "reasoning", "id": f"rs_{turn}", "summary": [], "encrypted_content": f"sealed rs_{turn}"}]
    if says.text:
        content = [{"type": "output_text", "text": says.text, "annotations": []}]
        phase = "commentary" if says.tools else "final_answer"
        message = {"type": "message", "id": f"msg_{turn}", "role": "assistant", "status": "completed", "phase": phase}
        output.append(message | {"content": content})
    for at, (name, arguments) in enumerate(says.tools):
        ids = {"id": f"fc_{turn}_{at}", "call_id": f"call_{turn}_{at}"}
        output.append({"type": "function_call", **ids, "name": name, "arguments": json.dumps(arguments)})
    usage = {
        "input_tokens": says.usage[0],
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": says.usage[1],
        "output_tokens_details": {"reasoning_tokens": says.usage[1] // 2},
        "total_tokens": sum(says.usage),
    }
    ending = {
        "status": "incomplete" if says.stop else "completed",
        "incomplete_details": says.stop and {"reason": says.stop},
    }
    return {"object": "response", **ending, "error": None, "output": output, "usage": usage} | says.extra


def _completion(request, says):
    message = {"role": "assistant", "content": says.text or None} | says.thoughts
    if says.tools:
        message["tool_calls"] = [
            {"id": f"call_{at}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for at, (name, arguments) in enumerate(says.tools)
        ]
    choice = {"index": 0, "message": message, "finish_reason": says.stop or ("tool_calls" if says.tools else "stop")}
    usage = {"prompt_tokens": says.usage[0], "completion_tokens": says.usage[1]}
    return {"object": "chat.completion", "choices": [choice], "usage": usage} | says.extra


def _error(error):
    kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
    inner = {"type": f"{kinds.get(error.status, 'api')}_error", "message": error.message}
    return {"type": "error", "error": inner | ({"details": {"error_code": error.code}} if error.code else {})}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        began = time.monotonic()
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "{}")
        path, credentials = self.path.partition("?")[0], self.headers.get("Authorization", "")
        if KEY not in credentials:
            return self._send(Error(401, f"Incorrect API key provided: {credentials.removeprefix('Bearer ')}"))
        if path.startswith("/v1/messages/batches"):
            return self._send(self._batches(path.split("/")[4:], body))
        protocol = {"completions": "openai", "responses": "responses"}.get(path.rpartition("/")[2], "anthropic")
        return self._send(self.server.answer(Request(protocol, body, dict(self.headers), path, began)))

    do_GET = do_DELETE = do_POST

    def _batches(self, rest, body):
        server = self.server
        if not rest and self.command == "GET":
            return {"data": [server.batch(name) for name in reversed(server.batches)], "has_more": False}
        if not rest:
            ids = [one["custom_id"] for one in body["requests"]]
            if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", one) for one in ids):
                return Error(400, "custom_id must be unique and match ^[a-zA-Z0-9_-]{1,64}$")
            name, now = f"msgbatch_{len(server.batches) + 1}", time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            server.batches[name] = body | {"size": len(ids), "cancelled": False, "created_at": now}
            return {"id": name, "type": "message_batch", "processing_status": "in_progress", "created_at": now}
        if rest[0] not in server.batches:
            return Error(404, "There is no such batch.")
        server.batches[rest[0]]["cancelled"] |= rest[1:] == ["cancel"]
        if rest[1:] == ["results"]:
            return Raw("".join(json.dumps(one) + "\n" for one in server.batches[rest[0]]["results"]).encode())
        return server.batch(rest[0])

    def _send(self, reply):
        failed = isinstance(reply, Error)
        raw = reply if isinstance(reply, Raw) else Raw(json.dumps(_error(reply) if failed else reply).encode())
        self.send_response(reply.status if failed else raw.status)
        if failed and reply.retry_after is not None:
            self.send_header("Retry-After", str(reply.retry_after))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(raw.body)))
        self.end_headers()
        for piece in [bytes([byte]) for byte in raw.body] if raw.drip else [raw.body]:
            self.wfile.write(piece)
            time.sleep(raw.drip)
