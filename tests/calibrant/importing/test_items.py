"""What an import does with items: ids, images, PDFs, attachments and supplements."""

import base64
import hashlib
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from annotations.datasets import items
from annotations.files.base import limits
from annotations.images import image_store
from annotations.models import Dataset, Item
from calibrant.importing.writing import item_writing
from tests import factories
from tests.calibrant.importing import making


def test_all_bad_rows_come_back_by_number_and_nothing_is_added(bring, write):
    write("empty.png", b"")
    write("text.png", "hello")
    write("cut.png", factories.png(size=(300, 300))[:200])
    write("good.png", factories.png())
    names = ["good.png", "missing.png", "empty.png", "text.png", "cut.png"]
    said = bring("items", "a.csv", making.delimited([["output", "image"], *(["x", name] for name in names)]), code=2)
    lines = [line for line in said.splitlines() if line.startswith("a.csv")]
    assert [line.split(":")[0] for line in lines] == [f"a.csv, row {number}" for number in (3, 4, 5, 6)]
    for line, cause in zip(lines, ["no such file", "is empty", "not a JPEG", "damaged"], strict=True):
        assert cause in line
    assert not Dataset.objects.exists()


def test_images_come_as_paths_data_urls_or_base64_in_their_order(bring, write):
    first, second = factories.png(1), factories.png(2)
    write("图片/a b#1.png", first)
    rows = [
        {"id": "two", "output": "x", "images": [making.data_url(second), "图片/a b#1.png"]},
        {"id": "bare", "output": "x", "images": base64.b64encode(first).decode()},
        {"id": "none", "output": "x"},
    ]
    assert bring("items", "a.jsonl", making.jsonl(rows))["without_images"] == 1
    assert [list(map(image_store.read, names)) for names in making.items("images")] == [[second, first], [first], []]


def test_an_id_keeps_its_content_and_a_copy_stays_on_its_side(bring):
    rows = [{"id": f"a{n}", "output": f"Text {n}"} for n in range(20)]
    bring("items", "a.jsonl", making.jsonl(rows))
    said = bring("items", "b.jsonl", making.jsonl([rows[0], rows[1] | {"output": "Other"}]), code=2)
    assert "b.jsonl, line 2: the id 'a1' is already in the dataset with other content" in said
    copies = [row | {"id": f"b{row['id']}"} for row in rows]
    assert bring("items", "c.jsonl", making.jsonl(copies), "--development")["duplicates"] == 20
    sides = making.items("split__kind")
    assert sides[:20] == sides[20:]
    assert set(sides) == {"sealed", "development"}


@given(
    st.fixed_dictionaries(
        dict.fromkeys(["key", "instruction", "output", "context", "environment_state"], st.just("") | st.text())
        | {"images": st.lists(st.text()), "metadata": st.dictionaries(st.text(), st.text() | st.integers())}
    )
)
def test_stored_hashes_are_those_of_the_fields_as_sorted_json(fields):
    def digest(*names):
        return hashlib.sha256(json.dumps([fields[name] for name in names], sort_keys=True).encode()).hexdigest()[:32]

    item = items.build(**fields)
    if not any(fields[name] for name in ("images", "instruction", "context", "output")):
        fields["output"] = [fields["key"]]
    assert item.content_hash == digest("images", "instruction", "output", "context", "environment_state", "metadata")
    assert item.picture == (item.images[0][:32] if item.images else digest("instruction", "context", "output"))


def test_a_long_file_keeps_every_row_in_order_and_sees_a_conflict_far_apart(bring, monkeypatch):
    monkeypatch.setattr(item_writing, "WRITTEN_AT_ONCE", 1800)
    rows = [{"id": f"a{n}", "output": f"{n}%s?", "reference": f"r{n}", "metadata": {"n": n}} for n in range(2400)]
    bring("items", "a.jsonl", making.jsonl(rows[:7]))
    said = bring("items", "b.jsonl", making.jsonl([*rows, rows[8] | {"reference": "other"}]), code=2)
    assert "line 2401: the id 'a8' is also on line 9 with another reference" in said
    summary = bring("items", "c.jsonl", making.jsonl([*rows, rows[8]]))
    assert (summary["added"], summary["unchanged"], summary["without_images"]) == (2393, 8, 2393)
    stored = Item.objects.order_by("pk").values_list("key", "output", "reference", "metadata")
    assert list(stored) == [tuple(row.values()) for row in rows]


def test_a_missing_reference_can_be_supplied_once(bring):
    bring("items", "a.csv", "id,output\na,x\n")
    assert bring("items", "b.csv", "id,output,reference\na,x,y\n")["supplemented"] == 1
    assert "with another reference" in bring("items", "c.csv", "id,output,reference\na,x,z\n", code=2)
    assert bring("items", "a.csv", "id,output\na,x\n")["unchanged"] == 1
    assert making.items("reference") == ["y"]


def test_columns_are_mapped_and_a_dry_run_saves_nothing(bring):
    sheet, flags = "Ref,Answer,Model\n1,x,v2\n", ["--map", "id=ref", "--map", "output=Answer"]
    assert "no column holds the output" in bring("items", "a.csv", sheet, code=2)
    assert bring("items", "a.csv", sheet, *flags, "--dry-run")["added"] == 1
    assert not Dataset.objects.exists()
    bring("items", "a.csv", sheet, *flags)
    assert making.items("key", "output", "metadata") == [("1", "x", {"Model": "v2"})]


def _pdf(*pages):
    """A PDF whose pages are drawn by the given content streams."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for n, drawing in enumerate(pages):
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 216 144]{font}/Contents {4 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, text in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{text}\nendobj\n"
    return f"{body}{table}trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF"


def _text(x, y, text):
    return f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET "


def test_a_pdf_becomes_page_images_and_its_tables_markdown(bring, write):
    cells = [(20, 80, "Part"), (100, 80, "Price"), (20, 60, "Bolt"), (100, 60, "7.50")]
    table = "".join(f"{x} {y} 80 20 re S " + _text(x + 4, y + 6, text) for x, y, text in cells)
    write("a.pdf", _pdf(_text(20, 100, "Invoice 41"), table))
    write("more.csv", "Tax;Rate\nVAT;20\n")
    write("more.xlsx", making.workbook(Rates=[["Tax", "Rate"], ["VAT", 20]]))
    rows = [
        {"output": "a", "images": "a.pdf"},
        {"output": "b", "images": "a.pdf", "source_text": "Given", "attachments": ["more.csv", "more.xlsx"]},
    ]
    bring("items", "a.jsonl", making.jsonl(rows))
    read, given = Item.objects.order_by("pk")
    assert [Image.open(io.BytesIO(image_store.read(name))).size for name in read.images] == [(600, 400)] * 2
    assert read.source_text == "Invoice 41\n\n| Part | Price |\n| --- | --- |\n| Bolt | 7.50 |"
    rates = "| Tax | Rate |\n| --- | --- |\n| VAT | 20 |"
    assert given.source_text == f"Given\n\n{rates}\n\n## Rates\n\n{rates}"
    assert (read.source_text_origin, given.source_text_origin) == ("PDF text layer", "attachment")


def _many_pixels():
    file = io.BytesIO()
    Image.new("1", (16_000, 16_000)).save(file, "PNG")
    return file.getvalue()


def _far_cell():
    """A few kilobytes whose one far cell makes the sheet seventeen billion cells large."""
    with zipfile.ZipFile(io.BytesIO(making.workbook(Data=[["id", "output"], ["a", "b"]]))) as book:
        members = {name: book.read(name) for name in book.namelist()}
    far = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    return making.zipped({name: data.replace(b"</sheetData>", far) for name, data in members.items()})


def _with_image(data):
    return making.jsonl([{"output": "x", "images": making.data_url(data)}])


PAST_A_LIMIT = {
    "pixels.jsonl": (lambda: _with_image(_many_pixels()), "million pixels"),
    "pages.jsonl": (lambda: _with_image(_pdf(*[""] * (limits.PDF_PAGES + 1)).encode()), "limited to 100 pages"),
    "text.csv": (lambda: "output\n" + "x" * (limits.TEXT_CHARACTERS + 1), "limited to 2,000,000 characters"),
    "deep.json": (lambda: "[" * 100_000, "nesting is limited"),
    "deep.jsonl": (lambda: '{"output": ' + "[" * 100_000, "nested too deeply"),
    "columns.csv": (lambda: "output" + "".join(f",c{n}" for n in range(2_000)) + "\nx", "1,000 columns"),
    "far.xlsx": (_far_cell, "limit"),
    "rubric.zip": (
        lambda: making.zipped({"items.csv": "output\nx", "labels.csv": "", "rubric.yaml": "[" * 9_000}),
        "nest",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(site, write, name):
    make, cause = PAST_A_LIMIT[name]
    done = site.run("import", "items", write(name, make()), "--dataset", "photos", limits="-d 700000 -t 60")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr[-500:]


def test_a_zip_that_unpacks_past_the_limit_is_refused_unread(bring, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    packed = making.zipped({"items.csv": "output\nx", "zeros.png": bytes(2 * limits.MIB)})
    assert "limited to 1 MiB when unpacked" in bring("items", "a.zip", packed, code=2)


def test_a_terminal_that_cannot_show_a_heading_still_gets_the_summary(site, write):
    site.env["PYTHONIOENCODING"] = "ascii"
    done = site.run("import", "items", write("a.csv", "id,output,发票\na,x,y\n"), "--dataset", "photos")
    assert done.returncode == 0, done.stderr
    assert r"Columns kept as metadata: \u53d1\u7968." in done.stdout
