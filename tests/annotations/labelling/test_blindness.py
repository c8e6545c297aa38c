"""What a labeller is sent, and what an adjudicator may do, through the API."""

import json

import pytest

from annotations.datasets import dataset_settings
from annotations.models import SYSTEM, Gold, Label
from tests import factories


def test_a_labeller_gets_no_answer_verdict_or_system_name(team, api):
    dataset = factories.dataset()
    (item,) = factories.add_items(dataset, 1, metadata={"model": "system-x"}, reference="The reference")
    bens = api(team.ben).post("datasets/photos/next").json()["assignment"]
    api(team.ben).post(f"assignments/{bens}/labels", {"values": {"correct": "no"}, "note": "Ben's note"})
    factories.add_verdicts(dataset, "judge-y", {item: "no"})
    ana = api(team.ana)
    task = ana.post("datasets/photos/next").json()
    assert (task["item"]["reference"], task["answer"]) == ("The reference", None)
    dataset_settings.set_show_reference(team.lee, dataset, False)
    seen = [
        ana.post("datasets/photos/hand", {"html": True}),
        ana.post(f"assignments/{task['assignment']}/labels", {"values": {"correct": "yes"}}),
        *map(ana.get, ["datasets/photos/history", "datasets/photos/pace", "datasets/photos/overview"]),
    ]
    text = json.dumps([answer.json() for answer in seen])
    assert [word for word in ("system-x", "Ben's", "judge-y", "The reference") if word in text] == []
    assert (ana.get(f"assignments/{bens}").status_code, ana.post("datasets/photos/disputes", {}).status_code) == (
        404,
        403,
    )


@pytest.mark.parametrize("values", [{}, {"correct": "maybe"}, {"correct": None}, {"correct": "yes", "tone": 1}])
def test_an_empty_answer_or_one_off_the_scale_is_refused(team, api, values):
    factories.dataset(1)
    ana = api(team.ana)
    assignment = ana.post("datasets/photos/next").json()["assignment"]
    assert ana.post(f"assignments/{assignment}/labels", {"values": values}).status_code == 400
    assert not Label.objects.exists()


def test_a_third_person_settles_unless_the_team_has_none(team, api):
    dataset = factories.dataset(1)
    factories.label_next(dataset, team.lee, correct="yes")
    factories.label_next(dataset, team.ana, correct="no")
    lee, ruling = api(team.lee), {"item": "i0", "values": {"correct": "no"}}
    assert lee.post("datasets/photos/disputes", {}).json() == {"disputes": [], "left": 1}
    assert lee.post("datasets/photos/rulings", ruling).status_code == 409
    dataset_settings.set_members(SYSTEM, dataset, restricted=True, members=[team.ana])
    assert lee.post("datasets/photos/disputes", {}).json()["disputes"][0]["own"]
    assert [lee.post("datasets/photos/rulings", ruling).json()["outcome"] for _ in range(2)] == ["saved", "unchanged"]
    assert (Gold.objects.get().level, dataset.items.get().adjudications.get().third_person) == (0, False)
