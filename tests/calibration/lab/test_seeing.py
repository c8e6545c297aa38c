"""The leaderboard, comparisons, groups and the disagreement browser."""

from annotations.models import Gold
from tests import factories
from tests.calibration.gate import helpers


def test_a_clear_gain_is_better_and_a_small_one_asks_for_more_labels(lab, cli):
    factories.add_verdicts(lab.dataset, "sharp", lab.gold | {lab.items[-1]: None})
    factories.add_verdicts(lab.dataset, "close", helpers.flipped(lab.gold, 10))

    def compare(a, b):
        return cli("compare", a, b, "--dataset", "photos", "--json").data["criteria"][0]

    clear, small = compare("sonnet", "sharp"), compare("sonnet", "close")
    assert (clear["finding"], clear["fixed"], clear["broken"], clear["items"]) == ("better", 12, 1, 60)
    assert compare("sharp", "sonnet")["sentence"] == "sonnet@1 is worse than sharp@1."
    assert (small["finding"], small["more_labels"] > 0) == ("cannot_tell", True)
    assert cli("compare", "sonnet", "sonnet@1", "--dataset", "photos").code == 2
    broken = lab.eve.get("datasets/photos/disagreements", {"judge": "sharp", "against": "sonnet", "show": "broken"})
    assert [case["id"] for case in broken.json()["items"]] == ["i59"]

    board = lab.eve.get("datasets/photos/leaderboard").json()
    rows = board["rubrics"][0]["judges"]
    assert (board["leader"], [row["judge"] for row in rows]) == ("sharp@1", ["sharp@1", "close@1", "sonnet@1"])
    assert [row["cost_per_thousand"] is None for row in rows] == [True, True, False]


def test_groups_show_where_it_fails_and_small_ones_are_marked(lab):
    found = lab.eve.get("datasets/photos/slices", {"field": "metadata.layout"}).json()
    groups = {
        one["group"]: (one["disagreements"], one["small"], round(one["kappa"]["value"], 2)) for one in found["groups"]
    }
    assert groups == {"dense": (12, True, -0.2), "plain": (0, False, 1.0)}


def test_the_browser_by_keyboard_tags_picks_and_sends_back(open_page, lab, team):
    page = open_page(team.eve)
    page.goto("/datasets/photos/disagreements")
    page.get_by_text("As the image shows.").wait_for()
    for keys, typed in [("t", "small print\n"), ("e", ""), ("j", ""), ("a", "Look again\n")]:
        with page.expect_navigation():
            page.keyboard.type(keys + typed)
    assert [mode.name for mode in lab.items[0].failure_modes.all()] == ["small print"]
    assert [one["id"] for one in lab.eve.get("datasets/photos/examples").json()["items"]] == ["i0"]
    assert Gold.objects.get(state="disputed").item == lab.items[1]
    by_mode = lab.eve.get("datasets/photos/slices", {"field": "failure mode"}).json()["groups"]
    assert ("small print", 1) in [(one["group"], one["items"]) for one in by_mode]
