"""An import that other work rests on stays, whole."""

import pytest

from annotations.labelling import queue
from annotations.models import SYSTEM, Adjudication, Import, Item
from annotations.people import accounts, linking
from calibration.gate import attempts
from calibration.models.lab import FailureMode
from judging.models import JudgeVersion
from judging.runs import run_actions
from tests import factories
from tests.calibrant.importing.taking_back.stored import everything, sheet
from tests.calibration.gate import helpers
from tests.judging import making

LABELS = "item_id,annotator,correct\ni0,kim,yes\ni0,lou,no"


@pytest.fixture
def refused(unimport):
    def refused(summary):
        before, said = everything(), unimport(summary, code=1)
        assert everything() == before
        return said

    return refused


def test_desk_labels_hold_its_items_and_supplements_but_not_other_peoples_labels(team, bring, unimport, refused):
    dataset = factories.dataset()
    items = bring("items", "a.csv", "id,output\ni0,Text")
    reference = bring("items", "b.csv", "id,output,reference\ni0,Text,Right")
    labels = bring("labels", "c.csv", "item_id,annotator,correct\ni0,kim,yes")
    factories.label_next(dataset, team.ana)
    assert "1 label at the desk" in refused(items)
    assert "1 label at the desk" in refused(reference)
    unimport(labels)
    assert queue.take(dataset, team.ben)


def test_a_label_that_displaced_its_persons_own_stays(team, bring, refused):
    dataset = factories.dataset(1)
    factories.label_next(dataset, team.ana)
    made = bring("labels", "a.csv", LABELS)
    linking.link(team.lee, accounts.named("kim"), team.ana)
    assert "1 label at the desk" in refused(made)


def test_a_ruling_holds_the_labels_that_it_settled(team, bring, refused):
    definition = factories.dataset(1).rubric_version.criteria[0].definition
    made = bring("labels", "a.csv", LABELS)
    Adjudication.objects.create(item=Item.objects.get(), definition=definition, person=team.lee, kind="value", level=1)
    assert "1 ruling" in refused(made)


def test_later_imports_are_named_and_go_first(bring, unimport, refused):
    factories.dataset()
    items = bring("items", "a.csv", sheet(2, annotator=""))
    later = [bring("verdicts", "c.csv", "item_id,judge,correct\ni1,gpt,no"), bring("labels", "b.csv", LABELS)]
    assert f"Take those back first: {later[1]['import']}, {later[0]['import']}." in refused(items)
    assert [unimport(one)["taken_back"] for one in (*later, items)] == [True] * 3


def test_a_judges_examples_hold_their_items_and_gold(bring, refused):
    factories.dataset()
    items = bring("items", "a.csv", sheet(1, annotator=""))
    labels = bring("labels", "b.csv", LABELS.replace(",no", ",yes"))
    making.version(examples=[{"dataset": "photos", "item": "i0", "explanation": "It is right."}])
    assert all("examples from it, or were tuned on it: sonnet@1" in refused(one) for one in (items, labels))


def test_a_fitted_version_holds_the_labels_and_verdicts_that_it_was_fitted_to(bring, unimport, refused):
    dataset = factories.dataset(2)
    made = [bring("labels", "a.csv", LABELS), bring("verdicts", "b.csv", "item_id,judge,correct\ni0,gpt,no")]
    JudgeVersion.objects.filter(pk=making.version().pk).update(fitted_on=dataset, settings={"recorded": ["gpt@1"]})
    assert all("Judges were fitted to it: sonnet@1." in refused(one) for one in made)
    assert unimport(bring("labels", "c.csv", LABELS.replace("i0", "i1")))["labels"] == 2


def test_a_search_holds_the_labels_that_it_is_measured_on(bring, unimport, refused):
    dataset, version, made = factories.dataset(1), making.version(), bring("labels", "a.csv", LABELS)
    search = dataset.searches.create(version=version, drafter=version, cap=0, item_cost=0.01, headroom=0.3)
    search.members.create(item=Item.objects.get(), part="held_out", gold={})
    assert "search for better guidance" in refused(made)
    dataset.searches.update(state="cancelled")
    assert unimport(made)["labels"] == 2


def test_an_unfinished_run_and_any_other_work_hold_it(provider, bring, refused):
    dataset = factories.dataset()
    made = bring("items", "a.csv", sheet(1, annotator=""))
    run = run_actions.start(SYSTEM, dataset, making.version())
    FailureMode.objects.create(item=Item.objects.get(), name="small print")
    said = refused(made)
    assert f"cancel them: {run.pk}." in said and "failure modes" in said


def test_the_gate_holds_what_it_froze_and_counted_but_not_what_came_later(team, bring, unimport, refused):
    dataset = factories.dataset(sealed_share=1.0)

    def answers(role, *names):
        rows = (f"i{n},{name},{['no', 'yes'][n % 2]}" for n in range(100) for name in names)
        return "\n".join([f"item_id,{role},correct", *rows])

    made = [
        bring("items", "a.csv", sheet(100, annotator="")),
        bring("labels", "b.csv", answers("annotator", "kim", "lou")),
        bring("verdicts", "c.csv", answers("judge", "gpt")),
    ]
    helpers.passed(dataset, JudgeVersion.objects.get())
    assert ["frozen" in refused(one) for one in made] == [True, True, False]
    assert unimport(bring("items", "d.csv", sheet(5, 100, annotator="")))["items"] == 5
    assert unimport(bring("verdicts", "e.csv", answers("judge", "other")))["judges"] == 1
    attempts.retire(team.lee, dataset, "To study it.")
    assert all("evidence of a gate attempt" in refused(one) for one in made)


def test_an_import_whose_rows_were_not_traced_is_refused(bring, refused):
    made = bring("items", "a.csv", sheet(1, annotator=""))
    Import.objects.update(traced=False)
    assert "An earlier release made it" in refused(made)


def test_it_is_the_importers_or_a_leads_act_and_in_its_own_dataset(team, bring, unimport):
    made = bring("items", "a.csv", sheet(1, annotator=""))
    factories.dataset(name="other")
    assert "has no import" in unimport(made, dataset="other", code=2)
    assert "has no import" in unimport({"import": 10**30}, code=2)
    assert "or a lead" in unimport(made, "--as", "eve", code=1)
    assert unimport(made, "--as", "lee")["items"] == 1
