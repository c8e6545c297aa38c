"""Each form that edits something, sent from Chromium just as it was drawn."""

from django.apps import apps
from django.urls import reverse

from annotations.datasets import dataset_settings
from annotations.models import SYSTEM
from calibrant.backups import layout
from calibration.scoring.audits import sampling
from judging.checks import dataset_checks
from judging.extraction import CheckSettings
from tests import factories
from tests.judging import making
from tests.whole import crawling, world

NOTES_OF_READING = {"annotations_exposure", "studied_at"}
MAKING_SOMETHING_NEW = {"judge-new", "lab-suggestion", "rubric-new"}
INVALID_FIELDS = "button => [...button.form.querySelectorAll(':invalid')].map(field => field.outerHTML)"
UNFOLD = "addEventListener('DOMContentLoaded', () => document.querySelectorAll('details').forEach(d => d.open = true))"
EDITORS = "check-settings dataset-settings judge-new monitoring person policy rubric-edit"


def stored():
    found = {}
    for model in layout.models_of(apps):
        columns = [field.attname for field in model._meta.concrete_fields if field.name not in NOTES_OF_READING]
        if model._meta.db_table not in NOTES_OF_READING:
            found[model._meta.db_table] = list(model._base_manager.order_by("pk").values_list(*columns))
    return found


def unusual_settings(team, dataset):
    """Something other than the default in each kind of control. Gives the pages that the crawl might pass by."""
    text = 'Two lines,\n  with "quotes" & <b>tags</b>.'
    described = factories.QUALITY | {"question": text, "levels": {"1": text, "2": "", "3": "Good."}, "pass_at": 3}
    rubric = factories.rubric(factories.CORRECT | {"use_reference": False}, described, key="detailed")
    other = factories.dataset(3, name="other", version=rubric, description=text, overlap=3, sealed_share=0.333)
    factories.add_items(other, 1, output='{"total": 1}', reference='{"total": 1}')
    dataset_checks.configure(team.lee, other, CheckSettings(tolerance=0.005, fields={"total": {"type": "integer"}}))
    sampling.configure(team.lee, dataset, sampling.ProductionSpec(audit_share=0.0125, daily_spending_cap=None))
    dataset_settings.set_members(SYSTEM, other, restricted=True, members=[team.ana])
    example = {"dataset": dataset.name, "item": "i1", "explanation": text}
    judges = [
        making.version(key="exemplary", examples=[example], system_prompt=text, redact=["email"], tools=["zoom"]),
        making.version("openai", "first", rubric, reference_instructions={"quality": text}, temperature=0),
        making.version("rules", "rules", rubric, tolerance=0, fields={"total": {"type": "integer"}}),
        making.version("routed", "routed", rubric, first="first@1", then="rules@1", escalate_on={"quality": [1]}),
    ]
    revising = [f"{reverse('judge-new')}?from={version.pk}" for version in judges]
    return [*revising, reverse("rubric-edit", args=[rubric.pk])]


def test_an_untouched_form_changes_nothing_on_valid_pages_with_a_silent_console(provider, team, open_page):
    made = world.build(team)
    page, faults, edited = open_page(team.lee), [], set()
    page.add_init_script(UNFOLD)
    page.on("console", lambda said: faults.append((page.url, said.text)))
    for start in [*unusual_settings(team, made.dataset), None]:
        for name in crawling.pages(page, start or "/"):
            url, buttons = page.url, page.get_by_role("button", name="Save")
            makes = (name in MAKING_SOMETHING_NEW and not start) or "redefine=" in url
            for at in range(0 if makes else buttons.count()):
                before = stored()
                assert buttons.nth(at).evaluate(INVALID_FIELDS) == [], url
                with page.expect_navigation():
                    buttons.nth(at).click()
                faults.extend((url, at, table) for table, rows in stored().items() if rows != before[table])
                faults.extend((url, at, text) for text in page.locator(".errorlist").all_inner_texts())
                edited.add(name)
                page.goto(url)
            if start:
                break
    assert not faults, "\n".join(map(str, faults))
    assert edited >= set(EDITORS.split())


def test_redrawing_an_editor_with_a_resized_box_breaks_no_policy(team, open_page):
    page, said = open_page(team.eve), []
    page.on("console", lambda message: said.append(message.text))
    page.goto(reverse("rubric-edit", args=[factories.rubric().pk]))
    page.get_by_label("Question").evaluate("box => box.style.height = '200px'")  # as dragging its corner does
    page.get_by_role("button", name="Add a criterion").click()
    page.get_by_label("Question").nth(1).wait_for()
    page.locator(".htmx-settling").wait_for(state="detached")
    assert said == []
