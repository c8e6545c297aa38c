import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import pytest
import requests
from django.db import connection, transaction
from django.db.models import Count
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotations.core.locking import writing
from annotations.labelling import labels, queue
from annotations.models import Assignment, Gold, Label
from tests import factories
from tests.servers import wait_for


def test_eight_people_leave_exactly_two_labels_on_each_item(transactional_db):
    dataset = factories.dataset(200)

    def work(person):
        try:
            while factories.label_next(dataset, person):
                pass
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [factories.user(f"person{n}") for n in range(8)]))
    assert Label.objects.count() == 400
    assert set(dataset.items.annotate(n=Count("labels__person", distinct=True)).values_list("n", flat=True)) == {2}
    assert Gold.objects.filter(state="agreed").count() == 200


def test_a_held_item_passes_to_a_third_person_and_the_late_answer_is_no_third_vote(team):
    dataset = factories.dataset(1)
    (anas,), (bens,) = queue.take(dataset, team.ana), queue.take(dataset, team.ben)
    assert queue.take(dataset, team.eve) == []
    assert queue.why_nothing(dataset, team.eve)[1] == anas.expires_at

    Assignment.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert factories.label_next(dataset, team.eve)
    assert labels.submit(team.ana, anas, {"correct": "yes"}).outcome == "saved"
    assert labels.submit(team.ben, bens, {"correct": "no"}).outcome == "spare"
    assert (Label.objects.count(), Gold.objects.get().votes, Gold.objects.get().state) == (3, 2, "agreed")


def test_a_repeated_request_counts_once_and_a_stale_tab_is_told(team, api):
    factories.dataset(2, pictures=True)
    client = api(team.ana)
    taken = client.post("datasets/photos/next").json()
    assert client.get(taken["item"]["images"][0]).status_code == 200

    def send(value):
        body = {"values": {"correct": value}, "revision": 0}
        return client.post(f"assignments/{taken['assignment']}/labels", body).json()["outcome"]

    assert [send("yes"), send("yes"), send("no"), send("no")] == ["saved", "unchanged", "stale", "stale"]
    assert list(Label.objects.order_by("pk").values_list("level", "status")) == [(1, "vote"), (0, "kept")]


def test_the_pilot_comes_first_and_pairs_are_completed_before_new_items(team):
    dataset = factories.dataset(100, sealed_share=0.5)
    pilot = [factories.label_next(dataset, team.ana).item for _ in range(30)]
    assert {item.split.kind for item in pilot} == {"development"}
    later = [factories.label_next(dataset, team.ana).item for _ in range(5)]
    assert [factories.label_next(dataset, team.ben).item for _ in range(35)] == pilot + later


def test_an_answer_costs_the_same_queries_however_many_items_there_are(team, api):
    dataset, ana, counts = factories.dataset(3), api(team.ana), []
    for _ in range(3):  # the dataset's first label does a little more
        assignment = ana.post("datasets/photos/next").json()["assignment"]
        with CaptureQueriesContext(connection) as queries:
            ana.post(f"assignments/{assignment}/labels", {"values": {"correct": "yes"}})
        counts.append(len(queries))
        factories.add_items(dataset, 200)
    assert counts[1] == counts[2]


def test_a_killed_server_has_every_label_that_it_acknowledged(site, tmp_path):
    (tmp_path / "items.csv").write_text("output\n" + "\n".join(f"Text {n}" for n in range(900)))
    (tmp_path / "rubric.yaml").write_text(json.dumps({"key": "captions", "criteria": [factories.CORRECT]}))
    site.json("rubric", "add", tmp_path / "rubric.yaml")
    site.json("import", "items", tmp_path / "items.csv", "--dataset", "d", "--rubric", "captions", "--sealed-share", 0)
    tokens = {name: site.json("user", "add", name, "--role", "annotator")["token"] for name in ("ana", "ben", "cy")}
    acknowledged = []

    def work(name):
        def post(path, **body):
            return requests.post(
                f"{server.url}/api/v1/{path}", json=body, headers={"Authorization": f"Bearer {tokens[name]}"}
            ).json()

        with suppress(requests.RequestException):
            task = post("datasets/d/next")
            while task["assignment"]:
                following = post(f"assignments/{task['assignment']}/labels", values={"correct": "yes"})["next"]
                acknowledged.append((task["item"]["id"], name))
                task = following

    with ThreadPoolExecutor(3) as pool, site.serve() as server:
        pool.map(work, tokens)
        wait_for(lambda: len(acknowledged) > 60)
    stored = [(row["item_id"], row["annotator"]) for row in site.json("export", "labels", "--dataset", "d")]
    assert set(acknowledged) <= set(stored)
    assert len(set(stored)) == len(stored) <= len(acknowledged) + 3


@pytest.mark.sqlite  # only SQLite's commits are relaxed
def test_a_write_that_skips_the_disk_leaves_the_next_label_durable(transactional_db):

    def waits_for_disk():
        return connection.cursor().execute("PRAGMA synchronous").fetchone() == (2,)

    seen = []
    with writing(durable=False):
        transaction.on_commit(lambda: seen.append(waits_for_disk()))
        seen.append(waits_for_disk())
    with suppress(KeyError), writing(durable=False):
        raise KeyError
    assert [*seen, waits_for_disk()] == [False, True, True]
