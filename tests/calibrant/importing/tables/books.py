"""Workbooks with merged cells, links and pictures, as Excel, WPS Office and LibreOffice write them."""

import io
import zipfile

from openpyxl import Workbook
from openpyxl.drawing.image import Image
from openpyxl.drawing.spreadsheet_drawing import AnchorMarker, OneCellAnchor, TwoCellAnchor
from openpyxl.drawing.xdr import XDRPositiveSize2D

from tests import factories
from tests.calibrant.importing import making

POINT = 12_700
_R = 'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"'


def xlsx(grid, merged=(), links=None, formats=None, pictures=(), heights=None):
    """Each of the `pictures` is a seed with a cell's name or an anchor."""
    book, file = Workbook(), io.BytesIO()
    sheet = book.active
    for row in grid:
        sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for cell, link in (links or {}).items():
        sheet[cell].hyperlink = link
    for cell, code in (formats or {}).items():
        sheet[cell].number_format = code
    for row, height in (heights or {}).items():
        sheet.row_dimensions[row].height = height
    for seed, anchor in pictures:
        sheet.add_image(Image(io.BytesIO(factories.png(seed))), anchor)
    book.save(file)
    return file.getvalue()


def hanging(column, row, down, height):
    """An anchor some points down a cell, counted from 0."""
    return OneCellAnchor(AnchorMarker(column, 0, row, down * POINT), XDRPositiveSize2D(9 * POINT, height * POINT))


def stretched(column, row, down, last_row, last_down):
    start, end = AnchorMarker(column, 0, row, down * POINT), AnchorMarker(column, POINT, last_row, last_down * POINT)
    return TwoCellAnchor(_from=start, to=end)


def members(data):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        return {name: book.read(name) for name in book.namelist()}


def edited(data, replaced, added=None, parts=None):
    """With texts of the sheet `replaced`, members `added`, and the workbook referring to `parts` by their kind."""
    files = members(data) | (added or {})
    for old, new in replaced.items():
        assert old.encode() in files["xl/worksheets/sheet1.xml"]
        files["xl/worksheets/sheet1.xml"] = files["xl/worksheets/sheet1.xml"].replace(old.encode(), new.encode())
    more = "".join(
        f'<Relationship Id="{kind}" Type="x/{kind}" Target="{path}"/>' for kind, path in (parts or {}).items()
    )
    listed = files["xl/_rels/workbook.xml.rels"].decode().replace("</Relationships>", f"{more}</Relationships>")
    return making.zipped(files | {"xl/_rels/workbook.xml.rels": listed})


def _media(seeds, listed_in, folder):
    listed = "".join(f'<Relationship Id="r{seed}" Type="x/image" Target="{folder}/{seed}.png"/>' for seed in seeds)
    files = {f"xl/media/{seed}.png": factories.png(seed) for seed in seeds}
    return files | {listed_in: f"<Relationships>{listed}</Relationships>"}


def placed_in_cells(grid, seeds):
    """Excel's "Place in Cell", in the cells that hold `@` and a seed. Each list that leads to it has its own order."""
    last = len(seeds) - 1
    blocks = "".join(f'<bk><extLst><ext><rvb i="{last - at}"/></ext></extLst></bk>' for at in range(len(seeds)))
    records = "".join(f'<bk><rc t="1" v="{at}"/></bk>' for at in range(len(seeds)))
    values = "".join(f'<rv s="0"><v>5</v><v>{last - at}</v></rv>' for at in range(len(seeds)))
    rels = "".join(f'<rel r:id="r{seed}"/>' for seed in seeds)
    added = _media(seeds, "xl/richData/_rels/rel.xml.rels", "../media") | {
        "xl/metadata.xml": f'<metadata><futureMetadata name="XLRICHVALUE">{blocks}</futureMetadata>'
        f"<valueMetadata>{records}</valueMetadata></metadata>",
        "xl/richData/values.xml": f"<rvData>{values}</rvData>",
        "xl/richData/keys.xml": '<all><s><k n="CalcOrigin"/><k n="_rvRel:LocalImageIdentifier"/></s></all>',
        "xl/richData/rel.xml": f"<richValueRels {_R}>{rels}</richValueRels>",
    }
    parts = {
        "sheetMetadata": "metadata.xml",
        "rdRichValue": "richData/values.xml",
        "rdRichValueStructure": "richData/keys.xml",
        "richValueRel": "richData/rel.xml",
    }
    cells = {
        f't="inlineStr"><is><t>@{seed}</t></is>': f't="e" vm="{at}"><v>#VALUE!</v>' for at, seed in enumerate(seeds, 1)
    }
    return edited(xlsx(grid), cells, added, parts)


def placed_by_wps(grid, seeds):
    listed = "".join(f'<pic><cNvPr name="ID_{seed}"/><blip r:embed="r{seed}"/></pic>' for seed in seeds)
    added = _media(seeds, "xl/_rels/cellimages.xml.rels", "media") | {"xl/cellimages.xml": f"<all {_R}>{listed}</all>"}
    call = 't="str"><f>_xlfn.DISPIMG("ID_{0}",1)</f><v>=DISPIMG("ID_{0}",1)</v>'
    cells = {f't="inlineStr"><is><t>@{seed}</t></is>': call.format(seed) for seed in seeds}
    return edited(xlsx(grid), cells, added, {"cellImage": "cellimages.xml"})


def ods_cell(text="", more="", inside=""):
    kind = "" if "value-type" in more or not text else 'office:value-type="string"'
    return f"<table:table-cell {kind} {more}>{text and f'<text:p>{text}</text:p>'}{inside}</table:table-cell>"


def ods(rows, added):
    """Each row is a list of cells' XML."""
    names = {"office": "office", "table": "table", "text": "text", "draw": "drawing"}
    spaces = " ".join(f'xmlns:{one}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for one, name in names.items())
    body = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    content = (
        f'<office:document-content {spaces} xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>'
        f'<office:spreadsheet><table:table table:name="One">{body}</table:table></office:spreadsheet>'
        "</office:body></office:document-content>"
    )
    files = {"mimetype": "application/vnd.oasis.opendocument.spreadsheet", "META-INF/manifest.xml": "<manifest/>"}
    return making.zipped(files | {"content.xml": content} | added)
