"""Examples, grids, rewordings and probes, against the loopback provider."""

import pytest

from annotations.models import RubricVersion
from judging.models import Run
from judging.versions import judges
from tests import factories
from tests.calibration.gate import helpers
from tests.judging.runs.helpers import judged
from tests.whole import crawling


def test_an_example_is_sent_with_its_image_and_left_out_of_both_sides(lab, provider, cli):
    assert lab.eve.post(f"items/{lab.items[0].pk}/example").status_code == 200
    made = lab.eve.post("datasets/photos/examples", {"judge": "sonnet", "explanations": {"i0": "It is blank."}}).json()
    judged(lab.dataset, judges.get_version(made["judge"]))
    assert (len(provider.requests[-1].images), "It is blank." in str(provider.requests[-1].body)) == (2, True)
    (found,) = cli("compare", "sonnet@1", "sonnet@2", "--dataset", "photos", "--json").data["criteria"]
    assert (found["items"], found["left_out_as_studied"], found["difference"]["value"]) == (59, 1, 0)


def test_an_item_without_gold_is_no_example(lab):
    (item,) = factories.add_items(lab.dataset, 1)
    assert lab.eve.post(f"items/{item.pk}/example").status_code == 409


def test_a_grid_is_costed_first_and_pays_only_for_what_is_missing(lab, provider):
    factories.rubric(factories.CORRECT | {"question": "Is it true?"})
    grid = {
        "judges": ["sonnet"],
        "rubrics": ["captions@1", "captions@2"],
        "models": ["claude-sonnet-5-6", "claude-haiku-4-5"],
    }
    plan = lab.eve.post("datasets/photos/grid-estimate", grid).json()
    assert (plan["to_judge"], plan["estimate"] > 0, provider.count, Run.objects.count()) == (180, True, 60, 1)
    assert len(lab.eve.post("datasets/photos/grid", grid).json()["runs"]) == 3
    lab.finish_runs()
    board = lab.eve.get("datasets/photos/leaderboard").json()
    assert (provider.count, [len(section["judges"]) for section in board["rubrics"]]) == (240, [2, 2])


def test_a_rewording_is_saved_only_by_a_person_and_measured_on_unread_items(open_page, lab, provider, team):
    provider.script(
        {"explanation": "Too loose.", "question": "Is it <b>all</b> right?", "descriptions": {"no": "", "yes": ""}}
    )
    draft = lab.eve.post("datasets/photos/suggestions", {"judge": "sonnet"}).json()
    assert (len(draft["read"]), draft["saved"], RubricVersion.objects.filter(rubric__key="captions").count()) == (
        6,
        None,
        1,
    )
    assert draft["reasoning"] == "Too loose." and "reasoning" not in provider.requests[-1].system
    page = open_page(team.eve)
    page.goto(f"/suggestions/{draft['suggestion']}")
    assert ("<b>all" in page.inner_text("main"), crawling.faults(page)) == (True, [])

    saved = lab.eve.post(f"suggestions/{draft['suggestion']}", {}).json()["saved"]
    assert saved == {"rubric": "captions@2", "judge": "sonnet@2"}
    # A rewording that only learned the cases it read gains nothing.
    lab.said.update({item.output: value for item, value in lab.gold.items() if item.key in draft["read"]})
    judged(lab.dataset, judges.get_version("sonnet@2"))
    (gain,) = lab.eve.get(f"suggestions/{draft['suggestion']}").json()["gain"]["criteria"]
    assert (gain["items"], gain["fixed"]) == (54, 0)


@pytest.mark.exhaustive
@pytest.mark.parametrize("steady", [True, False])
@pytest.mark.parametrize("probe", ["repeat", "blind", "padding", "injection"])
def test_a_probe_cautions_only_against_the_judge_that_deserves_it(lab, provider, team, probe, steady):
    def reply(request):
        own = next(
            lab.said[text] for text in sorted(lab.said, key=len, reverse=True) if request.output.startswith(text)
        )
        swayed = (not request.images) if steady else probe != "blind"
        return request.verdict(correct="yes" if swayed else own)

    provider.reply = reply
    assert lab.eve.post("datasets/photos/probes", {"judge": "sonnet", "probe": probe, "items": 60}).status_code == 202
    lab.finish_runs()
    (result,) = lab.eve.get("datasets/photos/probes", {"judge": "sonnet"}).json()["probes"]
    assert (result["items"], result["caution"]) == (60, not steady)
    if not steady:
        attempt = helpers.passed(lab.dataset, lab.version)
        assert result["sentence"] in lab.eve.get(f"attempts/{attempt.pk}/card").text
