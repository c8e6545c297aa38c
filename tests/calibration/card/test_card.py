import pytest

from annotations.models import Dataset, Split
from calibration.api import gate_replies as replies
from calibration.card import judge_card
from calibration.gate import attempts, decision_context, promotions
from judging import harness
from judging.models import Run
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making


def judged_at_the_gate(dataset, version):
    """A passed attempt on which one sealed item was really put to the model."""
    item = helpers.sealed(dataset)[1]
    harness.save(harness.judge(version, item), version, item)
    attempt = helpers.passed(dataset, version)
    assert not version.verdicts.filter(item__split__kind=Split.Kind.DEVELOPMENT).exists()
    return attempt


@pytest.fixture
def ready(team, provider):
    return helpers.ready()[0]


def test_with_no_development_run_the_cost_comes_from_the_attempt(ready, team, signed_in):
    first = judged_at_the_gate(ready, making.version())
    price = f"${1000 * first.version.verdicts.exclude(call=None).get().call.cost:.2f}"
    lee = signed_in(team.lee)
    assert f"For 1,000 items{price}" in forms.text(lee.get(f"/attempts/{first.pk}"))
    assert f"For 1,000 items{price}" in forms.text(forms.submit(lee, f"/attempts/{first.pk}", "Approve"))
    second = helpers.passed(ready, making.version(key="other"))
    assert f"For 1,000 itemsnot measured (sonnet@1: {price})" in forms.text(lee.get(f"/attempts/{second.pk}"))


def test_an_unpriced_model_reads_unpriced(ready, team, signed_in):
    attempt = judged_at_the_gate(ready, making.version("openai"))
    assert "For 1,000 itemsunpriced" in forms.text(signed_in(team.lee).get(f"/attempts/{attempt.pk}"))


def test_a_decision_stored_with_no_cost_for_a_priced_model_reads_not_measured(ready, team, signed_in, monkeypatch):
    attempt = helpers.passed(ready, making.version())
    cost = {"cost_per_thousand": None, "cost_is_stated": False, "seconds": None, "attempt": 0.3}
    monkeypatch.setattr(decision_context, "of", lambda *_: {"live_judge": None, "probes": [], "cost": cost})
    promotions.approve(team.lee, ready, attempt.version)
    assert "For 1,000 itemsnot measured" in forms.text(signed_in(team.lee).get(f"/attempts/{attempt.pk}"))


def test_making_a_judge_from_the_gate_keeps_the_datasets_rubric(ready, team, signed_in):
    page = forms.parse(signed_in(team.eve).get("/datasets/photos/gate"))
    (link,) = [one.get("href") for one in page.iter("a") if forms.text_of(one) == "Make a judge"]
    assert link == "/new-judge?dataset=photos"


def test_a_run_that_ends_while_its_attempts_page_is_drawn_makes_the_page_reload(ready, team, signed_in, monkeypatch):
    attempt = attempts.request(team.eve, ready, making.version()).attempt
    build, eve = judge_card.build, signed_in(team.eve)

    def as_the_run_ends(*arguments):
        Run.objects.update(state=Run.State.FINISHED)
        return build(*arguments)

    monkeypatch.setattr(judge_card, "build", as_the_run_ends)
    (polled,) = [one.get("hx-get") for one in forms.parse(eve.get(f"/attempts/{attempt.pk}")).iterfind(".//*[@hx-get]")]
    assert eve.get(polled).headers["HX-Refresh"] == "true"


def test_only_the_gates_own_doors_spend_a_finished_attempt(ready, team, signed_in):
    attempt = attempts.request(team.eve, ready, making.version()).attempt
    helpers.copy_gold(ready, attempt.version)
    Run.objects.update(state=Run.State.FINISHED)
    eve = signed_in(team.eve)
    assert eve.get("/datasets/photos/overview").status_code == 200
    assert attempts.get_attempt(team.eve, attempt.pk).result == "waiting"
    assert "sonnet@1 passed" in forms.text(eve.get("/datasets/photos/gate"))


def test_the_gates_replies_have_the_shapes_that_the_schema_gives(ready, team, api):
    client, at = api(team.lee), "datasets/photos"

    def check(model, response):
        assert response.status_code == 200
        model.model_validate_json(response.content, extra="forbid")
        return response.json()

    helpers.make_live(ready, making.version(), team.lee)
    second, third = making.version(key="second"), making.version(key="third")
    check(replies.GateStatus, client.get(f"{at}/gate?judge=second"))
    waiting = check(replies.GateReply, client.post(f"{at}/gate", {"judge": str(third)}))["attempt"]
    check(replies.SealedAttempt, client.get(f"attempts/{waiting}"))
    check(replies.GateOutcome, client.post(f"attempts/{waiting}/cancel"))
    check(replies.JudgeCard, client.get(f"attempts/{helpers.passed(ready, second).pk}"))
    check(replies.GateDecision, client.post(f"{at}/promotions", {"judge": "second"}))
    check(replies.GateDecisions, client.get(f"{at}/promotions"))
    check(replies.PolicyInForce, client.get(f"{at}/policy"))
    check(replies.RetiredSplit, client.post(f"{at}/retire", {"reason": "Early."}))
    check(replies.GateObstacle, client.post(f"{at}/gate", {"judge": str(third)}))


def test_the_card_leaves_out_examples_from_a_dataset_that_is_closed_to_its_reader(ready, team, signed_in, api, cli):
    secret = factories.dataset(name="merger")
    factories.add_items(secret, 1, output="A price")
    factories.add_labels(secret, "pat", {secret.items.get(): "no"})
    attempt = helpers.passed(ready, making.version(examples=[{"dataset": "merger", "item": "i0"}]))
    Dataset.objects.filter(name="merger").update(restricted=True)

    def named_to(person):
        at, pages, client = f"attempts/{attempt.pk}", signed_in(person), api(person)
        texts = [pages.get(f"/{at}/card.{kind}").text for kind in ("html", "json")]
        texts += [client.get(at).text, client.get(f"{at}/card").text]
        texts.append(cli("card", "sonnet", "--dataset", "photos", "--json", "--as", person).out)
        return {"merger" in text for text in texts}

    assert (named_to(team.eve), named_to(team.lee)) == ({False}, {True})
