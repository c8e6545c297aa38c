"""A mend that changes a request reaches new versions, and is only offered to stored ones."""

import copy
from itertools import product

import pytest

from annotations.core.errors import BadInput
from annotations.core.specs import load_yaml
from annotations.models import SYSTEM
from calibration.lab import new_versions
from calibration.lab.queries import Grid
from calibration.lab.ranking import comparison
from calibration.lab.variants import grid
from judging import harness
from judging.models import JudgeVersion
from judging.providers.openai import chat, responses
from judging.versions import fingerprints, judges, revisions
from tests import forms
from tests.fake_provider import Says
from tests.judging import making

pytestmark = pytest.mark.django_db
OFFER = "Revise with these mends"


@pytest.fixture
def old(item):
    return making.as_first_stored("openai", tools=["zoom"])


def add(text):
    return judges.add_version(SYSTEM, judges.read_spec(load_yaml(text)))


@pytest.mark.parametrize(("name", "tools"), list(product(["anthropic", "openai"], [[], ["zoom"]])))
def test_an_unchanged_file_or_an_untouched_form_adds_no_version(item, team, signed_in, name, tools):
    stored = making.as_first_stored(name, tools=tools)
    assert add(judges.as_yaml(stored)) == (stored, False)
    page = forms.submit(signed_in(team.eve), f"/new-judge?from={stored.pk}", "Save version")
    assert "Nothing changed" in forms.text(page) and JudgeVersion.objects.count() == 1


def test_a_changed_file_gets_the_newest_revision_unless_it_names_one(old):
    text = judges.as_yaml(old)
    assert revisions.of(add(text + "max_rounds: 3")[0]) == 2
    kept, _ = add(text + "max_rounds: 4\nrevision: 1")
    assert revisions.of(kept) == 1 and "revision: 1" in judges.as_yaml(kept)
    with pytest.raises(BadInput, match="revision"):
        add(text + "revision: 99")


def test_naming_the_revision_adds_one_version_and_the_first_file_then_adds_none(old):
    text = judges.as_yaml(old)
    assert add(text + "revision: 1") == (old, False)
    revised, added = add(text + "revision: 2")
    assert added and revisions.missed(old) and not revisions.missed(revised)
    assert [add(one) for one in (text + "revision: 2", text, judges.as_yaml(revised))] == [(revised, False)] * 3


@pytest.mark.parametrize(
    ("name", "model", "api", "tools"),
    [
        ("anthropic", "claude-test", None, ["zoom"]),
        *product(["openai"], ["qwen", "gpt-5"], [None, "chat", "responses"], [[], ["zoom"], ["read_text"]]),
    ],
)
def test_a_revision_is_offered_and_added_just_where_a_request_would_differ(provider, item, name, model, api, tools):
    settings = {"model": model, "tools": tools} | ({"api": api} if api else {})
    first, second = (making.version(name, revision=number, **settings) for number in (1, 2))

    def sent(number):
        forced, before = copy.copy(first), provider.count
        forced.settings = first.settings | {"revision": number}
        provider.script(Says(tools=[("zoom", {"left": 0, "top": 0, "right": 1, "bottom": 0.1})]))
        harness.judge(forced, item)
        return [request.body for request in provider.requests[before:]]

    assert (sent(1) != sent(2)) == (first != second) == bool(revisions.missed(first))


def test_the_page_says_what_is_mended_and_the_revision_is_saved_once(old, team, signed_in):
    eve = signed_in(team.eve)
    page = eve.get(f"/judges/{old.pk}")
    assert OFFER in forms.text(page) and "never call a tool" in forms.text(page)
    assert "Responses" not in forms.text(page)
    link = f"/new-judge?from={old.pk}&mend=1"
    assert link.replace("&", "&amp;") in page.text
    saved, again = (forms.text(forms.submit(eve, link, "Save version")) for _ in range(2))
    assert "Saved sonnet@2" in saved and OFFER not in saved
    assert "Nothing changed" in again


def test_a_change_in_the_form_takes_the_mends_and_says_so(old, team, signed_in):
    eve, editor = signed_in(team.eve), f"/new-judge?from={old.pk}"
    assert "never call a tool" in forms.text(eve.get(editor))
    forms.submit(eve, editor, "Save version", max_rounds="3")
    assert revisions.of(judges.get_version("sonnet@2")) == 2


def test_the_lab_keeps_the_revision_so_that_one_change_is_measured(old, item):
    derived, _ = judges.add_version(SYSTEM, new_versions.changed(old, model="gpt-other"))
    assert revisions.of(derived) == 1
    changes = comparison.Comparison(SYSTEM, item.dataset, old, derived, []).setting_changes
    assert changes == {"model": ("gpt-test", "gpt-other")}


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_a_grid_knows_a_version_that_an_earlier_release_stored(item, name):
    stored = making.as_first_stored(name, tools=["zoom"])
    assert [cell.version for cell in grid.plan(SYSTEM, item.dataset, Grid(judges=[str(stored)])).cells] == [stored]


@pytest.mark.parametrize(
    ("model", "owner", "name", "value", "subjects"),
    [
        ("qwen", chat, "_REASONING", ("reasoning", "reasoning_content"), ["tool calls"]),
        ("gpt-6-sol", responses, "_tool", lambda **tool: tool, ["tool calls"]),
        ("gpt-6-sol", responses, "_part", lambda part: "", ["the Responses API", "tool calls"]),
    ],
)
def test_a_change_to_a_later_request_ends_only_later_calibrations(
    old, monkeypatch, model, owner, name, value, subjects
):
    new = making.version("openai", model=model, tools=["zoom"])
    stored = fingerprints.of(new)
    monkeypatch.setattr(owner, name, value)
    monkeypatch.setattr(fingerprints, "digest", fingerprints.digest.__wrapped__)
    assert fingerprints.subjects(fingerprints.changes(new, stored)) == subjects
    assert not fingerprints.changes(old, None)
