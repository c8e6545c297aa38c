import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.encoding import force_bytes

from calibrant.importing import uploads
from tests import factories, forms
from tests.calibrant.importing import doors


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def bring(cli, write):
    """Writes a file and imports it by command. Gives the summary, or with `code=2` the message."""

    def bring(kind, name, content, *flags, dataset="photos", code=0):
        done = cli("import", kind, write(name, content), "--dataset", dataset, *flags, "--json")
        assert done.code == code, done.err or done.out
        return done.err if code else done.data

    return bring


@pytest.fixture
def photos(db):
    """Three items, under the criteria `correct` and `quality`."""
    return factories.dataset(3, version=factories.rubric(factories.CORRECT, factories.QUALITY))


@pytest.fixture
def prompt_worker(monkeypatch, transactional_db):
    """Each upload's job runs as soon as it is sent."""
    monkeypatch.setattr(uploads, "_send", uploads.work)


@pytest.fixture
def eve(prompt_worker, team, signed_in):
    """An engineer's browser, in which each import runs as soon as it is started."""
    return signed_in(team.eve)


@pytest.fixture
def upload(eve):
    """Sends files from the Files page of `photos`. Gives the page that follows."""

    def upload(files):
        chosen = [SimpleUploadedFile(name, force_bytes(content)) for name, content in files.items()]
        return forms.submit(eve, "/datasets/photos/files", "Upload and preview", file=chosen)

    return upload


@pytest.fixture(params=["command", "upload"])
def door(request, cli, tmp_path, team, api, monkeypatch):
    """Imports into `photos`, which is made if no other fixture has made it. See `doors.Door`."""
    if request.param == "command":
        return doors.Command(cli, tmp_path)
    monkeypatch.setattr(uploads, "_send", lambda _: None)  # the door runs the job itself
    return doors.Upload(api(team.eve))
