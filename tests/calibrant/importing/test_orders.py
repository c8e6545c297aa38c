"""A pair's verdicts in both orders: from files, to an export, and out again. All of the data is simulated."""

import csv
import io

import pytest
from django.db import transaction
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from annotations.core.errors import BadInput
from annotations.files import sources
from annotations.files.base.options import Options
from annotations.models import SYSTEM
from calibrant.exports import downloads
from calibrant.importing import engine, taking_back
from calibrant.importing.writing import publish
from judging import harness
from judging.models import Judge, Verdict
from tests import factories
from tests.calibrant.importing.test_kinds import BETTER
from tests.judging import making

pytestmark = pytest.mark.django_db

HEADER = ("item_id", "judge", "value", "explanation", "error", "shown_first")


def pairs(name="photos", count=3):
    dataset = factories.dataset(name=name, version=factories.rubric(BETTER))
    factories.add_items(dataset, count, output="", output_a="One", output_b="Two")
    return dataset


def bring(dataset, data, file="verdicts.csv"):
    if not isinstance(data, bytes):
        text = io.StringIO()
        csv.writer(text).writerows([HEADER, *data])
        data = text.getvalue().encode()
    with sources.uploaded(file, lambda: io.BytesIO(data)) as source:
        return engine.run(SYSTEM, dataset.name, source, Options(kind="verdicts"))


def row(value, first, item="i0"):
    return item, "theirs", value, "", "", first


def exported(dataset, form="csv"):
    return b"".join(downloads.start(SYSTEM, dataset, downloads.Export(table="verdicts", format=form)).content)


def held(dataset):
    fields = ("item__key", "level", "by_order", "order_rows", "explanation", "failure", "raw_score")
    return list(Verdict.objects.filter(item__dataset=dataset).order_by("item__key").values_list(*fields))


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("values", "level", "failure"),
    [("aa", 0, ""), ("bb", 2, ""), ("ab", 1, ""), (["tie", "b"], 1, ""), (["a", ""], None, "no_value")],
)
def test_two_rows_make_one_verdict(values, level, failure, apart, monkeypatch):
    monkeypatch.setattr(publish, "ANSWERS_PER_PART", 1)
    dataset, rows = pairs(), [row(values[0], " A"), row(values[1], "model_b")]
    for some in [rows[:1], rows[1:]] if apart else [rows]:
        bring(dataset, some)
    verdict = Verdict.objects.get()
    assert (verdict.level, verdict.failure, sorted(verdict.by_order)) == (level, failure, ["a", "b"])
    assert (bring(dataset, rows).unchanged, bring(dataset, [row(verdict.definition.value(level), "")]).added) == (2, 0)


@pytest.mark.parametrize("apart", [False, True])
@pytest.mark.parametrize(
    ("second", "told"),
    [
        (row("b", "a"), "another value for better of 'i0' from theirs with a shown first"),
        (row("b", ""), "with and without its order|another value"),
        (row("a", "b", "i1"), "with and without its order"),
        (row("a", "tie"), "shown_first is 'tie'; use a or b"),
    ],
)
def test_rows_that_cannot_be_joined_are_refused(second, told, apart):
    dataset, first = pairs(), [row("a", "a"), row("a", "", "i1")]
    if apart:
        bring(dataset, first)
    before = held(dataset)
    with pytest.raises(BadInput) as refused:
        bring(dataset, [second] if apart else [*first, second])
    assert any(words in refused.value.full_text() for words in told.split("|"))
    assert held(dataset) == before


ANSWER = st.tuples(st.sampled_from(["a", "tie", "b"]), st.sampled_from(["", "=Why"]), st.just(""))
FAILURE = st.tuples(st.just(""), st.just(""), st.sampled_from(["", "refused"]))
SAID = st.lists(st.tuples(st.integers(0, 1), ANSWER | FAILURE), min_size=2, max_size=2)


@settings(max_examples=12, phases=[Phase.generate])
@given(
    st.lists(st.tuples(st.sampled_from(["ab", "ba", "a", "b", [""]]), SAID), min_size=3, max_size=3), st.integers(0, 1)
)
def test_an_export_is_unchanged_and_either_import_can_be_taken_back(verdicts, gone):
    files = [[], []]
    for at, (sides, said) in enumerate(verdicts):
        for side, (file, answer) in zip(sides, said, strict=False):
            files[file].append((f"i{at}", "theirs", *answer, side))
    with transaction.atomic():
        dataset, copy, alone = pairs(), pairs("copy"), pairs("alone")
        ids = [bring(dataset, rows).id if rows else None for rows in files]
        form = ["csv", "jsonl"][gone]
        data = exported(dataset, form)
        assert bring(copy, data, f"verdicts.{form}").added == sum(map(len, files))
        assert held(copy) == held(dataset)
        assert sorted(exported(copy, form).splitlines()) == sorted(data.splitlines())
        assert bring(dataset, data, f"verdicts.{form}").added == 0
        if files[1 - gone]:
            bring(alone, files[1 - gone])
        for which, left in (gone, held(alone)), (1 - gone, []):
            if ids[which]:
                assert taking_back.take_back(SYSTEM, dataset, ids[which]).verdicts == len(files[which])
            assert held(dataset) == left
            assert Judge.objects.filter(dataset=dataset).exists() == bool(left)
        transaction.set_rollback(True)


def test_a_judge_that_was_run_is_exported_in_both_orders(provider):
    dataset, version = pairs(count=1), making.version()
    provider.script(*({"better": {"explanation": why, "value": "a"}} for why in ("First.\n\nTruly.", "Second.")))
    item = dataset.items.get()
    harness.save(harness.judge(version, item), version, item)
    data = exported(dataset)
    rows = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    said = [(one["shown_first"], one["value"], one["explanation"]) for one in rows]
    assert said == [("a", "a", "First.\n\nTruly."), ("b", "b", "Second.")]
    assert bring(dataset, data).unchanged == 2
    copy = pairs("copy", 1)
    bring(copy, data)
    assert held(copy)[0][:3] == held(dataset)[0][:3] == ("i0", 1, {"a": 0, "b": 2})
