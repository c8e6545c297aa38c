import html
import json
import re

import pytest
from django.template import Context, Template
from django.template.loader import render_to_string
from hypothesis import given
from hypothesis import strategies as st

from annotations.core import json_fields
from annotations.core.errors import BadInput
from annotations.desk import markup
from tests import factories

TAGS = {"div", "p", "strong", "code", "pre", "br", "ul", "ol", "li", "blockquote", "details", "summary", "span"}
TAGS |= {"table", "thead", "tbody", "tr", "th", "td", "wbr"}


def shaped(text):
    return markup.as_html(text).partition("<details")[0]


def words(page):
    return html.unescape(re.sub(r"<[^>]*>", "", page))


@pytest.mark.parametrize(
    "text",
    [
        r"$\frac{a_1*b_2}{c_3*d} \\ \{x\}$",
        "$$\na\n+ b\n- c\n$$",
        r"\[ a**b \] and \(x_1\)",
        "x**2 + y**2 and 2*3*4 and __init__ and f(**a, **b)",
        "<img src=x onerror=alert(1)> ![a](http://example.org/a.png) [b](javascript:x) &amp;",
        "مرحبا 你好",
    ],
)
def test_formulas_code_and_html_stay_as_typed_alone_and_inside_markdown(text):
    assert words(shaped(text)) == text
    page = shaped(f"## Result\n\n{text}")
    assert "<strong>Result</strong>" in page
    assert text in words(page)


def test_unfenced_code_keeps_its_comments_and_indentation():
    code = "# add up\nfor x in y:\n    total += x"
    assert words(markup.as_html(code)) == code


def test_a_markdown_table_is_a_table_unless_that_would_hide_a_cell():
    table = "| a | b |\n|---|--:|\n| $5 | **$6** |"
    assert "<td>$5</td>\n<td><strong>$6</strong></td>" in shaped(table)
    assert "style=" not in shaped(table)
    assert words(markup.as_html(f"{table} hidden |")) == f"{table} hidden |"


def test_a_numbered_list_keeps_its_wrong_numbers():
    assert re.findall(r'value="(\d)"', shaped("## Steps\n1. a\n1. b\n4. c")) == ["1", "1", "4"]


@given(
    st.lists(st.sampled_from([*'<>&"`$|-\n []()!\\{}:', "**", "## ", "```", "|---|", "a", "1. ", "<b>"]), max_size=40)
)
def test_any_text_makes_only_known_tags_and_stays_reachable(parts):
    text = "".join(parts)
    page = markup.as_html(text)
    assert set(re.findall(r"</?(\w+)", page)) <= TAGS
    assert html.escape(text) in page


def test_json_in_a_fence_is_a_table_with_numbers_as_written():
    text = '```json\n{"total": 193.00, "lines": [{"a/b": "<x>"}], "tax": null}\n```'
    assert [(f.pointer, f.name, f.text) for f in json_fields.read(text)] == [
        ("/total", "total", "193.00"),
        ("/lines/0/a~1b", "lines[0].a/b", "<x>"),
        ("/tax", "tax", ""),
    ]
    assert "193.00</td>" in shaped(text)
    assert "&lt;x&gt;</td>" in shaped(text)


@pytest.mark.parametrize("text", ['{"a": 1, "a": 2}', '{"a": "\\ud800"}', "[" * 5000, "{}", "12", '{"a": 1} and so on'])
def test_json_that_a_table_would_misstate_is_plain_text(text):
    assert words(markup.as_html(text)) == text


def test_corrections_keep_each_fields_type_and_the_other_fields_digits():
    text = '{"id": "100", "total": 193.00, "tax": 0.10, "buyer": "Ng", "lines": [1]}'
    typed = {"/id": "101", "/total": " 198.00", "/tax": "0.10", "/buyer": "", "/lines/0": "007", "/date": "今天"}
    assert json_fields.corrected(text, json_fields.changes(text, typed)) == (
        '{"id": "101", "total": 198.00, "tax": 0.10, "buyer": null, "lines": ["007"], "date": "今天"}'
    )


@pytest.mark.parametrize("pointer", ["total", "/lines", "/lines/5", "/total/x", "", "/"])
def test_a_correction_to_no_field_is_refused(pointer):
    with pytest.raises(BadInput, match="no field"):
        json_fields.changes('{"total": 1, "lines": [1]}', {pointer: "2"})


KEYS = st.text("a/~01.", max_size=3)
DOCUMENTS = st.recursive(st.integers() | st.none() | KEYS, lambda part: st.lists(part) | st.dictionaries(KEYS, part))


@given(st.dictionaries(KEYS, DOCUMENTS, min_size=1), st.data())
def test_correcting_one_field_changes_that_field_alone(document, data):
    text = json.dumps(document)
    before = {field.pointer: field.text for field in json_fields.read(text)}
    pointer = data.draw(st.sampled_from(list(before)))
    after = json_fields.read(json_fields.corrected(text, json_fields.changes(text, {pointer: "new"})))
    assert {field.pointer: field.text for field in after} == before | {pointer: "new"}


def test_the_item_part_shows_images_and_every_text(db):
    dataset = factories.dataset()
    (item,) = factories.add_items(dataset, 1, pictures=True, reference="<Ref>", source_text="Source", context="Before")
    page = render_to_string("parts/item.html", {"item": item})
    assert f"/api/v1/items/{item.pk}/images/1?size=display" in page
    assert all(text in page for text in ["Describe it.", "Output 0", "&lt;Ref&gt;", "Source", "Before"])


def test_a_name_may_break_only_at_its_joints_and_stays_text():
    page = Template("{% load content %}{{ name|breakable }}").render(Context({"name": "line_items[0].<b>"}))
    assert page == '<span class="breakable">line_<wbr>items<wbr>[0]<wbr>.&lt;b&gt;</span>'
