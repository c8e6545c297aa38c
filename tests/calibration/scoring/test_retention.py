import base64
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db.models import F

from annotations.images import image_store
from calibrant.importing.writing import item_writing
from calibration.models.scoring import ProductionSettings, ScoreBatch, ScoredItem, ScoredVerdict
from calibration.scoring import image_use, retention, score_batches, scorer
from judging.models import Call
from tests import factories


def item(seed):
    return {"id": str(seed), "output": "Private words", "images": [base64.b64encode(factories.png(seed)).decode()]}


def is_stored(seed):
    return default_storage.exists(image_store.path(image_store.name_of(factories.png(seed))))


def sweep_after(days):
    for rows in (ScoredItem.everything, ScoreBatch.objects):
        rows.update(created_at=F("created_at") - timedelta(days=days))
    ScoreBatch.objects.update(finished_at=F("finished_at") - timedelta(days=days))
    retention.sweep()


def test_content_goes_after_the_retention_time_and_the_counts_stay(sam):
    sam.score(item(9001), key="k")
    sweep_after(29)
    assert is_stored(9001)
    assert Call.objects.exists()
    sweep_after(2)
    scored = ScoredItem.objects.get()
    assert (scored.content, scored.images, scored.idempotency_key, is_stored(9001)) == (None, [], "", False)
    assert list(ScoredVerdict.objects.values_list("explanation", flat=True)) == ["", ""]
    assert scored.cost
    assert not Call.objects.exists()


def test_audited_items_and_images_in_other_use_stay(sam, live):
    ProductionSettings.objects.update(audit_share=1, audit_daily_cap=1)
    (shared,) = factories.add_items(live.dataset, 1, pictures=True)
    for seed in (9002, int(shared.key[1:]), 9003):
        sam.score(item(seed))
    sweep_after(31)
    assert [is_stored(seed) for seed in (9002, int(shared.key[1:]), 9003)] == [True, True, False]
    assert ScoredItem.objects.exclude(content=None).get().key == "9002"


def test_a_batch_is_kept_while_it_runs_and_goes_afterwards(sam):
    pk = sam.submit([item(9004)], key="k").json()["id"]
    sweep_after(31)
    score_batches.work(pk)
    assert sam.get(f"score-batches/{pk}").json()["failed"] == 0
    sweep_after(31)
    assert (sam.get(f"score-batches/{pk}").status_code, is_stored(9004)) == (404, False)
    assert ScoredItem.objects.count() == 1


def test_the_images_of_a_refused_request_go_too(sam):
    assert sam.submit([item(9005), {"output": "x", "images": "missing.png"}]).status_code == 400
    assert sam.score({"output": "x", "images": [*item(9006)["images"], "missing.png"]}).status_code == 400
    sweep_after(31)
    assert (is_stored(9005), is_stored(9006), ScoredItem.everything.count()) == (False, False, 0)


@pytest.fixture(params=["import", "single score", "score batch"])
def arrival(request, sam, team, api):
    """A function that is called before the new row is saved, and a request that brings a scored image again."""
    sam.score(item(9007))
    rows = {"rows": [item(9007)]}
    return {
        "import": ((item_writing, "write_hidden"), lambda: api(team.eve).post("datasets/photos/imports", rows)),
        "single score": ((scorer, "row_for"), lambda: sam.score(item(9007))),
        "score batch": ((scorer, "row_for"), lambda: sam.submit([item(9007)])),
    }[request.param]


def test_an_image_stays_when_the_sweep_runs_just_before_its_new_row_is_saved(arrival, monkeypatch):
    (module, name), send = arrival
    before_row = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args, **more: sweep_after(31) or before_row(*args, **more))
    assert send().status_code < 300
    assert is_stored(9007)


def test_an_image_stays_when_it_comes_again_after_the_sweep_found_it_unused(arrival, monkeypatch):
    _, send = arrival
    in_use = image_use.in_use

    def overtaken():
        names = in_use()
        assert send().status_code < 300
        return names

    monkeypatch.setattr(image_use, "in_use", overtaken)
    sweep_after(31)
    assert is_stored(9007)
