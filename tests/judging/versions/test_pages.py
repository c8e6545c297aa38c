"""Judges through their pages and API."""

import json
import re

import pytest
from django.urls import reverse

from annotations.labelling import queue
from annotations.models import Dataset
from judging import harness
from judging.calls.caller import as_recorded
from judging.models import Call, JudgeVersion, Verdict
from judging.versions import judges
from tests import factories
from tests.annotations.desk import kinds
from tests.fake_provider import KEY, Error, Says
from tests.judging import making

pytestmark = pytest.mark.django_db
NAMED = {"dataset": "photos", "item": "i0"}


def as_posted(form):
    """What a browser sends for a form that no one has touched."""
    data = dict(form.drawn_for)
    for field in form:
        value = field.value()
        if value is not False and (value or field.widget_type != "checkboxselectmultiple"):
            data[field.name] = value if isinstance(value, list) else str("" if value is None else value)
    return {name: value.replace("\n", "\r\n") if isinstance(value, str) else value for name, value in data.items()}


@pytest.fixture
def every_kind(two_criteria):
    for criterion, value in {"correct": "no", "quality": 2}.items():
        factories.add_labels(two_criteria.dataset, "pat", {two_criteria: value}, criterion)
    return [
        making.version(
            effort="low",
            cache=False,
            system_prompt="",
            examples=[NAMED | {"explanation": "One\nTwo"}],
            reference_instructions={"quality": "Be exact."},
            redact=["email", "card"],
            redact_patterns=[r"ID \d+ ", "x"],
            tools=["zoom"],
        ),
        making.version("openai", "local", endpoint="lab", temperature=0, mode="plain"),
        making.version("rules", "rules"),
        making.version(
            "routed",
            "routed",
            first="local",
            then="sonnet",
            escalate_on={"quality": [1, 2]},
            routes=[{"judge": "rules", "metadata": {"kind": ["no", "1.10"]}}, {"judge": "local", "text_only": True}],
        ),
    ]


def test_saving_an_untouched_form_or_its_yaml_adds_no_version(team, signed_in, every_kind):
    client = signed_in(team.eve)
    for version in every_kind:
        url, page = f"/new-judge?from={version.pk}", reverse("judge", args=[version.pk])
        posted = as_posted(client.get(url).context["form"])
        assert client.post(url, posted).url == page
        yaml = client.post(url, posted | {"action": "yaml"}).context["yaml"]
        assert client.post(url, {"yaml": yaml}).url == page
        assert as_posted(client.post(url, {"yaml": yaml, "action": "form"}).context["form"]) == posted
        assert client.get(page, {"item": "i0"}).status_code == 200
        assert client.get(f"{page}/yaml").content.decode() == yaml
    assert JudgeVersion.objects.count() == 4
    assert client.get("/judges").content.count(b"@1</a></th>") == 4


def test_a_mistake_in_the_form_loses_nothing(team, signed_in, item):
    client = signed_in(team.eve)
    posted = as_posted(client.get("/new-judge?dataset=photos").context["form"])
    posted |= {"key": "mine", "system_prompt": "Be <strict>.", "image_side": "3"}
    response = client.post("/new-judge", posted)
    assert response.context["problems"][0] == "model: this field is required"
    assert as_posted(response.context["form"]) == posted and b"Be &lt;strict&gt;." in response.content
    assert "system_prompt: Be <strict>." in client.post("/new-judge", posted | {"action": "yaml"}).context["yaml"]


def test_the_prompt_shown_is_the_request_that_a_try_sends_once(provider, protocol, team, api, item):
    client = api(team.eve)
    fields = {"key": "j", "rubric": "captions", "provider": protocol, "model": "m", "show_instruction": False}
    pk = client.post("judges", fields).json()["id"]
    [shown] = client.get(f"judges/{pk}/prompt", NAMED).json()["requests"]
    assert provider.count == 0
    tried = client.post(f"judges/{pk}/try", NAMED).json()
    assert tried["verdicts"][0]["value"] == "yes" and tried["calls"][0]["request"] == shown
    assert shown == as_recorded(harness.batch_requests(judges.get_version("j"), item)[0])
    assert (
        client.post(f"judges/{pk}/try", NAMED).json()
        == tried
        == client.get(f"verdicts/{Verdict.objects.get().pk}").json()
    )
    assert provider.count == 1 and Dataset.objects.get().settled_at
    assert client.post("judges/from-yaml", {"yaml": client.get(f"judges/{pk}").json()["yaml"]}).json()["added"] is False
    assert [one["judge"] for one in client.get("judges").json()["judges"]] == ["j@1"]
    assert KEY not in json.dumps([tried, client.get("providers").json()])


def test_a_fault_in_a_try_is_an_error_and_never_a_verdict(provider, team, api, signed_in, item):
    version = making.version()
    provider.reply = Error(401, f"{KEY} is revoked.")
    response = api(team.eve).post(f"judges/{version.pk}/try", NAMED)
    assert (response.status_code, response.json()["error"]) == (502, "The provider answered 401: [key] is revoked.")
    assert b"[key] is revoked." in signed_in(team.eve).post(f"/judges/{version.pk}", NAMED).content
    assert (Verdict.objects.count(), Call.objects.count()) == (0, 2)


def test_the_verdict_page_replays_steps_keeps_text_as_text_and_ends_blindness(provider, team, signed_in, item):
    zoom = ("zoom", {"left": 0.25, "top": 0.5, "right": 1, "bottom": 1})
    provider.script(Says(tools=[zoom, ("<b>", {})]), lambda request: request.verdict("<script>x</script>"))
    html = signed_in(team.eve).post(f"/judges/{making.version(tools=['zoom']).pk}", NAMED, follow=True).content.decode()
    assert '<rect x="8" y="12" width="24" height="12"/>' in html
    assert "&lt;script&gt;x" in html and "<script>x" not in html and "<b>" not in html
    assert not queue.take(item.dataset, team.eve) and queue.take(item.dataset, team.lee)


def test_a_zoom_in_a_pairs_second_order_is_drawn_on_the_side_that_the_judge_saw(provider, team, signed_in):
    kinds.dataset(kinds.image_pair)
    zoom = Says(tools=[("zoom", {"image": 2, "left": 0, "top": 0, "right": 1, "bottom": 1})])
    provider.script(*[zoom, lambda request: request.verdict("Seen")] * 2)
    client, path = signed_in(team.eve), f"/judges/{making.version(rubric='photos', tools=['zoom']).pk}"
    assert re.findall(r"with side (\w) first", client.get(path, NAMED).text) == ["a", "b"]
    html = client.post(path, NAMED, follow=True).text
    assert re.findall(r'class="crop".*?/images/(\d)"', html, re.DOTALL) == ["2", "3"]
    assert re.findall(r">([\w ]+)</h3>\s*<svg.*?/images/(\d)", html, re.DOTALL) == [("Side a", "2"), ("Side b", "3")]


def test_nothing_sealed_is_shown_or_tried(provider, team, api, signed_in, item):
    [sealed] = factories.add_items(item.dataset, 1, kind="sealed", output="Under seal")
    version = making.version()
    [verdict] = harness.save(harness.judge(version, sealed), version, sealed)
    named, page, client = NAMED | {"item": sealed.key}, signed_in(team.lee), api(team.lee)
    refused = [
        page.get(f"/verdicts/{verdict.pk}"),
        client.get(f"verdicts/{verdict.pk}"),
        client.get(f"judges/{version.pk}/prompt", named),
        client.post(f"judges/{version.pk}/try", named),
    ]
    assert [response.status_code for response in refused] == [404] * 4
    for response in page.get(f"/judges/{version.pk}", named), page.post(f"/judges/{version.pk}", named):
        assert b"has no item" in response.content and b"Under seal" not in response.content
    assert provider.count == 1


def test_examples_are_shown_only_to_members_who_ask(team, api, signed_in, item):
    factories.add_labels(item.dataset, "pat", {item: "no"})
    version = making.version(examples=[NAMED])
    assert b"Output 0" not in signed_in(team.eve).get(f"/judges/{version.pk}").content
    assert not item.exposures.exists()
    assert b"Output 0" in signed_in(team.lee).get(f"/judges/{version.pk}", NAMED).content
    assert item.exposures.get().person == team.lee
    Dataset.objects.update(restricted=True)
    factories.dataset(1, name="open")
    assert api(team.eve).get(f"judges/{version.pk}/prompt", {"dataset": "open"}).status_code == 403


def test_a_recorded_judge_has_a_page_and_so_has_its_verdict(team, signed_in, item):
    version = factories.add_verdicts(item.dataset, "elsewhere", {item: None})
    client = signed_in(team.eve)
    assert b"ran elsewhere" in client.get(f"/judges/{version.pk}").content
    assert b"Failed: unreadable" in client.get(f"/verdicts/{item.verdicts.get().pk}").content


def test_an_engineer_makes_and_tries_a_judge_in_the_browser(provider, team, item, open_page):
    page = open_page(team.eve)
    page.goto("/new-judge?dataset=photos")
    page.get_by_label("Name", exact=True).fill("local")
    page.get_by_label("Model", exact=True).fill("qwen")
    page.get_by_label("Provider").select_option("openai")
    page.get_by_label("Temperature").fill("0.2")
    page.get_by_text("Redaction").click()
    page.get_by_label("Phone numbers").check()
    page.get_by_role("button", name="Save version").click()
    page.get_by_role("button", name="Judge this item").click()
    page.get_by_text("As the image shows.", exact=True).wait_for()
    assert judges.get_version("local").settings["redact"] == ["phone"]
    assert (provider.requests[0].body["model"], provider.requests[0].body["temperature"]) == ("qwen", 0.2)
