"""Files for the import tests, and what a dataset holds afterwards."""

import base64
import csv
import io
import json
import zipfile

from annotations.models import Item, Label
from judging.models import Verdict
from tests import factories


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def delimited(grid, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(grid)
    return text.getvalue()


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


def workbook(**sheets):
    from openpyxl import Workbook

    book, file = Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def data_url(data=None, kind="image/png"):
    return f"data:{kind};base64,{base64.b64encode(data or factories.png()).decode()}"


def items(*fields, name="photos"):
    found = Item.objects.filter(dataset__name=name).order_by("pk")
    return list(found.values_list(*fields, flat=len(fields) == 1))


def labels(name="photos"):
    found = Label.objects.filter(item__dataset__name=name, status=Label.Status.VOTE)
    return {(x.item.key, x.person.username, x.definition.key): x.definition.value(x.level) for x in found}


def verdicts(name="photos"):
    found = Verdict.objects.filter(item__dataset__name=name)
    return {
        (x.item.key, x.version.judge.key, x.definition.key): x.failure or x.definition.value(x.level) for x in found
    }
