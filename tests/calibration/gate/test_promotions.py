"""A lead's decisions, the policy, and the evidence that they are taken on."""

import re

import numpy as np
import pytest
from django.db import DatabaseError, transaction
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from annotations.datasets import dataset_settings, items
from annotations.models import SYSTEM, AuditEvent, Split
from calibration import policy
from calibration.gate import attempts, promotions
from calibration.models import Promotion
from judging.models import JudgeVersion
from tests import factories, forms
from tests.calibration.gate import helpers
from tests.judging import making


@pytest.fixture
def dataset(team):
    return helpers.ready()[0]


def live(dataset):
    found = promotions.live(dataset)
    return found and str(found.version)


def promote(cli, *arguments, person="lee"):
    return cli("promote", *arguments, "--dataset", "photos", "--as", person)


def test_nothing_goes_live_without_a_pass_and_a_lead(dataset, team, cli, api, signed_in):
    weak = factories.add_verdicts(dataset, "weak", dict.fromkeys(helpers.sealed(dataset), "yes"))
    failed, good = attempts.request(SYSTEM, dataset, weak).attempt, helpers.passed(dataset, making.version(key="good"))
    making.version(key="untried")
    for name in ("weak", "untried"):
        refused = promote(cli, name)
        assert refused.code == 1 and "no override" in refused.err
        for action in ("approve", "roll_back"):
            body = {"judge": name, "action": action, "reason": "Trust me."}
            assert api(team.lee).post("datasets/photos/promotions", body).status_code == 409
    assert "no override" in signed_in(team.lee).post(f"/attempts/{failed.pk}", {"action": "approve"}).text
    assert (promote(cli, "good", person="eve").code, cli("promote", "good", "--dataset", "photos").code) == (1, 1)
    assert api(team.eve).post("datasets/photos/promotions", {"judge": "good"}).status_code == 403
    assert signed_in(team.eve).post(f"/attempts/{good.pk}", {"action": "approve"}).status_code == 403
    assert (live(dataset), Promotion.objects.count()) == (None, 0)

    assert [promote(cli, "good").out for _ in range(2)] == ["good@1 is live on photos.\n"] * 2
    assert Promotion.objects.count() == AuditEvent.objects.filter(action="judge.approved", actor=team.lee).count() == 1
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        Promotion.objects.update(reason="Something else.")


def test_a_rejection_needs_a_reason_and_keeps_it(dataset, team, signed_in):
    attempt, client = helpers.passed(dataset, making.version()), signed_in(team.lee)
    assert "awaits a lead" in client.get("/datasets/photos/overview").text
    assert "Give a reason" in client.post(f"/attempts/{attempt.pk}", {"action": "reject", "reason": " "}).text
    page = client.post(f"/attempts/{attempt.pk}", {"action": "reject", "reason": "<b>Too slow</b>"}, follow=True).text
    assert "&lt;b&gt;Too slow&lt;/b&gt;" in page and live(dataset) is None
    assert "awaits a lead" not in client.get("/datasets/photos/gate").text


def test_rolling_back_and_withdrawing(dataset, team, cli, api, signed_in):
    for key in ("first", "second"):
        helpers.make_live(dataset, making.version(key=key), team.lee)
    assert promote(cli, "first", "--roll-back").code == 2
    assert promote(cli, "second", "--reject", "--reason", "No.").code == 1
    client = signed_in(team.lee)
    assert re.findall(r'<option value="(.*?)"', client.get("/datasets/photos/live-judge").text) == ["first@1"]
    client.post("/datasets/photos/live-judge", {"action": "roll_back", "judge": "first@1", "reason": "It drifted."})
    assert live(dataset) == "first@1"
    stale = client.post("/datasets/photos/live-judge", {"action": "withdraw", "live": "second@1", "reason": "Stop."})
    assert "The live judge is first@1, not second@1." in stale.text
    assert promote(cli, "--withdraw", "--reason", "Stop.").code == 0
    found = api(team.eve).get("datasets/photos/promotions").json()
    assert [one["action"] for one in found["promotions"]] == ["withdraw", "roll_back", "approve", "approve"]
    assert found["live"] is None
    assert (promote(cli, "second", "--roll-back", "--reason", "Mended.").code, live(dataset)) == (0, "second@1")


def test_an_author_approves_only_as_the_only_lead_or_by_policy(dataset, team, cli, signed_in):
    first, second = (helpers.passed(dataset, making.version(key=key)) for key in "ab")
    JudgeVersion.objects.update(author=team.lee)
    assert "self-approved" in promote(cli, "a").out
    assert "Self-approved" in signed_in(team.eve).get(f"/attempts/{first.pk}").text
    factories.user("lou", "lead")
    assert "another lead must approve" in promote(cli, "b").err
    assert 'value="approve" disabled' in signed_in(team.lee).get(f"/attempts/{second.pk}").text
    assert cli("policy", "allow_self_approval=true", "--dataset", "photos").code == 0
    assert "weaker than the default" in promote(cli, "b").out


def test_a_recorded_judge_never_replaces_one_that_can_score(dataset, team, cli):
    helpers.make_live(dataset, making.version(), team.lee)
    helpers.passed(dataset, factories.add_verdicts(dataset, "elsewhere", {}))
    assert "the live judge stays" in promote(cli, "elsewhere").out
    assert (promote(cli, "elsewhere", "--roll-back", "--reason", "Cheaper.").code, live(dataset)) == (1, "sonnet@1")


def test_a_weaker_policy_is_named_wherever_the_approval_is(dataset, team, cli, api, signed_in):
    assert cli("policy", "min_kappa=0.5", "min_bound=0.3", "--dataset", "photos", "--as", "lee").code == 0
    attempt, client = helpers.passed(dataset, making.version(), errors=20), signed_in(team.lee)
    shown = [promote(cli, "sonnet").out, cli("gate", "sonnet", "--dataset", "photos").out]
    pages = [f"/datasets/photos/{page}" for page in ("overview", "gate", "live-judge")] + ["/audit"]
    shown += [client.get(page).text for page in pages]
    shown += [client.get(f"/attempts/{attempt.pk}{end}").text for end in ("", "/card.html", "/card.json")]
    shown += [api(team.eve).get(f"datasets/photos/{route}").text for route in ("gate", "promotions")]
    assert ["Kappa: 0.5 instead of 0.7" in text for text in shown] == [True] * len(shown)


def test_the_policy_is_a_leads_and_locks_at_the_first_attempt(dataset, team, cli, api, signed_in):
    def patch(person, **body):
        return api(person).patch("/api/v1/datasets/photos/policy", body, "application/json").status_code

    assert (patch(team.eve, min_kappa=0.1), patch(team.lee, min_kappa=2), patch(team.lee, min_bound=0.9)) == (
        403,
        400,
        400,
    )
    assert signed_in(team.eve).post("/datasets/photos/policy", {}).status_code == 403
    for change in ("criteria=nothing", "kappa=0.8", "min_kappa", "min_kappa=nan"):
        assert cli("policy", change, "--dataset", "photos").code == 2
    form = {name: value for name, value in policy.Policy().model_dump().items() if value}
    form |= {"criteria": "correct", "min_true_negative_rate": 0.99}
    assert signed_in(team.lee).post("/datasets/photos/policy", form).status_code == 302
    assert policy.in_force(dataset) == policy.Policy(min_true_negative_rate=0.99)

    gold = dict(zip(helpers.sealed(dataset), ["no", "yes"] * 50, strict=True))
    assert (
        attempts.request(SYSTEM, dataset, factories.add_verdicts(dataset, "j", helpers.flipped(gold, 1))).result
        == "not_passed"
    )
    assert (patch(team.lee, min_true_negative_rate=None), cli("policy", "min_items=5", "--dataset", "photos").code) == (
        409,
        1,
    )
    forms.submit(signed_in(team.lee), "/datasets/photos/policy", "Save the policy", allow_self_approval="on")
    assert (policy.in_force(dataset).min_kappa, policy.in_force(dataset).allow_self_approval) == (0.7, True)


def test_calibrated_means_gated_not_redefined_and_with_the_same_inputs(team):
    dataset = factories.dataset(version=factories.rubric(factories.CORRECT, factories.QUALITY))
    policy.change(team.lee, dataset, policy.Policy(criteria=["correct"]))
    found = helpers.make_live(dataset, making.version(), team.lee, reference="The truth.")
    correct, quality = found.version.rubric_version.criteria
    full, bare = items.build(output="A cat.", reference="A cat."), items.build(output="A cat.")
    doubts = [found.doubt(*pair) for pair in [(correct, full), (correct, bare), (quality, full)]]
    assert doubts == [None, "missing_input", "not_gated"]
    assert (found.passed(correct, 1), found.passed(quality, 4), found.weaker_policy) == (
        True,
        None,
        ["Not gated: quality"],
    )
    dataset_settings.pin(SYSTEM, dataset, factories.rubric(factories.CORRECT | {"definition": 2}, factories.QUALITY))
    assert promotions.live(dataset).doubt(correct, full) == "redefined"


def test_anyone_can_recompute_the_card(team, cli, api, tmp_path):
    dataset = factories.dataset(version=factories.rubric(factories.QUALITY))
    attempt = helpers.make_live(dataset, making.version(), team.lee, errors=30).attempt
    card = api(team.eve).get(f"attempts/{attempt.pk}").json()
    assert card == cli("card", "--dataset", "photos", "--json", "--output", tmp_path / "card.html").data
    (row,) = card["criteria"]
    table = np.array(row["table"])
    gold, judge = np.divmod(np.repeat(np.arange(25), table.ravel()), 5)
    assert row["kappa"]["value"] == pytest.approx(cohen_kappa_score(gold, judge, weights="quadratic"))
    assert row["spearman"]["value"] == pytest.approx(stats.spearmanr(gold, judge).statistic)
    shapes = table / row["design_effect"] + card["method"]["prior_items"] / table.size
    p, w = stats.dirichlet.rvs(shapes.ravel(), 20_000, 7).reshape(-1, 5, 5), np.subtract.outer(range(5), range(5)) ** 2
    kappas = 1 - (p * w).sum((1, 2)) / np.einsum("ni,ij,nj->n", p.sum(2), w, p.sum(1))
    (bound,) = [rule["value"] for rule in row["rules"] if rule["rule"] == "bound"]
    assert bound == pytest.approx(np.quantile(kappas, card["method"]["level"]), abs=0.01)

    printed = (tmp_path / "card.html").read_text()
    assert f"{row['kappa']['value']:.3f}" in printed and "How good?" in printed and "It passed." in printed
    assert not re.search(r"href=|src=|url\(|<script|Output \d", printed)


def test_a_decision_keeps_what_stood_beside_it(dataset, team, signed_in):
    gold = helpers.label(dataset, factories.add_items(dataset, 100, kind=Split.Kind.DEVELOPMENT))
    helpers.make_live(dataset, factories.add_verdicts(dataset, "old", helpers.flipped(gold, 30)), team.lee)
    factories.add_verdicts(dataset, "new", helpers.flipped(gold, 20), trial="again")
    attempt, client = helpers.passed(dataset, factories.add_verdicts(dataset, "new", gold)), signed_in(team.lee)
    before = client.get(f"/attempts/{attempt.pk}").text
    order = ["passed the gate", "Lower bound of kappa", "new@1 is better than old@1", "changed 20 of 100", "Cautions"]
    assert [before.index(text) for text in order] == sorted(before.index(text) for text in order)
    client.post(f"/attempts/{attempt.pk}", {"action": "approve"})
    attempts.retire(team.lee, dataset, "A year has gone by.")
    after = client.get(f"/attempts/{attempt.pk}/card.json").json()
    assert (after["live"], after["live_judge"]["criteria"][0]["items"], after["probes"][0]["items"]) == (True, 100, 100)
