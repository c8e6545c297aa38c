"""The overview's state and its one next step, for each kind of person."""

from annotations.datasets import dataset_settings
from annotations.models import SYSTEM, Split
from annotations.people import accounts
from calibration.gate import promotions
from calibration.models.monitoring import Alarm
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making

OVERVIEW = "/datasets/photos/overview"


def step(client):
    """The text and address of the page's only button."""
    buttons = [one for one in forms.parse(client.get(OVERVIEW)).find(".//main").iter("a") if one.get("class")]
    assert len(buttons) <= 1
    return next(((forms.text_of(one), one.get("href").removeprefix("/datasets/photos/")) for one in buttons), None)


def test_each_person_is_given_their_own_step_while_labels_are_due(team, signed_in):
    photos = factories.dataset()
    accounts.change(SYSTEM, team.ben, may_adjudicate=True)
    ana, ben, eve = map(signed_in, (team.ana, team.ben, team.eve))
    assert [step(one) for one in (ana, eve)] == [None, ("Import items", "files")]
    first, _ = factories.add_items(photos, 2)
    assert {step(one) for one in (ana, ben, eve)} == {("Start labelling", "label")}
    factories.add_labels(photos, "one", {first: "yes"})
    factories.add_labels(photos, "two", {first: "no"})
    assert step(ana) == ("Start labelling", "label")
    assert step(ben) == step(eve) == ("Settle 1 dispute", "adjudicate")


def test_an_annotator_is_told_nothing_of_splits_or_judges(team, signed_in):
    photos = factories.dataset(1)
    helpers.passed(photos, making.version())
    text = forms.text(signed_in(team.ana).get(OVERVIEW)).lower()
    assert "100 of 101 items are labelled." in text
    assert [word for word in ("sealed", "development", "gate", "judge", "sonnet") if word in text] == []


def test_a_lead_with_too_few_people_is_sent_to_find_more(db, signed_in):
    photos, lee = factories.dataset(2), signed_in(factories.user("lee", "lead"))
    assert step(lee) == ("Invite people", "/people")
    factories.user("ana")
    assert step(lee) == ("Start labelling", "label")
    dataset_settings.set_members(SYSTEM, photos, restricted=True, members=[])
    assert step(lee) == ("Choose members", "settings")


def test_one_who_has_labelled_their_share_works_on_the_judge_meanwhile(team, signed_in):
    photos, eve = factories.dataset(1), signed_in(team.eve)
    factories.label_next(photos, team.eve)
    assert step(eve) == ("Make a judge", "/new-judge?dataset=photos")
    making.version()
    assert step(eve) == ("Run a judge", "runs")
    factories.add_verdicts(photos, "old", {photos.items.get(): "yes"})
    assert step(eve) == ("See their progress", "quality")
    factories.label_next(photos, team.ana)
    assert step(eve) == ("Import items", "files")


def test_labels_that_the_gate_does_not_need_hold_up_no_judge(team, signed_in):
    photos, gold = helpers.ready()
    factories.add_items(photos, 5, kind=Split.Kind.DEVELOPMENT)
    factories.add_verdicts(photos, "old", gold)
    assert step(signed_in(team.eve)) == ("See the results", "lab")


def test_a_pass_goes_to_the_lead_and_a_live_judge_to_production(team, signed_in):
    photos, version = factories.dataset(1), making.version()
    eve, lee = signed_in(team.eve), signed_in(team.lee)
    attempt = helpers.passed(photos, version)
    assert step(eve) == step(lee) == ("Read the evidence", f"/attempts/{attempt.pk}")
    assert "Ask a lead to decide" in forms.text(eve.get(OVERVIEW))
    assert "Decide on sonnet@1" in forms.text(lee.get(OVERVIEW))
    assert ["awaits your decision" in forms.text(one.get("/")) for one in (eve, lee)] == [False, True]
    promotions.approve(team.lee, photos, version, "It passed.")
    assert "awaits your decision" not in forms.text(lee.get("/"))
    assert step(eve) == ("Open production", "monitoring")
    assert "sonnet@1 is live. 100 of 101 items are labelled." in forms.text(eve.get(OVERVIEW))
    photos.alarms.create(version=version, kind=Alarm.Kind.DRIFT, details={"sealed_rate": 0.1})
    assert step(lee) == ("Open the alarm", "monitoring?judge=sonnet%401")


def test_only_a_lead_has_a_step_on_an_archived_dataset(team, signed_in):
    dataset_settings.set_archived(SYSTEM, factories.dataset(1), True)
    steps = [step(signed_in(person)) for person in (team.ana, team.eve, team.lee)]
    assert steps == [None, None, ("Open the settings", "settings")]
