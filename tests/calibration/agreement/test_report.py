import re

import pytest

from annotations.datasets import dataset_settings
from annotations.labelling import adjudication, blindness, queue
from annotations.models import SYSTEM, Split
from judging.models import Verdict
from tests import factories
from tests.calibration.gate import helpers


@pytest.fixture
def judged(db):
    """Twenty development items. The judge is wrong on i0 and i1, and fails on i2."""
    dataset = factories.dataset(20, pictures=True)
    items = list(dataset.items.order_by("pk"))
    gold = helpers.label(dataset, items)
    version = factories.add_verdicts(dataset, "a/judge", helpers.flipped(gold, 2) | {items[2]: None})
    Verdict.objects.filter(item=items[0]).update(explanation="The <b>buyer</b> is there.")
    return dataset, items, version


def report(cli):
    return cli("report", "--dataset", "photos", "--json").data


def test_the_command_api_and_page_agree(judged, team, cli, api, signed_in):
    found = report(cli)
    assert found == api(team.eve).get("datasets/photos/report").json()
    (row,) = found["judges"]
    assert (row["judge"], row["items"], row["answered"], row["table"]) == ("a/judge@1", 20, 19, [[8, 2], [1, 9]])
    assert (row["kappa"]["value"], row["true_negative_rate"]["value"]) == pytest.approx((0.7, 0.8))
    assert found["humans"][0]["alpha"]["value"] == 1
    page = signed_in(team.eve).get("/datasets/photos/report").text
    assert all(text in page for text in ["0.700", "Kappa, unweighted", "1 failed, counted as wrong", "No answer"])


def test_a_cell_opens_its_items_with_the_explanation(judged, team, api, signed_in):
    client = signed_in(team.eve)
    page = client.get("/datasets/photos/report").text
    cell = re.search(r'href="([^"]*gold=no&amp;verdict=yes)#items"', page)[1].replace("&amp;", "&")
    opened = client.get(cell).text
    assert "The &lt;b&gt;buyer&lt;/b&gt; is there." in opened
    assert re.findall(r">(i\d+)</a>", opened) == ["i0"]

    def listed(**query):
        found = api(team.eve).get("datasets/photos/confusion", {"judge": "a/judge", **query}).json()
        return [case["item"] for case in found["cases"]]

    assert listed(show="false_pass") == ["i0", "i2"]
    assert (listed(show="false_fail"), listed(show="failed"), listed()) == (["i1"], ["i2"], [])
    assert api(team.eve).get("datasets/photos/confusion?judge=a/judge&gold=maybe").status_code == 400


def test_reading_a_cell_takes_its_items_off_your_queue(team, signed_in):
    dataset = factories.dataset(2)
    first, second = dataset.items.order_by("pk")
    factories.add_verdicts(dataset, "j", helpers.label(dataset, [first, second], people=["one"]))
    client = signed_in(team.eve)
    assert "2 with provisional gold" in client.get("/datasets/photos/confusion?judge=j").text
    client.get("/datasets/photos/confusion?judge=j&gold=no")
    assert factories.label_next(dataset, team.eve).item == second
    assert not queue.take(dataset, team.eve)


def test_sealed_items_reach_no_figure(judged, team, cli, api):
    dataset, *_ = judged
    before = report(cli)
    sealed = factories.add_items(dataset, 10, kind=Split.Kind.SEALED)
    factories.add_verdicts(dataset, "a/judge", helpers.flipped(helpers.label(dataset, sealed), 10))
    factories.add_items(dataset, 1)
    assert report(cli) == before
    assert api(team.lee).get("datasets/photos/confusion?judge=a/judge&show=all").json()["matches"] == 20


def test_undefined_figures_are_null_with_a_reason(team, cli, signed_in):
    dataset = factories.dataset(5)
    assert report(cli)["humans"][0]["alpha"] == {"value": None, "reason": "no item has two blind labels"}
    assert "No judge has verdicts here yet" in signed_in(team.eve).get("/datasets/photos/report").text
    factories.add_verdicts(dataset, "j", dict.fromkeys(dataset.items.all(), "yes"))
    assert report(cli)["judges"][0]["kappa"] == {"value": None, "reason": "no item has both gold and a verdict"}
    helpers.label(dataset, dataset.items.all(), values=["yes"])
    (row,) = report(cli)["judges"]
    assert [row[name]["value"] for name in ("kappa", "spearman", "true_negative_rate")] == [None] * 3
    for page in ("report", "confusion?judge=j&show=all", "gate"):
        assert not re.search(r"\b(nan|None)\b(?! was)", signed_in(team.eve).get(f"/datasets/photos/{page}").text)
    assert "same value" in cli("report", "--dataset", "photos").out


def test_a_dispute_is_counted_and_has_no_gold(judged, cli):
    dataset, *_ = judged
    (extra,) = factories.add_items(dataset, 1)
    for person, value in [("one", "yes"), ("two", "no")]:
        factories.add_labels(dataset, person, {extra: value})
    factories.add_verdicts(dataset, "a/judge", {extra: "yes"})
    found = report(cli)
    assert (found["humans"][0]["items"], found["humans"][0]["unresolved"], found["judges"][0]["items"]) == (21, 1, 20)


def test_a_rewording_keeps_the_labels_and_a_redefinition_keeps_the_old_figures(judged, team, cli, signed_in):
    dataset, items, _ = judged
    (before,) = report(cli)["judges"]
    dataset_settings.pin(SYSTEM, dataset, factories.rubric(factories.CORRECT | {"question": "Is it all true?"}))
    factories.add_verdicts(dataset, "reworded", dict.fromkeys(items, "yes"))
    dataset_settings.pin(SYSTEM, dataset, factories.rubric(factories.QUALITY | {"key": "correct"}))
    found = report(cli)
    old, reworded = found["judges"]
    assert (old, reworded["rubric"], reworded["items"], found["humans"][0]["items"]) == (before, "captions@2", 20, 0)
    assert "Not in the present rubric" in signed_in(team.eve).get("/datasets/photos/report").text


def test_gold_changed_after_a_verdict_was_seen_is_counted(judged, team, cli):
    dataset, items, _ = judged
    definition = dataset.rubric_version.criteria[0].definition
    blindness.record(team.eve, dataset, [items[0].pk, items[1].pk], verdicts=True)
    for item in (items[0], items[1], items[4]):
        adjudication.refer(team.eve, item, definition)
        adjudication.rule(team.lee, item, definition, value="yes")
    assert report(cli)["judges"][0]["gold_changed_after_verdict"] == 1  # i1 kept its value, and i4 was never seen


def test_a_studied_picture_leaves_that_versions_figures(judged, cli):
    _, items, version = judged
    version.studied_items.add(items[0])
    (row,) = report(cli)["judges"]
    assert (row["items"], row["left_out_as_studied"], row["unjudged"]) == (19, 1, 0)


def test_a_nominal_scale_has_no_order_and_no_pass_line(team, cli, signed_in):
    kinds = {"key": "kind", "question": "Which?", "scale": "nominal", "levels": ["<cat>", "a&b", "1.10"]}
    dataset = factories.dataset(9, version=factories.rubric(kinds))
    factories.add_verdicts(dataset, "j", helpers.label(dataset, dataset.items.all(), "kind", kinds["levels"]), "kind")
    (row,) = report(cli)["judges"]
    assert (row["kappa"]["value"], row["spearman"]["value"], row["true_positive_rate"]["value"]) == (1, None, None)
    client = signed_in(team.eve)
    assert "&lt;cat&gt;" in client.get("/datasets/photos/report").text
    assert client.get("/datasets/photos/confusion", {"judge": "j", "gold": "a&b"}).text.count("Judge: a&amp;b") == 3
    assert client.get("/datasets/photos/confusion?judge=j&show=false_pass").status_code == 400


def test_an_annotator_gets_no_report(judged, team, cli, api, signed_in):
    for route in ("report", "confusion?judge=a/judge&show=all"):
        assert api(team.ana).get(f"datasets/photos/{route}").status_code == 403
        assert signed_in(team.ana).get(f"/datasets/photos/{route}").status_code == 403
    assert cli("report", "--dataset", "photos", "--as", "ana").code == 1
