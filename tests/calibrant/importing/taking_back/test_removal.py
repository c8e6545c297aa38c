"""Taking an import back removes all that it added, and nothing else."""

import sqlite3
from contextlib import closing, suppress

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from annotations.labelling import queue
from annotations.models import AuditEvent, Item, Label, Supplement
from calibrant.importing.writing import publish, removal
from judging.models import Call, Verdict
from tests import factories
from tests.calibrant.importing import making
from tests.calibrant.importing.taking_back.stored import everything, sheet
from tests.judging import making as judges
from tests.judging.runs.helpers import judged
from tests.servers import wait_for

KEYS = st.integers(0, 9)
FILES = st.fixed_dictionaries(
    {
        "items": st.dictionaries(KEYS, st.sets(st.sampled_from(["images", "reference", "source_text"])), min_size=1),
        "labels": st.sets(st.tuples(KEYS, st.sampled_from(["ana", "kim", "lou"])), max_size=8),
        "gold": st.sets(KEYS, max_size=2),
        "verdicts": st.sets(st.tuples(KEYS, st.sampled_from(["gpt", "old"])), max_size=6),
    }
)


def _zipped(files):
    """Whichever file a row is in, it has the same content, so that no import is refused."""

    def item(n, fields):
        extra = {"images": making.data_url(factories.png(n % 7)), "reference": f"R{n}", "source_text": f"S{n}"}
        return {"id": f"i{n}", "output": f"Text {n}"} | {field: extra[field] for field in fields}

    def answer(n, role, who):
        return {"item_id": f"i{n}", role: who, "criterion": "correct", "value": ["yes", "no"][(n + ord(who[0])) % 2]}

    known = files["items"]
    tables = {
        "items": [item(n, fields) for n, fields in known.items()],
        "labels": [answer(n, "annotator", who) for n, who in sorted(files["labels"]) if n in known],
        "gold": [answer(n, "state", "adjudicated") for n in sorted(files["gold"]) if n in known],
        "verdicts": [answer(n, "judge", who) for n, who in sorted(files["verdicts"]) if n in known],
    }
    return making.zipped({f"{kind}.jsonl": making.jsonl(rows) for kind, rows in tables.items()})


@pytest.mark.exhaustive
def test_import_then_unimport_leaves_every_row_and_image_as_it_was(team, bring, unimport, monkeypatch):
    factories.dataset()
    monkeypatch.setattr(removal, "ROWS_PER_STEP", 3)
    monkeypatch.setattr(removal.locks, "GAP_SECONDS", 0)
    removed = set()

    @settings(max_examples=12, phases=[Phase.generate])
    @given(st.lists(FILES, min_size=2, max_size=3))
    def check(sequence):
        with transaction.atomic():
            made = []
            for files in sequence:
                for n in Item.objects.exclude(images=[]).values_list("key", flat=True):
                    if int(n[1:]) in files["items"]:
                        files["items"][int(n[1:])].add("images")
                before, summary = everything(), bring("all", "a.zip", _zipped(files))
                made += [(before, summary)] * bool(summary["import"])
            for before, summary in reversed(made):
                foreseen, now = unimport(summary, "--dry-run"), everything()
                done = unimport(summary)
                assert (after := everything()) == before
                tables = {"items": "Item", "labels": "Label", "rulings": "Adjudication", "verdicts": "Verdict"}
                tables |= {"supplements": "Supplement", "images": "files", "judges": "Judge", "annotators": "User"}
                for name, table in tables.items():
                    assert foreseen[name] == done[name] == len(now[table]) - len(after[table]), name
                removed.update(name for name in tables if done[name])
            transaction.set_rollback(True)

    check()
    assert len(removed) == 8


def test_an_earlier_import_goes_while_a_later_one_keeps_what_they_share(bring, unimport):
    factories.dataset()

    def rows(*numbers):
        same = {"annotator": "kim", "correct": "yes"}
        return making.jsonl(
            {"id": f"i{n}", "output": f"T{n}", "images": making.data_url(factories.png(n % 2))} | same for n in numbers
        )

    first = bring("all", "a.jsonl", rows(0, 1))
    bring("all", "b.jsonl", rows(2))
    done = unimport(first)
    assert [done[name] for name in ("items", "labels", "images", "annotators")] == [2, 2, 1, 0]
    assert list(Label.objects.values_list("item__key", "person__username")) == [("i2", "kim")]
    assert len(everything()["files"]) == 1


def _picture(seed):
    return making.data_url(factories.png(seed))


def _turn(role, seed, **more):
    return {"role": role, "content": [{"type": "image_url", "image_url": {"url": _picture(seed)}}], **more}


@pytest.mark.parametrize(
    ("row", "images"),
    [
        (lambda n: {"images": _picture(0), "output_images": [_picture(n), _picture(n + 1)]}, 2),
        (lambda n: {"output_images_a": _picture(0), "output_images_b": _picture(n)}, 1),
        (lambda n: {"output_a": f"A{n}", "output_b": "B"}, 0),
        (lambda n: {"messages": [_turn("user", 0), _turn("assistant", n, judged=True), _turn("user", n + 1)]}, 2),
    ],
    ids=["output images", "pairs of images", "pairs", "conversations"],
)
def test_other_outputs_go_with_their_own_images(bring, unimport, row, images):
    bring("items", "a.jsonl", making.jsonl([row(1)]))
    before = everything()
    made = bring("items", "b.jsonl", making.jsonl([row(5)]))
    assert len(everything()["files"]) == len(before["files"]) + images
    assert unimport(made)["images"] == images
    assert everything() == before


def test_it_says_how_much_first_is_audited_and_can_be_asked_twice(team, cli, bring):
    pk = bring("all", "a.csv", sheet(3, annotator="kim"), "--rubric", factories.rubric(), "--as", "eve")["import"]
    first, second = (cli("unimport", pk, "--dataset", "photos", "--as", "eve") for _ in range(2))
    assert f"import {pk} (a.csv) removes 3 items, 3 labels and 1 annotator's name." in first.err
    assert "The dataset stays" in first.out
    assert (second.code, "That was done earlier, by eve." in second.out) == (0, True)
    event = AuditEvent.objects.get(action="import.taken_back")
    assert event.actor == team.eve
    assert event.data == {"import": pk, "file": "a.csv", "items": 3, "labels": 3, "annotators": 1}
    assert bring("all", "a.csv", sheet(3))["added"] == 6


def test_paid_verdicts_go_with_their_items_and_that_is_said_first(provider, team, signed_in, api, bring, unimport):
    dataset = factories.dataset()
    made = bring("items", "a.csv", sheet(3, annotator=""))
    stale = unimport(made, "--dry-run")["state"]
    run = judged(dataset, judges.version())
    assert "3 verdicts that judges gave" in unimport(made, "--shown", stale, code=1)
    foreseen = unimport(made, "--dry-run")
    assert (foreseen["judged_verdicts"], foreseen["judged_cost"]) == (3, pytest.approx(run.spent))
    assert run.spent and "would be paid for again" in foreseen["notes"][0]
    unimport(made)
    assert not Verdict.objects.exists() and not Call.objects.exists()
    assert signed_in(team.eve).get(f"/runs/{run.pk}").status_code == 200
    assert api(team.eve).get(f"runs/{run.pk}").status_code == 200


def test_a_verdict_is_stale_only_if_it_read_the_supplement(provider, bring, unimport):
    dataset = factories.dataset(1)
    version = judges.version()
    judged(dataset, version)
    rows = "id,instruction,output,reference\ni0,Describe it.,Output 0,Wrong"
    unimport(bring("items", "a.csv", rows))
    assert not Verdict.objects.get().stale
    made = bring("items", "a.csv", rows)
    judged(dataset, version)
    unimport(made)
    assert (Verdict.objects.get().stale, Item.objects.get().reference) == (True, "")
    assert not Supplement.objects.exists()


class Killed(BaseException):
    pass


def test_once_decided_its_items_are_hidden_until_it_is_finished(team, api, bring, unimport, monkeypatch):
    def die(*_):
        raise Killed

    dataset = factories.dataset()
    before, made = everything(), bring("all", "a.csv", sheet(5, annotator="kim"))
    held = queue.take(dataset, team.ana)[0]
    assert "open at the desk of ana" in unimport(made, "--dry-run")["notes"][0]
    with monkeypatch.context() as patch:
        patch.setattr(removal, "finish", die)
        with pytest.raises(Killed):
            unimport(made)
    assert (Item.objects.count(), Item.including_hidden.count(), queue.take(dataset, team.ben)) == (0, 5, [])
    assert api(team.ana).post(f"assignments/{held.pk}/labels", {"values": {"correct": "no"}}).status_code == 404
    publish.recover()
    assert everything() | {"Token": []} == before


def test_a_killed_one_is_finished_by_asking_again(site, write, tmp_path):
    rows = [{"id": f"i{n}", "output": f"Text {n}"} for n in range(6_000)]
    rows[0]["images"] = making.data_url()
    pk = site.json("import", "items", write("many.jsonl", making.jsonl(rows)), "--dataset", "photos")["import"]

    def stored():
        with closing(sqlite3.connect(tmp_path / "home/calibrant.sqlite3")) as db, suppress(sqlite3.OperationalError):
            return db.execute("SELECT COUNT(*) FROM annotations_item").fetchone()[0]
        return len(rows)

    with site.start("unimport", pk, "--dataset", "photos"):
        wait_for(lambda: stored() < len(rows))
    assert 0 < stored() < len(rows) and list(tmp_path.glob("home/**/*.png"))
    assert site.json("unimport", pk, "--dataset", "photos")["items"] == len(rows)
    assert stored() == 0 and not list(tmp_path.glob("home/**/*.png"))
