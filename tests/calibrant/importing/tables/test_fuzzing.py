"""Whatever a file holds, it is imported whole or refused with a message, within caps on time and memory."""

import io
import json
import time
import tracemalloc
from contextlib import contextmanager, suppress
from functools import cache

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from annotations.core.errors import BadInput
from annotations.files import item_files
from annotations.files.formats import isolated
from annotations.files.formats.sheets import workbooks
from annotations.files.formats.sheets.marks import letters
from annotations.models import Dataset, Item
from tests import factories
from tests.calibrant.importing import making
from tests.calibrant.importing.tables import books

CPU_SECONDS, BYTES = 20, 200 * 2**20  # far above what these small files need: they catch work that runs away

_HEADINGS = ["id", "output", "image", "correct", "Ana", "columns", "data", "index", "ResponseId", "Response ID"]
_OTHERS = ["0", "1", "a.b", "```", "R_1", '{"ImportId":1}', "file:///C:/A.PNG", "file:%00", "\ufffc", "[", "é"]
words = st.sampled_from(["", "", "", " ", *_HEADINGS, *_OTHERS])
grids = st.lists(st.lists(words, max_size=5), max_size=6)
documents = st.recursive(
    words | st.none() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=15,
)
places = st.tuples(st.integers(0, 5), st.integers(1, 7))
names = places.map(lambda one: f"{letters(one[0])}{one[1]}")
ranges = st.tuples(places, st.integers(0, 3), st.integers(0, 3)).map(
    lambda one: f"{letters(one[0][0])}{one[0][1]}:{letters(one[0][0] + one[1])}{one[0][1] + one[2]}"
)


@contextmanager
def capped():
    started = time.process_time()
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < BYTES
        assert time.process_time() - started < CPU_SECONDS
    finally:
        tracemalloc.stop()


@pytest.fixture
def survives(write, monkeypatch):
    """Workbooks are read in this process, where a fault of ours is not taken for a damaged file."""
    monkeypatch.setattr(isolated, "stream", lambda reader, file, *given: reader(io.BytesIO(file.read()), *given))
    write("a.png", factories.png())

    def survives(name, content):
        path = write(name, content)
        with capped(), suppress(BadInput):
            for _ in item_files.read(path, keep=str):
                pass

    return survives


@given(grids)
def test_any_grid_of_text(survives, grid):
    survives("a.csv", making.delimited(grid))


@given(st.lists(documents, min_size=1, max_size=2), st.sampled_from(["a.json", "a.jsonl"]), st.sampled_from([None, 1]))
def test_any_json(survives, values, name, indent):
    survives(name, "\n".join(json.dumps(value, indent=indent) for value in values))


@st.composite
def sheets(draw):
    grid, merged, headed = draw(grids), draw(st.lists(ranges, max_size=3)), draw(st.booleans())
    linked, pictured = draw(st.lists(names, max_size=2)), draw(st.lists(names, max_size=3))
    book = books.xlsx(
        [["id", "image", "output"]] * headed + grid,
        links=dict.fromkeys(linked, "a.png"),
        pictures=list(enumerate(pictured)),
    )
    merges = "".join(f'<mergeCell ref="{one}"/>' for one in merged)  # unlike openpyxl's, these may overlap
    return books.edited(book, {"</sheetData>": f"</sheetData><mergeCells>{merges}</mergeCells>"})


@given(sheets())
def test_any_sheet(survives, book):
    survives("a.xlsx", book)


@pytest.mark.exhaustive
@settings(max_examples=30)
@given(st.tuples(st.just("a.xlsx"), sheets()) | st.tuples(st.just("a.json"), documents.map(json.dumps)))
def test_an_import_is_whole_or_leaves_nothing(survives, cli, write, file):
    with transaction.atomic():
        done = cli("import", "items", write(*file), "--dataset", "photos", "--json")
        assert (done.code, Dataset.objects.exists()) in [(0, True), (2, False)], done.err
        assert Item.objects.count() == (0 if done.code else done.data["added"])
        transaction.set_rollback(True)


@given(
    st.lists(st.sampled_from([*"aA./\\%:0é\x00", "..", "file:", "C:", ".png", "x" * 300]), max_size=6), st.booleans()
)
def test_any_path(survives, steps, packed):
    text = making.jsonl([{"image": "".join(steps), "output": "x"}])
    survives(*("a.zip", making.zipped({"a.jsonl": text, "a.png": factories.png()})) if packed else ("a.jsonl", text))


@cache
def _pictured():
    grid = [["id", "image", "output"], [1, "view", "x"], [2, None, "y"]]
    anchor = books.stretched(1, 1, 1, 2, 1)
    return books.members(books.xlsx(grid, ["B2:B3"], {"C2": "a.png"}, {"A2": "000"}, [(1, anchor)]))


@pytest.mark.process
@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"B2:B3"', b'"A1:XFD1048576"'),
        (b'ref="C2"', b'ref="A1:XFD1048576"'),
        (b"<row>1</row>", b"<row>99999999999</row>"),
        (b"<col>1</col>", b"<col>99999999999</col>"),
        (b"<row>1</row>", b"<row>-1</row>"),
        (b"<row>1</row>", b"<row>nan</row>"),
        (b"</wsDr>", b"<"),
        (b'formatCode="000"', b'formatCode="' + b"0 " * 40 + b'x"'),
    ],
)
def test_a_workbook_with_absurd_numbers(old, new):
    assert any(old in data for data in _pictured().values())
    book = making.zipped({name: data.replace(old, new) for name, data in _pictured().items()})
    try:
        _, *rows = isolated.stream(workbooks.as_shown, io.BytesIO(book), "Sheet")
    except BadInput as error:
        assert "damaged" in error.message
    else:
        assert len(rows) == 3
