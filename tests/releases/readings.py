"""Pins how a release read files that are read otherwise now: `python -m tests.releases.readings CHECKOUT FILE.zip`.

The ZIP gets each file, and the rows that the checkout's program stored for it.
"""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from openpyxl import Workbook
from PIL import Image

CHAT = [{"role": "user", "content": "Describe"}]


def _merged():
    book, file = Workbook(), io.BytesIO()
    for row in (["instruction", "output"], ["Which colour?", "Blue"], [None, "Red"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(file)
    return file.getvalue()


def cases():
    """For each dataset, its files and the mapping that they came with."""
    later = {"group": "g1", "messages": CHAT, "output_a": "A", "output_b": "B", "output_images": "none.png"}
    Image.new("RGB", (8, 8), "blue").save(picture := io.BytesIO(), "PNG")
    folder = {"metadata.csv": "file_name,output\na.png,Blue", "a.png": picture.getvalue()}
    return {
        "later-fields": (
            {"a.json": json.dumps([{"id": "a", "output": "Blue"} | later, {"output": "Red"} | later])},
            {},
        ),
        "later-fields-dropped": ({"a.csv": "output,group\nBlue,g1"}, {"metadata": ""}),
        "image-folder": (folder, {}),
        "merged-cells": ({"a.xlsx": _merged()}, {}),
        "pandas": ({"a.json": '{"id": {"0": "a", "1": "b"}, "output": {"0": "Blue", "1": "Red"}}'}, {}),
        "total": ({"a.csv": "id,output,cost\na,Blue,2\nTotal,,2"}, {}),
        "path-through-a-list": (
            {"a.json": json.dumps([{"id": "a", "output": "Blue", "input": CHAT}])},
            {"instruction": "input.0.content"},
        ),
        "empty-mapping": ({"a.csv": "id,output,ideal\na,Blue,"}, {"reference": "ideal"}),
    }


def _stored(checkout, files, mapping):
    with tempfile.TemporaryDirectory() as home:
        for name, data in files.items():
            Path(home, name).write_bytes(data.encode() if isinstance(data, str) else data)
        flags = [f"--map={field}={column}" for field, column in mapping.items()]
        command = [sys.executable, "manage.py", "import", "items", Path(home, next(iter(files))), "--dataset=d", *flags]
        env = os.environ | {"CALIBRANT_HOME": f"{home}/data", "PYTHONPATH": str(checkout)}
        subprocess.run(command, cwd=checkout, env=env, check=True)
        with closing(sqlite3.connect(next(Path(home, "data").glob("*.sqlite3")))) as database:
            database.row_factory = sqlite3.Row
            return {
                table: [dict(row) for row in database.execute(f"SELECT * FROM annotations_{table}")]
                for table in ("import", "item")
            }


if __name__ == "__main__":
    members = {}
    for case, (files, mapping) in cases().items():
        members |= {f"{case}/{name}": data for name, data in files.items()}
        stored = _stored(Path(sys.argv[1]).resolve(), files, mapping)
        members[f"{case}.json"] = json.dumps({"files": list(files), "map": mapping} | stored)
    with zipfile.ZipFile(sys.argv[2], "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
