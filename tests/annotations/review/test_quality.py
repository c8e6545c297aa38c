import csv
from collections import defaultdict
from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from annotations.datasets import dataset_settings, items
from annotations.labelling import labels, queue, set_aside
from annotations.models import Assignment, Exposure, Label
from calibration.metrics.raters import partners
from tests import factories
from tests.factories import CORRECT, QUALITY

pairs = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=40)


@given(pairs)
def test_against_one_partner_the_figures_are_the_textbook_ones(rows):
    own, other = np.array(rows).T
    found = partners.compare(own, np.eye(5, dtype=int)[other], np.arange(len(own)), "ordinal")
    assert found.agreement.value == pytest.approx((own == other).mean())
    assert found.leniency.value == pytest.approx((own - other).mean())
    if len({*own, *other}) == 1:
        assert found.kappa.value is None and found.kappa.reason
    else:
        expected = cohen_kappa_score(own, other, labels=range(5), weights="quadratic")
        assert found.kappa.value == pytest.approx(expected, abs=1e-9)


def test_an_item_with_many_partners_weighs_no_more_and_one_with_none_is_left_out():
    found = partners.compare(np.array([1, 1, 0]), np.array([[3, 1], [0, 1], [0, 0]]), np.arange(3), "binary")
    assert (found.agreement.value, found.leniency.value, found.kappa.n) == (0.625, 0.375, 2)


def test_the_interval_of_leniency_covers_the_truth_and_widens_for_shared_pictures():
    random, covered = np.random.default_rng(1), 0
    for _ in range(100):
        other = random.random(60) < 0.5
        own = (other | (random.random(60) < 0.4)).astype(int)
        found = partners.compare(own, np.eye(2, dtype=int)[other.astype(int)], np.arange(60), "binary").leniency
        covered += found.low <= 0.2 <= found.high
    assert covered >= 90
    own, others = np.repeat([1, 0] * 5, 10), np.tile([1, 0], (100, 1))
    apart, shared = (
        partners.compare(own, others, p, "binary").leniency for p in (np.arange(100), np.arange(100) // 10)
    )
    assert shared.high - shared.low > 2 * (apart.high - apart.low)


def test_the_page_names_a_lenient_annotator_and_marks_small_samples(team, api, signed_in):
    dataset = factories.dataset(version=factories.rubric(QUALITY))
    studied, sealed = factories.add_items(dataset, 40), factories.add_items(dataset, 5, kind="sealed")
    factories.add_labels(dataset, "ana", {item: n % 4 + 1 for n, item in enumerate(studied + sealed)}, "quality")
    factories.add_labels(dataset, "ben", {item: n % 4 + 2 for n, item in enumerate(studied[:35])}, "quality")
    factories.add_labels(dataset, "cy", dict.fromkeys(studied[35:] + sealed, 5), "quality")

    (criterion,) = api(team.eve).get("datasets/photos/quality").json()["criteria"]
    ana, ben, cy = criterion["annotators"]
    assert (criterion["items"], ana["items"], cy["items"]) == (40, 40, 5)
    assert (ben["leniency"]["value"], ben["agreement"]["value"], ben["small_sample"]) == (1, 0, False)
    assert (cy["leniency"]["value"], cy["small_sample"]) == (pytest.approx((1 + 4 + 3 + 2 + 1) / 5), True)
    text = signed_in(team.lee).get("/datasets/photos/quality").text
    assert (text.count(">Lenient<"), text.count(">Strict<"), text.count("Small sample")) == (1, 1, 1)

    set_aside.set_aside(team.lee, dataset, team.ben)
    Label.objects.filter(person__username="cy").update(blind=False)
    found = api(team.eve).get("datasets/photos/quality").json()
    assert [row["set_aside"] for row in found["annotators"]] == [False, True, False]
    assert [row["kappa"] for row in found["criteria"][0]["annotators"]] == [{"value": None, "reason": partners.ALONE}]


def test_time_to_finish_follows_the_pace_and_discounts_a_break(team, api, signed_in):
    dataset = factories.dataset(10)
    assert "No labels yet" in signed_in(team.lee).get("/datasets/photos/quality").text
    for seconds in (10, 10, 10, 10, 5_000):
        labels.submit(team.ana, queue.take(dataset, team.ana)[0], {"correct": "yes"}, seconds=seconds)
    Assignment.objects.update(finished_at=timezone.now() - timedelta(days=2))
    found = api(team.lee).get("datasets/photos/quality").json()
    assert found["annotators"][0]["median_seconds"] == 10
    assert found["time_to_finish"] == pytest.approx({"working_seconds": 15 * 140 / 5, "days": 6}, rel=0.01)
    text = signed_in(team.lee).get("/datasets/photos/quality").text
    assert "7.0 min" in text and "6 days" in text


@pytest.fixture
def piloted(team):
    """Ana and Ben have labelled all three items, and differ only on `correct`, for two of them."""
    dataset = factories.dataset(3, version=factories.rubric(CORRECT, QUALITY), pictures=True)
    for person, values in ((team.ana, ["yes"] * 3), (team.ben, ["yes", "no", "no"])):
        for value in values:
            note = "Is <b>blue</b> teal?" if value == "no" else ""
            labels.submit(person, queue.take(dataset, person)[0], {"correct": value, "quality": 3}, note=note)
    return dataset


def test_the_pilot_review_shows_disagreements_with_notes_and_leads_to_the_editor(piloted, team, signed_in):
    lee = signed_in(team.lee)
    text = lee.get("/datasets/photos/pilot").text
    assert "2 of 3</strong>" in text and "no and yes (2)" in text and "People agreed on all 3" in text
    assert text.count("Is &lt;b&gt;blue") == 2 == Exposure.objects.count()
    url = f"/rubrics/{piloted.rubric_version_id}/edit?dataset=photos&criterion=correct&redefine=1"
    assert url.replace("&", "&amp;") in text
    assert lee.get(url).text.count('value="redefine" checked') == 1


def test_after_a_redefinition_it_shows_what_to_label_again_and_keeps_the_reader_blind(piloted, team, api):
    dataset_settings.pin(team.lee, piloted, factories.rubric(CORRECT, QUALITY | {"definition": 2}))
    factories.add_items(piloted, 2)
    lee = api(team.lee)
    found = lee.get("datasets/photos/pilot").json()
    assert found["to_label_again"] == {"quality": 3}
    assert (found["criteria"][0]["withheld"], found["criteria"][0]["items"]) == (2, [])
    assert not Exposure.objects.exists()
    assert [row["id"] for row in lee.get("datasets/photos/items?state=to_label_again").json()["items"]] == [
        "i0",
        "i1",
        "i2",
    ]
    for name in ("ana", "ben"):
        factories.add_labels(piloted, name, {piloted.items.get(key="i0"): 4}, "quality")
    assert lee.get("datasets/photos/quality").json()["to_label_again"] == {"quality": 2}


def test_make_up_counts_development_only_and_marks_thin_groups(team, api, signed_in):
    dataset = factories.dataset()
    for count, origin in ((30, "traffic"), (6, "Edge case"), (3, "edge_cases"), (1, None)):
        factories.add_items(dataset, count, metadata={"origin": origin, "language": "en" if count > 6 else "zh"})
    items.add(dataset, [items.build(output="x", metadata={"origin": "adversarial", "secret": 1})], "sealed")
    found = api(team.eve).get("datasets/photos/make-up?field=metadata.language").json()
    assert found["fields"] == ["difficulty", "metadata.language", "metadata.origin"]
    assert [(g["name"], g["items"], g["thin"]) for g in found["groups"]] == [("en", 30, False), ("zh", 10, True)]
    assert [(o["name"], o["share"], o["usual_share"]) for o in found["origins"]] == [
        ("traffic", 0.75, 0.6),
        ("edge cases", 0.225, 0.3),
        ("adversarial", 0, 0.1),
        ("other", 0.025, None),
    ]
    text = signed_in(team.eve).get("/datasets/photos/make-up").text
    assert "not labelled yet" in text and "group=Edge%20case" in text and "secret" not in text


def test_difficulty_comes_from_hard_marks_and_disagreement(piloted, team, api):
    Assignment.objects.filter(item=Label.objects.filter(level=0).first().item).update(hard_reason="blurred")
    factories.add_items(piloted, 1)
    groups = api(team.eve).get("datasets/photos/make-up").json()["groups"]
    assert [g["name"] for g in groups] == ["marked hard", "not labelled yet", "people disagreed", "straightforward"]


def test_a_reader_who_asks_to_see_withheld_disagreements_gives_those_items_up(piloted, team, signed_in):
    dataset_settings.pin(team.lee, piloted, factories.rubric(CORRECT, QUALITY | {"definition": 2}))
    lee = signed_in(team.lee)
    assert "2 of them are hidden" in lee.get("/datasets/photos/pilot").text
    text = lee.post("/datasets/photos/pilot", follow=True).text
    assert text.count("Is &lt;b&gt;blue") == 2 and "are hidden" not in text
    assert [bool(factories.label_next(piloted, team.lee, quality=3)) for _ in range(2)] == [True, False]


def test_it_singles_out_the_one_cebab_rater_who_agrees_with_nobody(team, shared, cli, api, signed_in):
    folder = shared / "data" / "cebab-stars"
    rubric = cli("rubric", "add", folder / "rubric.yaml", "--json").data["rubric"]
    cli("import", "items", folder / "items.jsonl", "--dataset", "reviews", "--rubric", rubric, "--sealed-share", 0)
    cli("import", "labels", folder / "labels.csv", "--dataset", "reviews")
    (criterion,) = api(team.lee).get("datasets/reviews/quality").json()["criteria"]
    assert [row["person"] for row in criterion["annotators"] if row["out_of_step"]] == ["w40"]

    stars = defaultdict(dict)
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        stars[row["item_id"]][row["annotator"]] = int(row["value"])
    for row in criterion["annotators"]:
        name = row["person"]
        met = [
            (by[name], by[other], 1 / (len(by) - 1))
            for by in stars.values()
            if name in by
            for other in by.keys() - {name}
        ]
        own, other, weight = zip(*met, strict=True)
        expected = cohen_kappa_score(own, other, labels=range(1, 6), weights="quadratic", sample_weight=weight)
        assert row["kappa"]["value"] == pytest.approx(expected)
    assert "<strong>w40</strong> agrees" in signed_in(team.lee).get("/datasets/reviews/quality").text
