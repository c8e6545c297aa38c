"""A client for scoring with a dataset's live judge. It needs only the standard library.

client = Client("https://calibrant.example", token)
score = client.score("invoices", Item(output=answer, images="scan.png"))
score["correct"].passed
"""

import base64
import io
import json
import os
import re
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from http.client import HTTPException
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = "str | os.PathLike[str] | bytes | PIL.Image.Image"
Images: TypeAlias = "Image | Sequence[Image]"
Text: TypeAlias = str | Mapping[str, Any] | list[Any]

_WORTH_REPEATING = {"unreachable", "busy", "in_progress", "rate_limited"}
_LONGEST_WAIT = 60


class CalibrantError(Exception):
    """No score was given. `code` names why, such as `no_live_judge` or `timeout`; `status` is HTTP's, if any."""

    def __init__(self, message: str, code: str, status: int | None = None, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code, self.status, self.retry_after = code, status, retry_after


@dataclass(frozen=True)
class Item:
    """An image is a path, bytes, base64, a data URL, an http(s) URL or a PIL image.

    Any one kind of output is enough: `output`, `output_images`, a pair, or `messages` that hold an assistant's turn.
    """

    output: Text | None = None
    _: KW_ONLY
    images: Images = ()
    id: str | None = None
    instruction: Text | None = None
    context: Text | None = None
    reference: Text | None = None
    source_text: Text | None = None
    environment_state: Text | None = None
    metadata: Mapping[str, Any] | None = None
    group: str | None = None
    messages: Sequence[Mapping[str, Any]] | None = None
    output_images: "Images | None" = None
    output_a: Text | None = None
    output_b: Text | None = None
    output_images_a: "Images | None" = None
    output_images_b: "Images | None" = None
    # For a live judge that runs elsewhere, such as {"correct": {"value": "yes", "explanation": "..."}}
    verdicts: Mapping[str, Mapping[str, Any]] | None = None

    def as_json(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return given | {name: _encode_all(value) for name, value in given.items() if "images" in name}


@dataclass(frozen=True)
class Verdict:
    criterion: str
    value: int | str | None
    score: float | None
    passed: bool | None
    calibrated: bool
    explanation: str
    why_not_calibrated: str | None = None
    raw_score: float | None = None


@dataclass(frozen=True)
class Score:
    """`score["correct"]` gives that criterion's verdict. Only in a batch can one have an `error` in their place."""

    id: str
    judge: str
    cost: float | None
    verdicts: list[Verdict] = field(default_factory=list)
    error: CalibrantError | None = None

    def __getitem__(self, criterion: str) -> Verdict:
        if self.error:
            raise self.error
        return {verdict.criterion: verdict for verdict in self.verdicts}[criterion]


class Client:
    """A request that meets a lost connection or a busy server is repeated under one key, so it is paid for once."""

    def __init__(self, url: str, token: str, *, timeout: float = 90, retries: int = 3) -> None:
        if urlsplit(url).scheme not in ("http", "https"):
            raise ValueError(f"The server's address starts with http:// or https://, and {url!r} does not.")
        self._url, self._token = f"{url.rstrip('/')}/api/v1", token.strip()
        self._timeout, self._retries = timeout, retries

    def score(self, dataset: str, item: Item, *, idempotency_key: str | None = None) -> Score:
        path = f"datasets/{quote(dataset)}/score"
        return _score(self._request(path, item.as_json(), idempotency_key or uuid.uuid4().hex))

    def submit(self, dataset: str, items: Iterable[Item], *, idempotency_key: str | None = None) -> int:
        """Send a batch to be scored in the background. Gives its id, for `results`."""
        body = {"items": [item.as_json() for item in items]}
        return self._request(f"datasets/{quote(dataset)}/score-batches", body, idempotency_key or uuid.uuid4().hex)[
            "id"
        ]

    def results(self, batch: int, *, timeout: float | None = None, poll: float = 1.0) -> list[Score]:
        """Wait for a batch. Gives a score for each item, in the order sent."""
        began = time.monotonic()
        rows: list[dict[str, Any]] = []
        while True:
            status = self._request(f"score-batches/{batch}?offset={len(rows)}")
            rows += status["results"]
            if status["state"] == "finished":
                if len(rows) >= status["total"]:
                    return [_score(row) for row in rows]
            elif timeout is not None and time.monotonic() - began > timeout:
                raise TimeoutError(f"Batch {batch} has scored {status['done']} of {status['total']} items.")
            else:
                time.sleep(poll)

    def _request(self, path: str, body: Any = None, key: str = "") -> Any:
        data = None if body is None else json.dumps(body, default=dict).encode()
        request = Request(f"{self._url}/{path}", data, {"Content-Type": "application/json", "Idempotency-Key": key})
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        for tries in count():
            try:
                return self._send(request)
            except CalibrantError as error:
                wait = error.retry_after or 0.5 * 2**tries
                if error.code not in _WORTH_REPEATING or tries >= self._retries or wait > _LONGEST_WAIT:
                    raise
                time.sleep(wait)
        raise AssertionError

    def _send(self, request: Request) -> Any:
        try:
            with urlopen(request, timeout=self._timeout) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                raise _refusal(error) from None
        except (OSError, HTTPException) as error:
            raise CalibrantError(f"{self._url} could not be reached: {error}", "unreachable") from error
        except ValueError as error:
            raise CalibrantError(f"{self._url} is not Calibrant's API.", "not_calibrant") from error


def _refusal(error: HTTPError) -> CalibrantError:
    wait = error.headers.get("Retry-After", "")
    try:
        told = json.load(error)
        message, code = "\n".join([told["error"], *told.get("problems", [])]), told["code"]
    except (ValueError, LookupError, TypeError):  # a proxy's page, perhaps while the server restarts
        message, code = f"HTTP {error.code} {error.reason}", "unreachable" if error.code >= 500 else "not_calibrant"
    return CalibrantError(message, code, error.code, float(wait) if wait.isdecimal() else None)


def _score(row: dict[str, Any]) -> Score:
    verdicts = [Verdict(**{one.name: told.get(one.name) for one in fields(Verdict)}) for told in row["verdicts"]]
    error = CalibrantError(row["error"], row["code"]) if row.get("error") else None
    return Score(row["id"], row["judge"], row["cost"], verdicts, error)


def _encode_all(images: Any) -> list[str]:
    several = isinstance(images, Sequence) and not isinstance(images, str | bytes | bytearray)
    return [_encode(image) for image in (images if several else [images])]


def _encode(image: Image) -> str:
    if isinstance(image, str):
        # A JPEG in base64 starts with /9j/, as a path might, so it is a path only where there is such a file.
        if not os.path.isfile(image) and re.fullmatch(r"(?is)(https?://|data:).*|[\w+/\s-]{32,}=*\s*", image):
            return image
        image = Path(image)
    if isinstance(image, os.PathLike):
        image = Path(image).read_bytes()
    elif not isinstance(image, bytes | bytearray):
        file = io.BytesIO()
        storable = image if image.mode in ("1", "L", "LA", "I;16", "P", "RGB", "RGBA") else image.convert("RGB")
        storable.save(file, "PNG", exif=image.getexif())  # the EXIF says which way is up
        image = file.getvalue()
    return f"data:;base64,{base64.b64encode(image).decode()}"
