"""A kind of judge that is added as one module, with no other change."""

import math
import shutil
import sys
from pathlib import Path

import pytest

from annotations.core.errors import BadInput, Refused
from annotations.core.locking import writing
from annotations.datasets import items
from annotations.models import SYSTEM, Split
from calibrant.exports import strands
from calibration.gate import attempts, promotions
from calibration.lab import costs, new_versions
from calibration.models.scoring import ProductionSettings, ScoredItem
from calibration.scoring import admission, files, scorer
from judging import harness, providers
from judging.capacity.places import Ticket
from judging.models import JudgeVersion
from judging.outcomes import Answer
from tests import factories, forms
from tests.calibration.gate.helpers import make_live
from tests.judging import making
from tests.judging.runs.helpers import finish, judged

SHORT, LONG = "A cat.", "Answer: a cat on a mat."


@pytest.fixture
def module(tmp_path, monkeypatch):
    """The module's file, in a folder that is on the providers package's path."""
    copied = Path(shutil.copy(Path(__file__).with_name("brevity.py"), tmp_path))
    monkeypatch.setattr(providers, "__path__", [*providers.__path__, str(tmp_path)])
    providers.registry.cache_clear()
    yield copied
    providers.registry.cache_clear()
    sys.modules.pop("judging.providers.brevity", None)
    vars(providers).pop("brevity", None)


@pytest.fixture
def dataset(db):
    made = factories.dataset()
    factories.add_items(made, 1, output=LONG)
    return made


def test_it_is_saved_in_the_editor_and_runs_and_passes_the_gate_and_scores(module, dataset, team, signed_in, api):
    eve = signed_in(team.eve)
    editor = eve.get("/new-judge?dataset=photos")
    kinds = forms.parse(editor).find(".//select[@name='provider']")
    assert {option.get("value"): option.text for option in kinds}["brevity"] == "Brevity"
    editor = forms.submit(eve, editor, "Save version", provider="brevity", action="refresh")
    page = forms.parse(editor)
    assert [forms.text_of(one) for one in page.findall(".//form[@id='editor']//summary")] == ["Counting"]
    offered = page.find(".//input[@name='first']").get("list")
    assert [option.get("value") for option in page.find(f".//datalist[@id='{offered}']")] == ["Answer:"]
    saved = forms.submit(eve, editor, "Save version", key="short", longest="3", first="Answer:")
    assert "Saved short@1" in forms.text(saved)
    version = JudgeVersion.objects.named("short")
    assert version.settings == {"longest": 3, "first": "Answer:"}

    judged(dataset, version)
    verdict = version.verdicts.get()
    [told] = api(team.eve).get(f"verdicts/{verdict.pk}").json()["verdicts"]
    assert (told["value"], told["raw_score"]) == ("no", 5)
    assert "Raw score 5" in forms.text(eve.get(f"/verdicts/{verdict.pk}"))

    gold = {}
    for output, value in {SHORT: "yes", LONG: "no"}.items():
        built = [items.build(key=f"{value}{n}", instruction=f"{value} {n}", output=output) for n in range(50)]
        items.add(dataset, built, Split.Kind.SEALED)
        gold |= dict.fromkeys(dataset.items.filter(key__startswith=value), value)
    for person in ("one", "two"):
        factories.add_labels(dataset, person, gold)
    attempt = attempts.request(team.eve, dataset, version).attempt
    finish(attempt.run)
    assert attempts.outcome(attempts.conclude(attempt)).result == "passed"
    promotions.approve(team.lee, dataset, version, "It passed.")
    assert "Counts words" in forms.text(eve.get("/datasets/photos/gate"))

    ProductionSettings.objects.create(dataset=dataset, audit_share=0)
    [scored] = api(team.sam).post("datasets/photos/score", {"output": "Answer:"}).json()["verdicts"]
    assert (scored["value"], scored["calibrated"], scored["raw_score"]) == ("yes", True, 0)
    assert "Raw score 0" in forms.text(eve.get(f"/scored/{ScoredItem.objects.get().pk}"))


def test_it_is_offered_only_what_it_says_that_it_can_do(module, dataset):
    version = making.version("brevity", "short")
    assert version.model
    assert not harness.can_batch(version)
    assert costs.of(dataset, version) == costs.Cost(0.0)
    assert new_versions.with_models(SYSTEM, dataset) == []
    with pytest.raises(BadInput, match="asks no model"):
        new_versions.get_with_model(SYSTEM, "short", dataset)
    assert (
        "short@1 has no prompt of its own, so only its rubric is exported." in strands.export(SYSTEM, version).cautions
    )


def test_a_routed_judge_keeps_the_raw_score_of_its_member(module, dataset):
    making.version("brevity", "short", longest=3), making.version("brevity", "lenient", first="Answer:")
    routed = making.version("routed", "both", first="short", then="lenient", escalate_on={"correct": ["no"]})
    judged(dataset, routed)
    verdict = routed.verdicts.get()
    assert (str(verdict.member), verdict.raw_score) == ("lenient@1", 5)


def test_a_new_verdict_replaces_the_raw_score(module, dataset):
    version, item = making.version("brevity", "short"), dataset.items.get()
    for item.output in (LONG, SHORT):
        harness.save(harness.judge(version, item), version, item)
    assert version.verdicts.get().raw_score == 2


def test_its_versions_are_listed_and_refuse_to_run_once_the_module_is_gone(module, dataset, team, signed_in):
    version = making.version("brevity", "short")
    module.unlink()
    providers.registry.cache_clear()
    assert "short" in forms.text(signed_in(team.eve).get("/judges"))
    with pytest.raises(Refused, match="short@1 needs the provider brevity"):
        judged(dataset, version)


@pytest.mark.parametrize("raw", [math.nan, math.inf, -math.inf])
def test_a_raw_score_that_is_not_finite_is_none(raw):
    assert Answer(None, 1, raw_score=raw).raw_score is None


def test_a_score_that_is_reused_for_a_file_keeps_its_raw_score(module, dataset, team):
    live = make_live(dataset, making.version("brevity", "short"), team.lee)
    earlier = files.start(SYSTEM, live, [making.item(output=LONG)]).items(manager="everything").get()
    with Ticket() as ticket, writing(admission.lock_name(dataset)):
        scorer.store(scorer.judge(live, earlier, 60, ticket))
    again = files.start(SYSTEM, live, [making.item(output=LONG)]).items(manager="everything").get()
    assert again.verdicts.get().raw_score == earlier.verdicts.get().raw_score == 6
