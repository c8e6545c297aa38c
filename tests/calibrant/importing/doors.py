"""Runs one import by command or by upload. A test that takes the `door` fixture runs once for each."""

import json
import tempfile
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import MULTIPART_CONTENT
from django.utils.encoding import force_bytes

from annotations.models import Dataset
from calibrant.importing import uploads
from tests import factories
from tests.calibrant.importing import making


class Door:
    """`files` maps paths to text or bytes. `start` is the file or folder that the command names: the first file."""

    def imports(self, kind, files, start=None, **options):
        """The summary. `options` are the API's, such as `map={"output": "answer"}`."""
        done, result = self._run(kind, files, start, options)
        assert done, result
        return result

    def refuses(self, kind, files, start=None, **options):
        """The message, with a line for each bad row."""
        done, result = self._run(kind, files, start, options)
        assert not done, result
        return "\n".join([result["error"], *result.get("problems", [])])

    def _run(self, kind, files, start, options):
        if not Dataset.objects.filter(name="photos").exists():
            factories.dataset()
        return self._send(kind, {name: force_bytes(data) for name, data in files.items()}, start, options)


class Command(Door):
    name = "command"

    def __init__(self, cli, folder):
        self._cli, self._folder = cli, folder

    def _send(self, kind, files, start, options):
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        flags = [flag for name, value in options.items() for flag in _flags(name, value)]
        done = self._cli("import", kind, folder / (start or next(iter(files))), "--dataset", "photos", *flags, "--json")
        assert done.code in (0, 2), done.err
        return (False, {"error": done.err}) if done.code else (True, done.data)


def _flags(name, value):
    flag = "--" + name.replace("_", "-")
    if isinstance(value, dict):
        pairs = ((key, [some] if isinstance(some, str | int) else some or [""]) for key, some in value.items())
        return [f"{flag}={key}={one}" for key, some in pairs for one in some]
    if isinstance(value, bool):
        return [flag] * value
    return [f"{flag}={one}" for one in (value if isinstance(value, list) else [value])]


class Upload(Door):
    """Several files are sent as a ZIP."""

    name = "upload"

    def __init__(self, client):
        self._client = client

    def _send(self, kind, files, start, options):
        ((name, data),) = files.items() if len(files) == 1 else [("files.zip", making.zipped(files))]
        form = {"file": SimpleUploadedFile(name, data), "options": json.dumps({"kind": kind} | options)}
        reply = self._client.post("datasets/photos/uploads", form, MULTIPART_CONTENT)
        assert reply.status_code in (201, 400), reply.content
        if reply.status_code == 400:
            return False, reply.json()
        uploads.work(pk := reply.json()["id"])
        state = self._client.get(f"uploads/{pk}").json()
        return state["state"] in ("done", "checked"), state["result"]
