"""A workbook gives what it shows: merged cells, padded numbers, links and pictures."""

import pytest

from annotations.files.formats.sheets.xlsx import padded
from tests import factories
from tests.calibrant.importing import making
from tests.calibrant.importing.tables import books
from tests.calibrant.importing.tables.books import ods_cell

PHOTOS = {"a.png": factories.png(1), "my pics/b.png": factories.png(2)}
HEAD = ["id", "image", "output"]


def left_out(table):
    return [(part.kind, part.detail.partition(";")[0]) for part in table.parts if not part.used]


def test_a_merged_cell_holds_for_every_row_that_it_covers(door, seeds):
    grid = [
        [None, "Batch 3"],
        [None, "id", "image", "instruction", "output"],
        [None, "m1", "a.png", "Describe", "one"],
        [None, "m2", None, None, "two"],
        [None, "Second day"],
        [None, "m3", "open", "Count", "three"],
        [None, "m4", None, None, "four"],
    ]
    book = books.xlsx(grid, ["B1:E1", "C3:C4", "D3:D4", "B5:E5", "C6:C900"], {"C6": "my%20pics/b.png"})
    door.imports("items", {"a.xlsx": book} | PHOTOS)
    assert making.items("key", "instruction") == [("m1", "Describe"), ("m2", "Describe"), ("m3", "Count"), ("m4", "")]
    assert seeds() == {"one": [1], "two": [1], "three": [2], "four": [2]}


def test_raters_merged_over_criteria_head_their_columns(door, photos):
    first, second, _ = making.items("key")
    grid = [
        ["item_id", "Ана", None, "Ben"],
        [None, "correct", "quality", "correct", "quality"],
        [first, "yes", 5, "no", 4],
        [second, "no", 2, None, 3],
    ]
    door.imports("labels", {"a.xlsx": books.xlsx(grid, ["A1:A2", "B1:C1", "D1:E1"])})
    assert {place: str(value) for place, value in making.labels().items()} == {
        (first, "Ана", "correct"): "yes",
        (first, "Ана", "quality"): "5",
        (first, "ben", "correct"): "no",
        (first, "ben", "quality"): "4",
        (second, "Ана", "correct"): "no",
        (second, "Ана", "quality"): "2",
        (second, "ben", "quality"): "3",
    }


def test_a_heading_merged_over_two_columns_is_one_column(rows):
    book = books.xlsx([["id", "output", None, "Modell"], ["a", "x", None, "m"]], ["B1:C1", "B2:C2"])
    assert rows("a.xlsx", book) == [{"id": "a", "output": "x", "Modell": "m"}]


def test_ids_are_read_as_the_sheet_shows_them(door):
    factories.dataset(version=factories.rubric(factories.CORRECT))
    door.imports("items", {"a.csv": "id,output\n0001,a\nINV-012,b\n1,c\n"})
    grid = [["item_id", "annotator", "correct"], [1, "Ana", "yes"], [12, "Ana", "no"]]
    door.imports("labels", {"a.xlsx": books.xlsx(grid, formats={"A2": "0000", "A3": '"INV-"000'})})
    assert making.labels() == {("0001", "ana", "correct"): "yes", ("INV-012", "ana", "correct"): "no"}


@pytest.mark.parametrize(
    ("number", "code", "shown"),
    [
        (7, "000", "007"),
        (12345, "000", "12345"),
        (1234, r"000\-000", "001-234"),
        (7, r"\A0", "A7"),
        (5, '"0:"00', "0:05"),
    ],
)
def test_a_format_pads_and_never_cuts(number, code, shown):
    assert padded(number, code) == shown


def test_other_formats_leave_a_number_as_it_is(rows):
    codes = {"B2": "0.00", "B3": "#,##0", "B4": '0" stars"', "B5": "000", "B6": "0%"}
    grid = [["id", "output"], *(["a", value] for value in (4, 1234, 5, 1.5, 1))]
    assert [row["output"] for row in rows("a.xlsx", books.xlsx(grid, formats=codes))] == ["4", "1234", "5", "1.5", "1"]


def test_a_link_under_images_is_followed_and_any_other_keeps_its_text(door, seeds):
    grid = [
        ["id", "Bild", "output"],
        ["p", "view", "linked"],
        ["q", '=HYPERLINK("my pics/b.png","view")', "formula"],
        ["a", '=HYPERLINK(A4&".png","view")', "joined"],
        ["r", "a.png", "stale"],
        ["s", "view", "elsewhere"],
    ]
    links = {"B2": "a.png", "C2": "a.png", "B5": "my pics/b.png", "B6": r"file:///C:\Users\ana\my%20pics\b.png"}
    door.imports("items", {"a.xlsx": books.xlsx(grid, links=links)} | PHOTOS, map={"images": "Bild"})
    assert seeds() == {"linked": [1], "formula": [2], "joined": [1], "stale": [1], "elsewhere": [2]}


def test_a_link_that_was_filled_down_follows_its_row(rows):
    filled = {
        't="inlineStr"><is><t>@1</t></is>': 't="str"><f t="shared" si="0">HYPERLINK($A$1&amp;A2,"see")</f><v>see</v>',
        't="inlineStr"><is><t>@2</t></is>': 't="str"><f t="shared" si="0"/><v>see</v>',
    }
    book = books.edited(books.xlsx([HEAD, ["1.png", "@1", "x"], ["2.png", "@2", "y"]]), filled)
    assert [row["image"] for row in rows("a.xlsx", book)] == ["id1.png", "id2.png"]


def test_one_link_may_cover_several_cells(rows):
    book = books.xlsx([HEAD, ["a", "view", "x"], ["b", "view", "y"]], links={"B2": "a.png"})
    found = rows("a.xlsx", books.edited(book, {'ref="B2"': 'ref="B2:B1048576"'}))
    assert [row["image"] for row in found] == ["a.png", "a.png"]


def test_a_picture_that_the_file_lacks_is_reported(table):
    files = books.members(books.xlsx([HEAD, ["a", None, "x"]], pictures=[(1, "B2")]))
    del files["xl/media/image1.png"]
    assert left_out(table("a.xlsx", making.zipped(files))) == [("pictures", "1")]


def test_an_image_formula_gives_its_address_or_is_reported(table):
    grid = [HEAD, ["a", '=_xlfn.IMAGE("https://example.org/a.png")', "x"], ["b", "=IMAGE(LOWER(A3))", "y"]]
    found = table("a.xlsx", books.xlsx(grid))
    assert [row["image"] for _, row in found.rows()] == [["https://example.org/a.png"], ""]
    assert left_out(found) == [("pictures", "1")]


@pytest.mark.parametrize(("make", "heading"), [(books.placed_in_cells, "image"), (books.placed_by_wps, "照片")])
def test_a_picture_in_a_cell_is_its_row_s_image(door, seeds, make, heading):
    grid = [["id", heading, "output"], ["a", "@3", "one"], ["b", None, "none"], ["c", "@1", "two"], ["d", "@2", "3"]]
    door.imports("items", {"a.xlsx": make(grid, [1, 2, 3])})
    assert seeds() == {"one": [3], "none": [], "two": [1], "3": [2]}
    assert making.items("metadata") == [{}] * 4


def test_a_picture_over_cells_belongs_to_the_row_that_it_lies_in(door, seeds):
    grid = [HEAD, *([name, None, name] for name in "abcdef")]
    pictures = [
        (1, "B2"),
        (2, books.hanging(1, 1, 30, 20)),
        (3, books.hanging(1, 1, 58, 50)),  # juts into the row above
        (4, books.stretched(1, 2, 57, 3, 55)),
        (5, books.hanging(1, 4, 0, 200)),  # taller than its row
        (6, "B6"),
    ]
    book = books.xlsx(grid, ["B6:B7"], pictures=pictures, heights=dict.fromkeys(range(2, 8), 60))
    door.imports("items", {"a.xlsx": book})
    assert seeds() == {"a": [1, 2], "b": [3], "c": [4], "d": [5], "e": [6], "f": [6]}


def test_pictures_beside_the_table_are_read_and_a_logo_is_reported(table):
    book = books.xlsx([[], ["id", "output"], ["a", "x"]], pictures=[(1, "A1"), (2, "D3"), (3, "A9"), (4, "C2")])
    found = table("a.xlsx", book)
    assert [row for _, row in found.rows()] == [{"pictures in column D": [factories.png(2)], "id": "a", "output": "x"}]
    assert found.implied == {"images": ["pictures in column D"]}
    assert left_out(found) == [("pictures", "3")]


def test_a_picture_over_the_reference_is_not_shown_as_an_input_unasked(table):
    found = table("a.xlsx", books.xlsx([["output", "reference"], ["x", "y"]], pictures=[(1, "B2")]))
    assert found.examples == {"pictures in column B": [[factories.png(1)]], "output": ["x"], "reference": ["y"]}
    assert not found.implied


def test_pictures_and_links_under_generated_images_are_no_input(table):
    grid = [["id", "Generated image", "output_images"], ["a", None, "view"]]
    found = table("a.xlsx", books.xlsx(grid, links={"C2": "a.png"}, pictures=[(1, "B2")]))
    assert found.examples == {"Generated image": [[factories.png(1)]], "id": ["a"], "output_images": ["a.png"]}
    assert not found.implied


def test_libreoffice_s_own_format_is_read_alike(door, seeds):
    picture = '<draw:frame><draw:image xlink:href="Pictures/x.png"/></draw:frame>'
    seven, eight = (ods_cell(f"00{n}", f'office:value-type="float" office:value="{n}"') for n in (7, 8))
    rows = [
        list(map(ods_cell, HEAD)),
        [seven, ods_cell(more='table:number-rows-spanned="2"', inside=picture), ods_cell("one")],
        [eight, "<table:covered-table-cell/>", ods_cell("two")],
        [ods_cell("c"), ods_cell('<text:a xlink:href="../my%20pics/b.png">view</text:a>'), ods_cell("three")],
    ]
    door.imports("items", {"a.ods": books.ods(rows, {"Pictures/x.png": factories.png(3)})} | PHOTOS)
    assert making.items("key") == ["007", "008", "c"]
    assert seeds() == {"one": [3], "two": [3], "three": [2]}


def test_the_first_release_s_reading_is_cell_by_cell(rows):
    book = books.xlsx([HEAD, [1, "view", "x"], [2, None, "y"]], ["B2:B3"], {"B2": "a.png"}, {"A2": "00"}, [(1, "D2")])
    assert [list(row.values()) for row in rows("a.xlsx", book, released=True)] == [["1", "view", "x"], ["2", "", "y"]]


def test_the_preview_shows_a_workbook_s_pictures(upload):
    factories.dataset()
    page = upload({"a.xlsx": books.xlsx([["id", "Foto", "output"], ["a", None, "x"]], pictures=[(1, "B2")])})
    assert "data:image/jpeg;base64," in page.content.decode()
