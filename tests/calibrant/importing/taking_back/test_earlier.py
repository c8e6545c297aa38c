"""Imports that the first release made."""

import json
import zipfile

import pytest

from tests.releases import test_stored as releases

STORED = releases.HERE / "3f1b21b/sqlite"
TRY_EACH = """
import json
from annotations.models import SYSTEM, Import
from calibrant.importing import taking_back
found = [(one, taking_back.foresee(SYSTEM, one.dataset, one.pk)) for one in Import.objects.order_by("pk")]
print(json.dumps({one.name: [one.summary, removal.model_dump()] for one, removal in found}))
"""


@pytest.mark.process
def test_each_is_traced_exactly_and_is_taken_back_or_refused_with_the_reason(tmp_path, request):
    site = releases.opened(STORED, "as it was stored", tmp_path / "home", request)
    site.json("export", "labels", "--dataset", "photos")  # which finishes the one that was interrupted
    found = json.loads(site.run("shell", "--no-imports", "-c", TRY_EACH).stdout)
    for summary, removal in found.values():
        assert all(removal[kind] == count["added"] for kind, count in summary["kinds"].items())
    assert all("frozen" in " ".join(found[name][1]["refusals"]) for name in ("sealed.jsonl", "labels.csv"))
    assert "at the desk" in " ".join(found["invoices.jsonl"][1]["refusals"])

    verdicts = found["verdicts.csv"][1]
    assert site.json("unimport", verdicts["import"], "--dataset", "photos")["verdicts"] == verdicts["verdicts"] > 0
    with zipfile.ZipFile(STORED / "files.zip") as files:
        again = site.json("import", "verdicts", files.extract("verdicts.csv", tmp_path), "--dataset", "photos")
    assert (again["added"], again["unchanged"]) == (verdicts["verdicts"], 0)
