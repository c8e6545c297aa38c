"""An exported ZIP imports again as it was, and says what it leaves out. All of the data is simulated."""

import io
import json
import zipfile
from collections import Counter

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.datasets import dataset_settings, items
from annotations.files import sources
from annotations.files.base.options import Options
from annotations.images import image_store
from annotations.labelling import adjudication
from annotations.models import SYSTEM, Dataset, Gold, Item, Label
from annotations.models.corrections import CorrectedOutput
from calibrant.exports import downloads
from calibrant.importing import engine
from judging.models import RECORDED, Judge, Verdict
from tests import factories, forms

TEXT = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\x00") | st.sampled_from("\n\"'=, "), max_size=6
)
ITEM = st.fixed_dictionaries(
    dict.fromkeys(("instruction", "output", "context", "reference", "source_text", "environment_state"), TEXT)
    | {
        "images": st.lists(st.integers(0, 2), max_size=2),
        "metadata": st.dictionaries(TEXT, TEXT | st.integers(-9, 9) | st.just([1.5, None]), max_size=2),
    }
)
ITEMS = st.dictionaries(TEXT.filter(str.strip), ITEM, min_size=1, max_size=3)
PLACE = st.tuples(st.integers(0, 2), st.sampled_from(["correct", "quality"]))
ANSWERS = st.dictionaries(PLACE, st.tuples(st.none() | st.integers(0, 1), TEXT), min_size=1, max_size=4)
PEOPLE = st.dictionaries(st.sampled_from(["ana", "ben", "émile"]), ANSWERS)
# A recorded judge under the name that its file gave, or with None a judge that Calibrant ran, and names that collide.
JUDGES = st.lists(st.tuples(st.sampled_from(["gpt", "gpt", "gpt@1", "gpt@2", "gpt-v1@1", None]), ANSWERS), max_size=4)


def export(dataset):
    return b"".join(downloads.start(SYSTEM, dataset, downloads.Export(table="all")).content)


def bring(data, name):
    with sources.uploaded("all.zip", lambda: io.BytesIO(data)) as source:
        return engine.run(SYSTEM, name, source, Options(kind="all"))


def held(dataset):
    """Each judge version is its verdicts, since a copy may call it by another name."""
    place = ("item__key", "definition__key", "level")
    fields = ("key", "images", "instruction", "output", "context", "reference", "source_text", "environment_state")
    by_version = {}
    for version, *row in Verdict.objects.filter(item__dataset=dataset).values_list(
        "version", *place, "explanation", "failure", "trial"
    ):
        by_version.setdefault(version, set()).add(tuple(row))
    return (
        list(dataset.items.order_by("pk").values_list(*fields, "metadata", "content_hash", "picture", "split__kind")),
        set(Label.objects.filter(item__dataset=dataset).values_list(*place, "person__username", "note", "status")),
        set(Gold.objects.filter(item__dataset=dataset).values_list(*place, "state")),
        Counter(map(frozenset, by_version.values())),
    )


def simulate(lead, overlap, rows, people, judges, ruled):
    def rubric(wording):
        return factories.rubric(factories.CORRECT | {"question": f"Right? {wording}"}, factories.QUALITY)

    def placed(answers):
        for (at, key), (level, text) in answers.items():
            if at < len(made):
                yield made[at], dataset.rubric_version.criterion(key).definition, level, text

    dataset = factories.dataset(version=rubric(0), overlap=overlap)
    built = [
        items.build(key=key, **row | {"images": [image_store.store(factories.png(n)) for n in row["images"]]})
        for key, row in rows.items()
    ]
    made = items.add(dataset, built)
    labels = [
        {"item_id": item.key, "annotator": name, "criterion": meaning.key, "value": meaning.value(level), "note": text}
        | {"cannot_judge": level is None}
        for name, answers in people.items()
        for item, meaning, level, text in placed(answers)
    ]
    if labels:
        with sources.uploaded("a.json", lambda: io.BytesIO(json.dumps(labels).encode())) as source:
            engine.run(SYSTEM, dataset.name, source, Options(kind="labels"))
    disputes = Gold.objects.filter(item__dataset=dataset, state=Gold.State.DISPUTED)
    for gold in disputes[:ruled]:
        adjudication.rule(lead, gold.item, gold.definition, value=gold.definition.value(0), reason="Plain to see")
    for wording, (name, answers) in enumerate(judges, 1):
        dataset_settings.pin(SYSTEM, dataset, rubric(wording))
        key = (name or "gpt").replace("@", "-v")
        judge, _ = Judge.objects.get_or_create(key=key, dataset=dataset if name else None)
        version = judge.versions.create(
            number=judge.versions.count() + 1,
            rubric_version=dataset.rubric_version,
            provider=RECORDED if name else "anthropic",
            settings={"imported_as": name} if name and name != key else {},
        )
        for item, definition, level, text in placed(answers):
            failure = "timeout" * (level is None)
            version.verdicts.create(item=item, definition=definition, level=level, explanation=text, failure=failure)
    return dataset


@pytest.mark.exhaustive
@settings(max_examples=25)
@given(overlap=st.integers(1, 3), rows=ITEMS, people=PEOPLE, judges=JUDGES, ruled=st.integers(0, 2))
def test_any_export_makes_an_equal_copy_and_adds_nothing_to_either(team, overlap, rows, people, judges, ruled):
    with transaction.atomic():
        dataset = simulate(team.lee, overlap, rows, people, judges, ruled)
        before, data = held(dataset), export(dataset)
        bring(data, "copy")
        copy = Dataset.objects.get(name="copy")
        assert held(copy) == before
        again = [bring(data, dataset.name), bring(data, "copy"), bring(export(copy), "copy")]
        assert [(summary.added, summary.supplemented) for summary in again] == [(0, 0)] * 3
        assert held(dataset) == held(copy) == before
        transaction.set_rollback(True)


def test_an_exported_correction_does_not_come_back_as_a_fixed_reference(db):
    dataset = factories.dataset()
    (item,) = factories.add_items(dataset, 1, output='{"total": 1}')
    CorrectedOutput.objects.create(item=item, state="agreed", changes={"/total": "2"})
    assert bring(export(dataset), "photos").supplemented == 0
    assert Item.objects.get().reference == ""


def test_the_card_and_the_zip_say_how_many_items_stay_behind(team, signed_in):
    dataset = factories.dataset(9)
    assert "Everything, with images" in forms.text(signed_in(team.eve).get("/datasets/photos/files"))
    factories.add_items(dataset, 11, kind="sealed")
    page = forms.text(signed_in(team.eve).get("/datasets/photos/files"))
    assert "Everything" not in page
    about = " ".join(zipfile.ZipFile(io.BytesIO(export(dataset))).read("about.yaml").decode().split())
    for text in (page, about):
        assert "9 of 20 items. It leaves out 11 sealed items, with their labels and verdicts. Only a backup" in text
