import pytest

from annotations.datasets import dataset_settings
from annotations.models import SYSTEM, Split
from annotations.people import accounts
from calibrant.web import navigation
from judging.checks import dataset_checks
from tests import factories, forms
from tests.whole import crawling

# Parts of a page, which draw no navigation.
FRAGMENTS = {"lab-progress", "run-estimate"}


def links(client, page, name):
    """The addresses in one navigation, by their text. The current one has a star."""
    found = forms.parse(client.get(f"/datasets/photos/{page}")).findall(f".//nav[@aria-label='{name}']//a")
    return {forms.text_of(one) + "*" * ("aria-current" in one.attrib): one.get("href") for one in found}


def test_an_engineer_has_seven_tabs_in_the_order_of_the_work(team, signed_in):
    factories.dataset(1)
    tabs = links(signed_in(team.eve), "runs", "Dataset")
    assert list(tabs) == ["Overview", "Data", "Label", "Judges*", "Gate", "Production", "Settings"]


def test_an_annotator_is_led_only_to_the_desks_that_they_may_use(team, signed_in):
    factories.dataset(1)
    accounts.change(SYSTEM, team.ben, may_adjudicate=True)
    ana, ben = signed_in(team.ana), signed_in(team.ben)
    assert list(links(ana, "label", "Dataset")) == list(links(ben, "label", "Dataset")) == ["Overview", "Label*"]
    assert list(links(ana, "label", "Site")) == ["Datasets", "Account"]
    assert links(ana, "label", "In this tab") == {}
    assert list(links(ben, "label", "In this tab")) == ["Desk*", "Disputes"]


def test_an_archived_datasets_tabs_lead_to_no_desk(team, signed_in):
    dataset_settings.set_archived(SYSTEM, factories.dataset(1), True)
    assert list(links(signed_in(team.ana), "overview", "Dataset")) == ["Overview*"]
    assert links(signed_in(team.eve), "overview", "Dataset")["Label"] == "/datasets/photos/quality"


def test_each_page_of_a_dataset_is_declared_once():
    declared = [route for pages in navigation.TABS.values() for page in pages for route in page.routes]
    pages = {name: str(one.pattern) for name, one in crawling.routes().items() if not hasattr(one.callback, "cls")}
    assert len(declared) == len(set(declared))
    assert {*declared, *(route for *_, routes in navigation.SITE for route in routes)} <= set(pages)
    assert {name for name, path in pages.items() if path.startswith("datasets/")} - set(declared) == FRAGMENTS


def test_a_tool_shows_its_question_and_takes_the_judge_in_hand_back_to_it(team, signed_in):
    dataset = factories.dataset(1)
    factories.add_verdicts(dataset, "old", {dataset.items.get(): "yes"})
    found = links(signed_in(team.eve), "examples?judge=old@1&at=3", "In this tab")
    assert list(found) == ["Results", "Mistakes", "Improve", "Examples*", "Systems", "Runs"]
    assert (found["Improve"], found["Runs"]) == ("/datasets/photos/improve?judge=old%401", "/datasets/photos/runs")


@pytest.mark.parametrize(
    ("output", "kind", "listed"),
    [
        ('{"total": 1}', Split.Kind.DEVELOPMENT, True),
        ('Here it is:\n```json\n{"total": 1}\n```', Split.Kind.DEVELOPMENT, True),
        ("[laughs] A cat.", Split.Kind.DEVELOPMENT, False),
        ('{"total": 1}', Split.Kind.SEALED, False),
    ],
)
def test_checks_are_listed_where_development_outputs_have_fields(team, signed_in, output, kind, listed):
    factories.add_items(factories.dataset(60), 1, output=output, kind=kind)
    eve = signed_in(team.eve)
    assert ("Checks" in links(eve, "runs", "In this tab")) == listed
    assert "Checks*" in links(eve, "checks", "In this tab")


def test_only_the_judges_tab_looks_at_outputs(team, django_assert_num_queries, django_assert_max_num_queries):
    dataset = factories.dataset(60)
    with django_assert_num_queries(0):
        navigation.place(team.eve, dataset, "desk", {})
    with django_assert_max_num_queries(3):
        assert not dataset_checks.outputs_have_fields(dataset)
