"""A file as people really save it gives what the clean one does."""

import io
import json

import pyarrow
import pytest
from django.db import transaction
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from annotations.models import Dataset
from tests.calibrant.importing import making

HEADER = ["id", "output", "reference"]
ROWS = [
    ["007", "1.10", "null"],
    ["2026-03-09", 'Two\nlines, "quoted"; é 中文', "NA"],
    ["1e5", "=SUM(A1)", "  TRUE "],
    ["long", "x" * 200_000, "no"],
]
GRID = [HEADER, *ROWS]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def _parquet(rows):
    file = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), file)
    return file.getvalue()


SAVED = {
    "clean.csv": making.delimited(GRID),
    "semicolons.csv": making.delimited(GRID, ";"),
    "tabs.tsv": making.delimited(GRID, "\t"),
    "mark.csv": making.delimited(GRID).encode("utf-8-sig"),
    "excel.txt": making.delimited(GRID, "\t").encode("utf-16"),
    "separator-line.csv": "sep=;\r\n" + making.delimited(GRID, ";"),
    "title.CSV": making.delimited(
        [["Batch 3, March"], [], [" ID ", "Output", "REFERENCE"], *ROWS[:2], ["", "", ""], *ROWS[2:]]
    ),
    "lines.jsonl": b"\xef\xbb\xbf" + making.jsonl(OBJECTS).replace(b"}\n", b"}\r\n\r\n"),
    "list.json": json.dumps(OBJECTS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "rows": OBJECTS}),
    "table.parquet": _parquet(OBJECTS),
    "packed.zip": making.zipped({"export/items.csv": making.delimited(GRID), "__MACOSX/._items.csv": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_text_as_typed_and_a_repeat_adds_nothing(bring, name):
    assert bring("items", name, SAVED[name])["added"] == 4
    assert making.items("key", "output", "reference") == list(map(tuple, ROWS))
    again = bring("items", "clean.csv", SAVED["clean.csv"])
    assert (again["added"], again["unchanged"]) == (0, 4)


def test_a_workbook_is_read_from_the_sheet_with_the_table(bring):
    book = making.workbook(Notes=[["Ask Ana"]], Data=[["Batch 3"], [], ["ID", "Output"], [7, 1.1], ["007", "yes"]])
    summary = bring("items", "book.xlsx", book)
    assert making.items("key", "output") == [("7", "1.1"), ("007", "yes")]
    assert "Read the sheet Data, and not: Notes." in summary["notes"]


def test_numbers_in_json_keep_their_digits(bring):
    bring("items", "a.jsonl", '{"id": 1.10, "output": {"total": 193.00, "code": 12345678901234567890}}')
    assert making.items("key", "output") == [("1.10", '{"total": 193.00, "code": 12345678901234567890}')]


def test_another_encoding_is_named_and_can_be_stated(bring):
    content = "id,output\na,发票\n".encode("gb18030")
    assert "--encoding" in bring("items", "a.csv", content, code=2)
    bring("items", "a.csv", content, "--encoding", "gb18030")
    assert making.items("output") == ["发票"]


texts = st.text(st.characters(codec="utf-8", exclude_characters="\x00"), max_size=12) | st.text(
    ',;\t|"\r\n a', max_size=8
)


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_any_text_comes_back_from_a_delimited_file(bring, pairs, separator):
    rows = [(f"i{n}", *pair) for n, pair in enumerate(pairs)]
    with transaction.atomic():
        bring("items", "a.csv", making.delimited([HEADER, *rows], separator))
        assert making.items("key", "output", "reference") == rows
        transaction.set_rollback(True)


@given(
    st.sampled_from(["clean.csv", "lines.jsonl", "list.json", "packed.zip"]), st.integers(0, 150), st.binary(max_size=6)
)
def test_a_damaged_file_is_read_or_refused_whole(cli, write, name, place, noise):
    whole = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    with transaction.atomic():
        done = cli("import", "items", write(name, whole[:place] + noise + whole[place + 3 :]), "--dataset", "photos")
        assert (done.code, Dataset.objects.exists()) in [(0, True), (2, False)]
        transaction.set_rollback(True)
