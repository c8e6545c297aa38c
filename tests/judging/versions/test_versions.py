import json

import pytest

from annotations.core.errors import BadInput, Forbidden, NotFound, Refused
from annotations.core.specs import load_yaml
from annotations.datasets import items
from annotations.models import SYSTEM, AuditEvent, Gold
from judging import harness
from judging.models import Judge
from judging.outcomes import ProviderFault
from judging.versions import judges
from tests import factories
from tests.judging import making

pytestmark = pytest.mark.django_db
FILE = "key: team/sonnet-5.6\nrubric: captions@1\nprovider: anthropic\nmodel: claude-sonnet-5-6\n"


@pytest.fixture
def add(cli, tmp_path, item):
    def run(text):
        (tmp_path / "judge.yaml").write_text(text, newline="")
        return cli("judge", "add", tmp_path / "judge.yaml", "--json")

    return run


def test_only_a_changed_file_adds_a_version(add, cli):
    assert add(FILE).data == {"judge": "team/sonnet-5.6@1", "added": True}
    same = "\ufeff" + FILE.replace("@1", "").replace("\n", "\r\n") + "image_side: 2048\neffort:\nnote: Again.\n"
    assert add(same).data == {"judge": "team/sonnet-5.6@1", "added": False}
    assert add(FILE + "redact: [phone, email]\nsystem_prompt: ''\ncache: no").data["judge"] == "team/sonnet-5.6@2"
    assert add(cli("judge", "show", "team/sonnet-5.6").out).data == {"judge": "team/sonnet-5.6@2", "added": False}
    assert judges.get_version("team/sonnet-5.6@1").settings["redact"] == []
    assert AuditEvent.objects.filter(action="judge.added").count() == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- a list", "expected named fields"),
        (FILE.replace("anthropic", "recorded"), "provider: use one of"),
        (FILE.replace("@1", "@9"), "no rubric 'captions@9'"),
        (FILE.replace("model:", "modle:"), "modle: there is no such field"),
        (FILE + "temperature: 0", "Current Claude models take none"),
        (FILE + "api_key: sk-secret", "only from the server's environment"),
        (FILE + "base_url: http://127.0.0.1:1", "only from the server's environment"),
        (FILE + "prompt_template: Judge it.", "it needs {output}"),
        (FILE + "prompt_template: '{output} {outptu}'", "there is no field {outptu}"),
        (FILE + "prompt_template: '{output}'\nshow_source_text: true", "it needs {source_text}"),
        (FILE + "redact_patterns: '('", "not a regular expression"),
        (FILE + "tools: [shell]", "no tool 'shell'"),
        (FILE + "reference_instructions: {tone: x}", "no criterion 'tone'"),
        (FILE + "examples: [{dataset: photos, item: i0}]", "no gold for correct"),
    ],
)
def test_a_bad_file_names_its_cause_and_changes_nothing(add, text, cause):
    done = add(text)
    assert done.code == 2 and "judge.yaml" in done.err and cause in done.err
    assert "sk-secret" not in done.err and not Judge.objects.exists()


def test_an_annotator_cannot_add_one(team, item):
    with pytest.raises(Forbidden):
        judges.add_version(team.ana, judges.read_spec(load_yaml(FILE)))


def test_a_recorded_judge_belongs_to_its_dataset_and_cannot_judge(item):
    recorded = factories.add_verdicts(item.dataset, "elsewhere", {item: "yes"})
    assert judges.get_version("elsewhere", item.dataset) == recorded
    with pytest.raises(NotFound):
        judges.get_version("elsewhere")
    with pytest.raises(Refused, match="recorded"):
        harness.judge(recorded, item)


@pytest.fixture
def example(item):
    factories.add_labels(item.dataset, "ana", {item: "no"})
    return {"dataset": "photos", "item": item.key, "explanation": "There is no cat."}


def test_examples_come_with_their_images_and_gold_in_the_cached_prefix(provider, protocol, item, example):
    version = making.version(protocol, examples=[example])
    harness.judge(version, making.item(factories.png(9)))
    [request] = provider.requests
    assert request.images == [factories.png(0), factories.png(9)]
    answer = request.body["messages"][-2]["content"]
    text = answer[0]["text"] if protocol == "anthropic" else answer
    assert json.loads(text) == {"correct": {"explanation": "There is no cat.", "value": "no"}}
    assert protocol == "openai" or "cache_control" in answer[0]
    assert list(version.studied_items.all()) == [item]


def test_a_later_ruling_or_supplement_does_not_change_an_example(provider, item, example):
    version = making.version(examples=[example])
    harness.judge(version, making.item())
    Gold.objects.update(level=1)
    items.supplement(SYSTEM, item, "reference", "A dog.")
    harness.judge(version, making.item())
    assert provider.requests[0].body == provider.requests[1].body
    assert making.version(examples=[example]).number == 2


@pytest.mark.parametrize("kind", ["sealed", "audit"])
def test_examples_come_from_development_only(item, kind):
    [other] = factories.add_items(item.dataset, 1, kind=kind)
    factories.add_labels(item.dataset, "ana", {other: "no"})
    with pytest.raises(BadInput, match="development split of photos has no item 'i1'"):
        making.version(examples=[{"dataset": "photos", "item": other.key}])


def test_a_version_that_has_lost_an_example_does_not_judge_without_it(provider, item, example):
    version = making.version(examples=[example])
    item.delete()
    with pytest.raises(ProviderFault, match="was deleted"):
        harness.judge(version, making.item())


def test_what_was_read_to_draft_a_wording_stays_out_of_its_figures(item, example):
    [read] = factories.add_items(item.dataset, 1)
    factories.rubric(factories.CORRECT | {"question": "Is all of it right?"})
    spec = judges.spec_of(making.version(rubric="captions@1", examples=[example]))
    judges.add_version(SYSTEM, spec.model_copy(update={"rubric": "captions@2"}), studied=[read])
    assert list(making.version(effort="low").studied_items.all()) == [read]
    assert list(making.version(key="other").studied_items.all()) == [read]
    assert not making.version(key="earlier", rubric="captions@1").studied_items.exists()
