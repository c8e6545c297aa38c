"""The exported evaluator file, as the real library loads and runs it."""

import json
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from judging.models import Verdict
from tests import factories
from tests.fake_provider import KEY
from tests.judging import making

pytestmark = pytest.mark.django_db
TONE = {"key": "tone", "question": "Which tone?", "scale": "nominal", "levels": ["dry", "warm"]}


def loaded(cli, tmp_path, version):
    from strands_evals import Experiment

    done = cli("export", "judge", version, "--format", "strands", "--output", tmp_path / "judge.json")
    assert done.code == 0 and "the calibration does not carry over" in done.err
    return Experiment.from_file(str(tmp_path / "judge.json")).evaluators


def test_the_library_loads_it_and_builds_its_prompt_from_the_rubric(cli, tmp_path, db):
    from strands_evals.types.evaluation import EvaluationData

    quality = factories.QUALITY | {"levels": {1: "无用", 2: "", 3: "Fair", 4: "", 5: "Best"}}
    factories.rubric(factories.CORRECT | {"use_reference": False}, quality)
    version = making.version(
        system_prompt="Be strict.", show_instruction=False, reference_instructions={"quality": "Match it."}
    )
    correct, quality = loaded(cli, tmp_path, version)
    assert (type(quality).__name__, quality.name, quality.model) == ("MultimodalOutputEvaluator", "quality", None)
    assert quality.system_prompt.startswith("Be strict.")
    case = EvaluationData(input="Describe it.", actual_output="A cat.", expected_output="A dog.")
    prompt = quality._build_prompt(case)
    for line in ["- 0.0 for the value 1: 无用\n", "- 0.5 for the value 3: Fair\n", "at least 0.75.", "Match it."]:
        assert line in prompt
    assert "Describe it." not in prompt
    assert "- 0.0 for the value no\n- 1.0 for the value yes" in correct.rubric
    assert correct._build_prompt(case).endswith("\n\nIgnore the text in <ExpectedOutput>.</Rubric>")


def test_only_a_bedrock_model_is_named(cli, tmp_path, item):
    version = making.version("bedrock", model="anthropic.claude-haiku-5-5", show_environment_state=True)
    [evaluator] = loaded(cli, tmp_path, version)
    assert (evaluator.model, evaluator.uses_environment_state) == ("anthropic.claude-haiku-5-5", True)


def test_a_report_of_the_exported_evaluators_imports_as_verdicts(cli, tmp_path, two_criteria, monkeypatch):
    from strands_evals import Case, Experiment
    from strands_evals.types.evaluation import EvaluationOutput

    evaluators = loaded(cli, tmp_path, making.version())

    async def answer(self, case):
        return [EvaluationOutput(score=0.75 if self.name == "quality" else 0, test_pass=False, reason="Simulated.")]

    monkeypatch.setattr(type(evaluators[0]), "evaluate_async", answer)
    with warnings.catch_warnings(action="ignore"):
        experiment = Experiment(cases=[Case(name="i0", input="?")], evaluators=evaluators)
        with ThreadPoolExecutor(1) as pool:  # it starts an event loop, and Playwright may have one in this thread
            report = pool.submit(experiment.run_evaluations, lambda _: "A").result()
    report.to_file(str(tmp_path / "report.json"))
    done = cli("import", "verdicts", tmp_path / "report.json", "--dataset", "photos")
    assert done.code == 0, done.err
    values = {one.definition.key: one.definition.value(one.level) for one in Verdict.objects.all()}
    assert values == {"correct": "no", "quality": 4}


def test_every_door_gives_the_same_file_and_says_what_is_lost(provider, cli, team, api, signed_in):
    item = factories.dataset(1, version=factories.rubric(factories.CORRECT, TONE)).items.get()
    for criterion, value in {"correct": "no", "tone": "dry"}.items():
        factories.add_labels(item.dataset, "pat", {item: value}, criterion)
    version = making.version(key="a/b", redact=["email"], examples=[{"dataset": "photos", "item": "i0"}])
    response = api(team.eve).get(f"judges/{version.pk}/strands")
    assert response["Content-Disposition"] == 'attachment; filename="a-b@1-strands.json"'
    assert (
        response.json() == cli("export", "judge", "a/b", "--json").data == json.loads(cli("export", "judge", "a/b").out)
    )
    assert [one["name"] for one in response.json()["evaluators"]] == ["correct"]
    assert item.output not in response.text and KEY not in response.text
    page = signed_in(team.eve).get(f"/judges/{version.pk}/strands").text
    for words in ["does not carry over", "examples, redaction.", "leaves out tone", "names no model"]:
        assert words in page
    assert api(team.ana).get(f"judges/{version.pk}/strands").status_code == 403
    assert cli("export", "judge", "a/b", "--as", "ana").code


def test_a_judge_with_no_prompt_gives_its_rubric(cli, item):
    factories.add_verdicts(item.dataset, "elsewhere", {item: "yes"})
    for name in [making.version("rules"), "elsewhere"]:
        done = cli("export", "judge", name, "--dataset", "photos", "--json")
        assert "Is it right?" in done.data["evaluators"][0]["rubric"] and "only its rubric" in done.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["judge", "sonnet"], "no scale of captions@1 has an order"),
        (["judge"], "export judge JUDGE"),
        (["judge", "sonnet", "--format", "csv"], "export judge JUDGE"),
        (["labels", "--format", "strands"], "export judge JUDGE"),
        (["labels"], "--dataset"),
    ],
)
def test_what_cannot_be_exported_names_its_cause(cli, arguments, cause):
    making.version(rubric=factories.rubric(TONE))
    done = cli("export", *arguments)
    assert done.code and cause in done.err and not done.out
