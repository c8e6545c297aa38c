"""Outsiders learn nothing of a restricted dataset from a judge that takes examples from it."""

import pytest

from annotations.models import Dataset
from judging.models import JudgeVersion
from judging.runs import run_actions
from tests import factories, forms
from tests.judging import making


@pytest.fixture
def taught(db):
    secret, photos = factories.dataset(3, name="merger"), factories.dataset(2)
    factories.add_labels(secret, "pat", {secret.items.get(key="i2"): "no"})
    factories.add_labels(photos, "pat", {photos.items.get(key="i1"): "no"})
    examples = [
        {"dataset": "merger", "item": "i2", "explanation": "Hush"},
        {"dataset": "photos", "item": "i1", "explanation": "Plain to all"},
    ]
    making.version()
    version = making.version(examples=examples, note="With examples from merger.")
    Dataset.objects.filter(name="merger").update(restricted=True)
    return version


def readings(person, version, signed_in, api, cli):
    pages, client, later = signed_in(person), api(person), making.version(effort="low")
    paths = ["/judges", f"/judges/{version.pk}", f"/judges/{version.pk}?item=i0", f"/judges/{version.pk}/yaml"]
    paths += [f"/judges/{later.pk}", f"/new-judge?from={version.pk}"]
    found = {path: pages.get(path).text for path in paths}
    for path in ("judges", f"judges/{version.pk}", f"judges/{version.pk}/strands"):
        found[path] = client.get(path).text
    found["as yaml"] = forms.submit(pages, paths[-1], "Edit as YAML").text
    for flags in ([], ["--json"]):
        found[f"show {flags}"] = cli("judge", "show", version, "--as", person, *flags).out
    return found


def test_no_door_shows_them_to_an_outsider(taught, team, signed_in, api, cli):
    found = readings(team.eve, taught, signed_in, api, cli)
    assert [path for path, text in found.items() if "merger" in text or "Hush" in text] == []
    assert "Plain to all" in found[f"/judges/{taught.pk}/yaml"]
    assert "i2" not in found[f"/judges/{taught.pk}/yaml"]


def test_a_member_sees_them(taught, team, signed_in, api, cli):
    Dataset.objects.get(name="merger").members.add(team.eve)
    found = readings(team.eve, taught, signed_in, api, cli)
    assert all("Hush" in found[path] for path in (f"judges/{taught.pk}", "as yaml", "show []"))


@pytest.mark.parametrize("routed", [False, True])
def test_an_outsider_pays_for_nothing(provider, taught, team, signed_in, api, cli, routed):
    version = making.version("routed", "both", first="sonnet@1", then=str(taught)) if routed else taught
    run, client = run_actions.start(team.lee, Dataset.objects.get(name="photos"), version), api(team.eve)
    run_actions.pause(team.lee, run)
    refused = [
        client.post(f"judges/{version.pk}/try", {"dataset": "photos"}),
        client.post("datasets/photos/runs", {"judge": str(version)}),
        client.post(f"runs/{run.pk}", {"action": "resume"}),
    ]
    assert [response.status_code for response in refused] == [403] * 3
    assert "restricted" in cli("run", version, "--dataset", "photos", "--as", "eve").err
    assert "Judge this item" not in forms.text(signed_in(team.eve).get(f"/judges/{version.pk}"))
    assert provider.count == 0


def test_an_outsiders_revision_cannot_drop_them_unseen(taught, team, signed_in):
    form = forms.find(signed_in(team.eve), f"/new-judge?from={taught.pk}", "Save version")
    assert "Give it another name" in forms.text(form.submit())
    form.submit(key="mine")
    assert [len(one.example_gold) for one in JudgeVersion.objects.order_by("pk")] == [0, 2, 1]
