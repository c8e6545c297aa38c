from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.db import connection
from django.db.models import Count
from django.utils import timezone

from annotations import labels, queue
from annotations.models import Assignment, Gold, Label
from tests import factories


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
