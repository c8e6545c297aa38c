import pytest

from annotations.core.errors import BadInput
from annotations.core.specs import load_yaml
from judging import harness
from judging.outcomes import ProviderFault
from judging.runs import estimates
from judging.versions import judges
from tests import factories
from tests.fake_provider import Error
from tests.judging import making

pytestmark = pytest.mark.django_db


@pytest.fixture
def routed(provider, two_criteria):
    """Its cheap member speaks one protocol and its strong member the other."""
    making.version("openai", "cheap", model="claude-haiku-5-5")
    making.version("anthropic", "strong")

    def make(settings="first: cheap\nthen: strong\nescalate_on: {correct: [no]}"):
        return making.version("routed", "routed", **load_yaml(settings))

    return make


def told(judgement):
    return [(answer.value, str(answer.member)) for answer in judgement.answers]


def test_an_accepted_answer_costs_one_cheap_call(provider, routed, two_criteria):
    judgement = harness.judge(routed(), two_criteria)
    assert told(judgement) == [("yes", "cheap@1"), (1, "cheap@1")]
    assert judgement.cost == pytest.approx(0.00015)


@pytest.mark.parametrize("cheap", [[lambda request: request.verdict(correct="no")], ["garbage", "garbage"]])
def test_a_chosen_value_or_a_failure_gets_a_second_look(provider, routed, two_criteria, cheap):
    provider.script(*cheap, lambda request: request.verdict(correct="no", quality=2))
    version, endpoints = routed(), []
    judgement = harness.judge(version, two_criteria, before_call=endpoints.append)
    assert told(judgement) == [("no", "strong@1"), (2, "strong@1")]
    assert endpoints == ["openai"] * len(cheap) + ["anthropic"]
    assert judgement.cost == pytest.approx(0.00015 * len(cheap) + 0.003)
    harness.save(judgement, version, two_criteria)
    assert {(one.version, str(one.member)) for one in two_criteria.verdicts.all()} == {(version, "strong@1")}


def test_a_member_is_sent_just_what_it_would_be_sent_alone(provider, routed, two_criteria):
    harness.judge(routed(), two_criteria)
    harness.judge(judges.get_version("cheap"), two_criteria)
    assert provider.requests[0].body == provider.requests[1].body


def test_a_members_outage_is_not_escalated(provider, routed, two_criteria):
    provider.script(Error(401))
    with pytest.raises(ProviderFault):
        harness.judge(routed(), two_criteria)
    assert provider.count == 1


def test_routes_send_text_and_chosen_metadata_to_the_cheaper_member(routed):
    version = routed("first: strong\nroutes:\n- {judge: cheap, text_only: yes}\n- {judge: cheap, metadata: {pages: 1}}")
    image = factories.png()
    asked = [making.item(), making.item(image, metadata={"pages": 1}), making.item(image, metadata={"pages": 2})]
    assert [told(harness.judge(version, item))[0][1] for item in asked] == ["cheap@1", "cheap@1", "strong@1"]
    assert harness.input_hash(version, asked[1]) != harness.input_hash(version, asked[2])


def test_members_are_pinned(routed, two_criteria):
    version = routed()
    making.version("openai", "cheap", temperature=1)
    assert told(harness.judge(version, two_criteria))[0][1] == "cheap@1"
    assert routed("first: cheap@1\nthen: strong@1\nescalate_on: {Correct: NO}") == version
    assert routed().number == 2


def test_the_estimate_allows_for_every_item_being_escalated(routed, two_criteria):
    whole, *parts = [
        estimates.estimate(one, [two_criteria]).cost
        for one in [routed(), *map(judges.get_version, ["cheap", "strong"])]
    ]
    assert whole == pytest.approx(sum(parts))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("first: cheap", "name the member"),
        ("first: cheap\nthen: cheap@1", "same version"),
        ("first: cheap\nthen: nobody", "no judge 'nobody'"),
        ("first: cheap\nthen: routed", "routed itself"),
        ("first: cheap\nthen: other", "every member must use captions@1"),
        ("first: cheap\nthen: strong\nescalate_on: {quality: [9]}", "not a value of quality"),
        ("first: cheap\nroutes: [{judge: strong}]", "needs text_only or metadata"),
    ],
)
def test_a_routing_that_cannot_work_is_refused(routed, settings, cause):
    routed()
    making.version(key="other", rubric="image-task")
    with pytest.raises(BadInput, match=cause):
        routed(settings)
