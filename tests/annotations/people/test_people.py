import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from annotations import access
from annotations.core.errors import Forbidden, Refused
from annotations.datasets import splits
from annotations.labelling import derived_state, queue
from annotations.models import SYSTEM, AuditEvent, Invitation, Label, Token, User
from annotations.people import accounts, invitations, linking, signing_in, tokens
from tests import factories
from tests.factories import PASSWORD

NEW = "another long password"


def secret_on(response):
    assert "no-store" in response["Cache-Control"]
    return re.search(r'id="secret" class="grow" value="([^"]+)"', response.text)[1]


def join(url, name="zoe", password=NEW, again=None):
    client = Client()
    return client, client.post(url, {"username": name, "password": password, "again": again or password})


def works(token):
    return Client().get("/api/v1/account", headers={"Authorization": f"Bearer {token}"}).status_code == 200


def test_the_first_lead_link_works_once_and_only_while_there_is_no_lead(db, client):
    old, secret = invitations.first_lead_link(), invitations.first_lead_link()
    assert client.get(f"/join/{old}").status_code == 404
    assert "Create the first lead" in client.get(f"/join/{secret}").text
    lead, _ = join(f"/join/{secret}")
    assert lead.get("/people").status_code == 200
    assert join(f"/join/{secret}", "max")[1].status_code == 404
    assert invitations.first_lead_link() is None


def test_a_lead_added_by_command_ends_the_first_lead_link(db, client, cli):
    secret = invitations.first_lead_link()
    assert works(cli("user", "add", "lee", "--role", "lead", "--json").data["token"])
    assert client.get(f"/join/{secret}").status_code == 404


def test_an_invitation_survives_mistakes_and_gives_its_role(team, signed_in):
    url = secret_on(signed_in(team.lee).post("/people", {"role": "engineer"}))
    accounts.annotator_named("rater")
    assert "is taken" in join(url, "ANA")[1].text and "is taken" in join(url, "rater")[1].text
    assert "too short" in join(url, password="short")[1].text
    assert "differ" in join(url, again="something else")[1].text
    zoe, _ = join(url)
    assert zoe.get("/api/v1/account").json()["role"] == "engineer"
    stored = str([*Invitation.objects.values(), *AuditEvent.objects.values()])
    assert url.rpartition("/")[2] not in stored


@pytest.mark.parametrize("end", ["expiry", "cancelling", "demotion"])
def test_what_ends_an_invitation(team, api, end):
    lee = api(team.lee)
    url = lee.post("invitations", {"role": "lead"}).json()["url"]
    (pending,) = lee.get("invitations").json()["invitations"]
    if end == "expiry":
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    elif end == "cancelling":
        assert lee.delete(f"invitations/{pending['id']}").status_code == 204
    else:
        accounts.change(SYSTEM, team.eve, role="lead")
        accounts.change(team.eve, team.lee, role="engineer")
    assert join(url)[1].status_code == 404


def test_a_password_link_lifts_the_throttle_and_signs_other_browsers_out(team, signed_in, client):
    old_browser, lee = signed_in(team.ana), signed_in(team.lee)
    for _ in range(signing_in.TRIES_FROM_ONE_ADDRESS):
        client.post("/sign-in", {"username": "ana", "password": "wrong"})
    earlier, url = (secret_on(lee.post(f"/people/{team.ana.pk}", {"action": "password"})) for _ in range(2))
    assert client.get(earlier).status_code == 404
    assert join(url)[0].get("/api/v1/account").json()["name"] == "ana"
    assert old_browser.get("/").status_code == 302
    assert client.post("/sign-in", {"username": "ana", "password": PASSWORD}).status_code == 200
    assert client.post("/sign-in", {"username": "ana", "password": NEW}).status_code == 302


def test_a_locked_out_lead_gets_a_link_by_command(team, cli):
    assert join(cli("user", "reset", "lee", "--json").data["url"])[0].get("/people").status_code == 200
    assert cli("user", "reset", "sam").code == 1
    assert cli("user", "add", "max").code == 2


def test_changing_a_password_needs_the_present_one(team, signed_in, api):
    here, elsewhere = signed_in(team.ana), signed_in(team.ana)
    form = {"action": "password", "password": NEW, "again": NEW}
    assert "present password is not that" in here.post("/account", form | {"current": "wrong"}).text
    assert "Your password is changed" in here.post("/account", form | {"current": PASSWORD}, follow=True).text
    assert elsewhere.get("/").status_code == 302
    assert api(team.ana).post("account/password", {"current": NEW, "new": PASSWORD}).status_code == 204
    assert here.get("/").status_code == 302


def test_a_token_is_shown_once_stored_hashed_and_revoked_at_once(team, signed_in):
    ana = signed_in(team.ana)
    secret = secret_on(ana.post("/account", {"action": "token", "name": "laptop"}))
    assert works(secret) and secret not in str(Token.objects.values()[0]) + ana.get("/account").text
    url = f"/tokens/{Token.objects.get().pk}/revoke"
    assert signed_in(team.eve).post(url).status_code == 404 and works(secret)
    signed_in(team.lee).post(url)
    assert not works(secret)


def test_a_lead_makes_tokens_for_services_but_not_in_a_persons_name(team, api, signed_in):
    assert works(secret_on(signed_in(team.lee).post("/people", {"service": "checkout"})))
    lee = api(team.lee)
    made = lee.post("tokens", {"name": "second", "person": "checkout"}).json()
    assert works(made["token"])
    assert lee.delete(f"tokens/{made['id']}").status_code == 204 and not works(made["token"])
    assert lee.post("tokens", {"name": "x", "person": "eve"}).status_code == 403
    assert api(team.eve).post("tokens", {"name": "x", "person": "sam"}).status_code == 403


def test_deactivating_ends_sign_ins_tokens_and_leases_but_keeps_labels(team, signed_in):
    dataset, ana = factories.dataset(2), signed_in(team.ana)
    factories.label_next(dataset, team.ana)
    queue.take(dataset, team.ana)
    secret = tokens.issue(SYSTEM, user=team.ana, name="test")
    signed_in(team.lee).post(f"/people/{team.ana.pk}", {"action": "save", "role": "annotator"})
    assert ana.get("/").status_code == 302 and not works(secret) and not queue.held(dataset).exists()
    assert Label.objects.get().status == "vote"


@pytest.mark.parametrize("change", [{"role": "engineer"}, {"active": False}])
def test_the_only_lead_cannot_step_down(team, api, change):
    assert api(team.lee).patch(f"people/{team.lee.pk}", change, "application/json").status_code == 409
    assert User.objects.get(pk=team.lee.pk).is_lead
    assert not AuditEvent.objects.filter(action__in=["role.changed", "person.deactivated"]).exists()


def test_linking_a_name_leaves_one_vote_for_one_person(team, signed_in):
    dataset = factories.dataset(2)
    both = factories.label_next(dataset, team.ana).item
    factories.add_labels(dataset, "Ana Silva", dict.fromkeys(dataset.items.all(), "no"))
    name = accounts.named("ana silva")
    assert "They have an account" in signed_in(team.lee).get(f"/people/{name.pk}").text
    signed_in(team.lee).post(f"/people/{name.pk}", {"action": "link", "account": "ana"})
    assert sorted(both.labels.filter(person=team.ana).values_list("status", "level")) == [("kept", 1), ("vote", 0)]
    assert (both.gold.get().state, both.gold.get().votes) == ("provisional", 1)
    assert queue.take(dataset, team.ana) == [] and len(queue.take(dataset, team.ben, 5)) == 2
    assert accounts.annotator_named("Ana Silva") == team.ana


def test_linking_never_changes_frozen_gold(team):
    dataset = factories.dataset(1, sealed_share=1)
    factories.label_next(dataset, team.ana)
    factories.add_labels(dataset, "rater", {dataset.items.get(): "yes"})
    with derived_state.changing(dataset):
        splits.freeze(dataset, [dataset.rubric_version.criteria[0].definition_id])
    with pytest.raises(Refused, match="frozen"):
        linking.link(team.lee, accounts.named("rater"), team.ana)
    assert Label.objects.filter(status="vote").count() == 2


def test_an_imported_name_becomes_an_account_by_a_leads_act(team, api, cli):
    first, second = accounts.annotator_named("rater"), accounts.annotator_named("other")
    url = api(team.lee).post("invitations", {"role": "annotator", "person": "rater"}).json()["url"]
    assert join(url)[0].get("/api/v1/account").json()["id"] == first.pk
    assert works(cli("user", "add", "other", "--role", "annotator", "--json").data["token"])
    assert accounts.get_account("other") == second
    assert cli("user", "add", "other", "--role", "lead").code == 2


def test_the_audit_trail_filters_pages_and_keeps_text_as_text(team, signed_in, api):
    accounts.add_user(team.lee, name="<i>x</i>", role="annotator")
    accounts.change(team.lee, team.ana, role="engineer")
    text = signed_in(team.lee).get("/audit?person=lee&action=person.added").text
    assert "&lt;i&gt;x" in text and text.count('<th scope="row"') == 1
    lee = api(team.lee)
    first = lee.get("audit?action=person&limit=4").json()
    rest = lee.get(f"audit?action=person&limit=4&before={first['next']}").json()
    assert [e["data"]["person"] for e in first["events"] + rest["events"]][1:] == ["sam", "lee", "eve", "ben", "ana"]
    assert rest["next"] is None


def test_sign_ins_and_links_do_not_come_back_with_a_reactivated_person(team, signed_in, client):
    accounts.change(SYSTEM, team.eve, role="lead")
    eve, lee = signed_in(team.eve), signed_in(team.lee)
    links = [invitations.password_link(team.lee, team.eve), invitations.invite(team.eve, "lead")]
    for active in (False, True):
        accounts.change(team.lee, team.eve, active=active)
    assert (eve.get("/").status_code, lee.get("/").status_code) == (302, 200)
    assert [client.get(f"/join/{secret}").status_code for secret in links] == [404, 404]
    assert eve.post("/sign-in", {"username": "eve", "password": PASSWORD}, follow=True).wsgi_request.path == "/"


def test_a_missing_actor_passes_no_check(db):
    dataset = factories.dataset()
    with pytest.raises(Forbidden):
        access.check(None, dataset, "service")
    access.check(SYSTEM, dataset, "lead")
    assert {event.actor for event in AuditEvent.objects.all()} == {None}
