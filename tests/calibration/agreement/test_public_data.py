"""Published figures, reached through the product's own imports and commands."""

import csv

import pytest

PUBLISHED_SPEARMAN = {
    "google/gemini-2.5-flash@1": 0.802,
    "google/gemini-3-flash-preview@1": 0.803,
    "google/gemini-3.1-flash-lite-preview@1": 0.794,
    "openai/gpt-5@1": 0.820,
    "openai/gpt-5-mini@1": 0.794,
    "openai/gpt-5.2@1": 0.792,
    "openai/gpt-5.4@1": 0.764,
}


def test_the_formula_report(load, cli):
    load("formula-extraction", 0)
    report = cli("report", "--dataset", "d", "--json").data
    (people,), judges = report["humans"], {row["judge"]: row for row in report["judges"]}
    assert (people["items"], people["unresolved"], round(people["alpha"]["value"], 3)) == (250, 0, 0.722)
    assert {name: round(row["spearman_vs_mean"]["value"], 3) for name, row in judges.items()} == PUBLISHED_SPEARMAN
    found = [judges["openai/gpt-5@1"][name]["value"] for name in ("kappa", "kappa_unweighted", "spearman")]
    assert found == pytest.approx([0.7742, 0.1505, 0.7948], abs=5e-5)
    like_for_like = judges["openai/gpt-5@1"]["kappa_vs_people"], people["kappa_between"]
    assert [(round(one["value"], 3), one["n"]) for one in like_for_like] == [(0.729, 250), (0.722, 250)]
    assert "0.774 [0.70, 0.82]" in cli("report", "--dataset", "d").out


def test_the_formula_gate(load, cli):
    load("formula-extraction", 1)

    def gate(judge):
        done = cli("gate", judge, "--dataset", "d", "--json")
        return done.code, done.data["result"], done.data["attempts_left"]

    def rules(judge):
        (criterion,) = cli("card", judge, "--dataset", "d", "--json").data["criteria"]
        return [
            next(r["value"] for r in criterion["rules"] if r["rule"] == name) for name in ("kappa", "bound", "offset")
        ]

    assert gate("google/gemini-3-flash-preview") == (1, "not_passed", 2)
    assert gate("openai/gpt-5") == (0, "passed", 1)
    assert gate("openai/gpt-5.2") == (0, "passed", 0)
    assert gate("google/gemini-2.5-flash") == (3, "no_attempts_left", 0)
    assert rules("openai/gpt-5") == pytest.approx([0.774, 0.70, -0.58], abs=0.01)
    assert rules("openai/gpt-5.2") == pytest.approx([0.765, 0.69, -0.13], abs=0.01)
    assert cli("retire", "--dataset", "d").code == 0
    assert rules("google/gemini-3-flash-preview") == pytest.approx([0.677, 0.59, 1.24], abs=0.01)


def test_captions_that_share_a_photo(load, cli):
    with (load("flickr8k-expert", 0) / "agreement.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["against"].startswith("human median")]
    report = cli("report", "--dataset", "d", "--json").data
    found = {row["judge"]: round(row["kappa"]["value"], 4) for row in report["judges"]}
    assert found == {f"{row['rater']}@1": float(row["kappa_quadratic"]) for row in rows}


def test_texts_with_rotating_raters(load, cli):
    with (load("cebab-stars", 0) / "agreement.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["against"].startswith("human median")]
    report = cli("report", "--dataset", "d", "--json").data
    (people,) = report["humans"]
    assert len(report["judges"]) == len(rows) == 6
    assert {row["items"] for row in report["judges"]} == {711 - people["unresolved"]}
    assert people["alpha"]["low"] < people["alpha"]["value"] < people["alpha"]["high"]
