"""`calibrant grade`."""

import csv
import json

import pytest

from judging.extraction.reports import bulk

TRUTH = {"number": "INV-7", "buyer": "Globex", "total": "100.00", "date": "2026-03-09"}
SOURCE = "Invoice INV-7 to Globex, 9 Mar 2026. Total $100.00"
# Correct of 50, as published with the receipts.
RECEIPTS = {
    "claude-haiku-4.5": [41, 38, 44, 35],
    "qwen2.5-vl-7b": [48, 48, 48, 42],
    "qwen2.5-vl-7b-lora": [48, 44, 49, 38],
}


def item(key, model="a", source=SOURCE, **changes):
    return {
        "id": key,
        "output": TRUTH | changes,
        "reference": TRUTH,
        "source_text": source,
        "metadata": {"model": model},
    }


@pytest.fixture
def grade(cli, tmp_path, django_assert_num_queries):
    def run(rows, *flags):
        (tmp_path / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        with django_assert_num_queries(0):
            return cli("grade", tmp_path / "items.jsonl", *flags)

    return run


@pytest.fixture
def baseline(grade, tmp_path):
    def save(rows, *flags):
        (tmp_path / "baseline.json").write_text(grade(rows, "--json", *flags).out)
        return "--baseline", tmp_path / "baseline.json"

    return save


def test_it_gives_means_over_items_and_lists_each_hallucination(grade):
    rows = [item("a0") | {"images": ["absent.png"]}, item("a1", buyer="Initech", date=None)]
    report = grade(rows, "--json").data
    expected = {"items": 2, "precision": 5 / 6, "recall": 3 / 4, "f1": 11 / 14, "hallucination_rate": 1 / 6}
    assert {name: report[name] for name in expected} == pytest.approx(expected)
    assert report["hallucinations"] == [{"item": "a1", "field": "buyer", "value": "Initech"}]
    table = grade(rows)
    assert table.code == 0
    assert 'a1  buyer  "Initech"' in table.out
    assert table.out.splitlines()[1].split()[:6] == ["all", "2", "0", "0.833", "0.750", "0.786"]


def test_a_spreadsheet_gives_the_same_report(grade, cli, tmp_path):
    rows = [item("007", total="100.50"), item("a1", buyer="Initech")]
    with (tmp_path / "items.csv").open("w", encoding="utf-8-sig", newline="") as file:
        lines = [[row["id"], json.dumps(row["output"]), json.dumps(TRUTH), SOURCE] for row in rows]
        csv.writer(file, delimiter=";").writerows([["ID", "Output", "Reference", "Source text"], *lines])
    assert cli("grade", tmp_path / "items.csv", "--json").data == grade(rows, "--json").data


@pytest.mark.parametrize(("missing", "flags", "code"), [(2, [], 0), (3, [], 1), (3, ["--max-drop", 0.1], 0)])
def test_a_metric_may_fall_by_five_percent_of_its_value(grade, baseline, missing, flags, code):
    saved = baseline([item(f"a{n}") for n in range(10)])
    result = grade([item(f"a{n}", **{"buyer": None} if n < missing else {}) for n in range(10)], *saved, *flags)
    assert result.code == code
    assert ("Regression: recall was 1 and is now 0.925." if code else "No regression.") in result.out


def test_any_rise_in_hallucination_is_a_regression_and_a_fall_is_not(grade, baseline):
    clean = [item(f"a{n}") for n in range(100)]
    invented = [*clean[1:], item("b", buyer="Initech")]
    result = grade(invented, *baseline(clean), "--json")
    assert result.code == 1
    assert result.data["regressions"] == [{"group": None, "metric": "hallucination_rate", "before": 0, "after": 0.0025}]
    assert grade(clean, *baseline(invented)).code == grade(invented[::-1], *baseline(invented)).code == 0


def test_one_group_s_gain_does_not_hide_another_s_loss(grade, baseline):
    saved = baseline([item("1", "a"), item("2", "b", buyer=None)], "--by", "metadata.model")
    result = grade([item("1", "a", buyer=None), item("2", "b")], *saved, "--json")
    assert (result.code, {row["group"] for row in result.data["regressions"]}) == (1, {"a"})


def test_the_red_line_holds_only_where_grounding_was_checked(grade, baseline):
    line = "--max-hallucination", 0
    assert [grade([row], *line).code for row in (item("a"), item("a", buyer="Initech"))] == [0, 1]
    unchecked = grade([item("a", source="")], *line)
    assert (unchecked.code, "could not be checked" in unchecked.out) == (1, True)
    assert grade([item("a", source="")], *baseline([item("a")])).code == 1
    assert grade([item("a", source="")], "--json").data["hallucination_rate"] is None


def test_settings_come_from_a_file_and_flags_stand_over_it(grade, baseline, tmp_path):
    (tmp_path / "checks.yaml").write_text("tolerance: 0\nfields:\n  number: {pattern: '\\d+'}\n")
    rows, checks = [item("a", total="100.50")], ("--checks", tmp_path / "checks.yaml")
    assert grade(rows, *checks, "--json").data["f1"] == 0.5
    printed = grade(rows, *checks, "--tolerance", "0.01", *baseline(rows))
    assert 'a  total  "100.50"  for "100.00"' in printed.out
    assert 'a  number  "INV-7"  must match \\d+' in printed.out
    assert "other settings" in printed.err


def test_a_value_cannot_send_the_terminal_a_control_code(grade):
    assert "\x1b" not in grade([item("a\x1b[2J", **{"buyer\x1b": "\x1b[2J"})]).out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--day-order", "uk"], "day_order"),
        (["--max-edits", "3"], "max_edits"),
        (["--max-drop", "5"], "from 0 to 1"),
        (["--max-hallucination", "nan"], "from 0 to 1"),
        (["--by", "metadata.modle"], "no item has metadata.modle"),
        (["--baseline", __file__], "not what `calibrant grade --json` prints"),
        (["--checks", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_input_exits_2_with_its_cause(grade, flags, words):
    result = grade([item("a")], *flags)
    assert (result.code, result.out, words in result.err) == (2, "", True)


def test_a_bad_row_is_named(grade):
    result = grade([item("a"), {"id": "b"}])
    assert (result.code, "line 2" in result.err) == (2, True)


def test_the_published_counts_on_the_receipts(cli, shared, tmp_path):
    def counts(*flags):
        matching = "--by", "metadata.model", "--ignore-punctuation", "--tolerance", 0, "--json"
        report = cli("grade", shared / "data/sroie-receipts/items.jsonl", *matching, *flags).data
        correct = {part["group"]: {row["field"]: row["correct"] for row in part["fields"]} for part in report["groups"]}
        return {model: [correct[model][name] for name in ("vendor", "date", "total", "address")] for model in correct}

    (tmp_path / "checks.yaml").write_text("fields: {date: {type: text}}")
    assert counts("--checks", tmp_path / "checks.yaml") == RECEIPTS
    assert counts("--day-order", "dmy") == RECEIPTS | {"claude-haiku-4.5": [41, 45, 44, 35]}


def test_a_file_graded_in_parts_gives_the_same_report(cli, shared, monkeypatch):
    def report():
        flags = ["--by", "metadata.model", "--list", 100, "--json"]
        printed = cli("grade", shared / "data/sroie-receipts/items.jsonl", *flags).out
        return json.loads(printed, parse_float=lambda digits: round(float(digits), 9))

    whole = report()
    monkeypatch.setattr(bulk, "CHUNK_CHARACTERS", 10_000)
    assert (report(), len(whole["hallucinations"])) == (whole, 100)
