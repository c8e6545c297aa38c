"""Shards, image folders, and paths as other machines write them."""

import io

import pyarrow
import pytest
from pyarrow import parquet

from tests import factories
from tests.calibrant.importing import making


def shard(*keys):
    file = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist([{"id": key, "output": key} for key in keys]), file)
    return file.getvalue()


def lines(*keys):
    return making.jsonl({"id": key, "output": key} for key in keys)


def test_the_shards_of_a_split_are_one_table(door):
    files = {f"set/data/train-0000{at}-of-00002-{at}f.parquet": shard(f"a{at}", f"b{at}") for at in (1, 0)}
    door.imports("items", files | {"set/README.md": "", "set/dataset_infos.json": "{}"}, "set")
    assert making.items("key") == ["a0", "b0", "a1", "b1"]


def test_a_split_is_chosen_by_its_name(door):
    files = {f"set/{split}-{at}-of-2.jsonl": lines(f"{split}{at}") for split in ("train", "test") for at in (1, 2)}
    assert "test*.jsonl, " in door.refuses("items", files, "set")
    door.imports("items", files, "set", table="test")
    door.imports("items", files, "set", table="train-2-of-2.jsonl")
    assert making.items("key") == ["test1", "test2", "train2"]


def test_parts_are_read_in_the_order_of_their_numbers(door):
    door.imports("items", {f"set/part.{at}.csv": f"id,output\nk{at},x\n" for at in (10, 2)}, "set")
    assert making.items("key") == ["k2", "k10"]


@pytest.mark.parametrize(
    ("second", "content", "cause"),
    [("2-of-3", lines("b"), "only 2 are there"), ("1-of-2", lines("b"), "more than one saving")],
)
def test_shards_that_do_not_add_up_are_refused(door, second, content, cause):
    assert cause in door.refuses("items", {"set/a-0-of-3.jsonl": lines("a"), f"set/a-{second}.jsonl": content}, "set")
    assert not making.items("key")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("metadata.jsonl", '{"file_name": "cats/1.png", "output": "x"}', [1]),
        ("metadata.csv", "before_file_name,after_file_name,output\n2.png,cats/1.png,x", [2, 1]),
        ("metadata.csv", "file_name,output\n1.wav,x", []),
    ],
)
def test_an_image_folder_s_table_names_its_images(door, seeds, name, content, expected):
    files = {name: content, "cats/1.png": factories.png(1), "2.png": factories.png(2), "1.wav": "RIFF"}
    door.imports("items", {f"set/train/{path}": data for path, data in files.items()}, "set")
    assert seeds() == {"x": expected}


def test_paths_are_found_as_other_machines_write_them(door, seeds):
    paths = {
        r"Fotos\ÄPFEL 1.PNG": 1,
        "file://fotos/äpfel 1.png": 1,
        "FILE:fotos/%C3%A4pfel%201.png": 1,
        "file:///home/nobody/set/fotos/b.png": 2,
        r"C:\Users\ana\other\b.png": 3,
    }
    files = {"a.csv": making.delimited([["image", "output"], *([path, path] for path in paths)])}
    photos = {"fotos/äpfel 1.png": 1, "fotos/b.png": 2, "other/b.png": 3}
    door.imports("items", files | {name: factories.png(seed) for name, seed in photos.items()})
    assert seeds() == {path: [seed] for path, seed in paths.items()}


def test_one_file_never_stands_for_two_paths(door):
    files = {"a.csv": "image,output\nfile:///no/cats/1.png,x\nfile:///no/dogs/1.png,y", "1.png": factories.png()}
    assert "row 3: 'file:///no/dogs/1.png': there is no such file" in door.refuses("items", files)


def test_names_that_differ_only_in_case_are_not_guessed_between(door, seeds):
    photos = {"a.png": factories.png(1), "A.png": factories.png(2)}
    assert "no such file" in door.refuses(
        "items", {"a.zip": making.zipped(photos | {"a.csv": "image,output\na.PNG,x"})}
    )
    door.imports("items", {"a.zip": making.zipped(photos | {"a.csv": "image,output\nA.png,x"})})
    assert seeds() == {"x": [2]}


def test_an_upload_s_file_url_never_reaches_the_server(door, write, seeds):
    files = {"a.csv": f"image,output\n{write('secret.png', factories.png(1)).as_uri()},x", "b.png": factories.png()}
    if door.name == "upload":
        assert "no such file" in door.refuses("items", files)
    else:
        door.imports("items", files)
        assert seeds() == {"x": [1]}


@pytest.mark.parametrize(("folder", "name", "encoding"), [("", "发票1.png", "gbk"), ("資料/", "表1.png", "cp932")])
def test_a_zip_s_names_in_another_encoding_are_named_and_can_be_stated(door, seeds, folder, name, encoding):
    def packed(text_encoding):
        files = {folder + "a.csv": f"image,output\n{name},x".encode(text_encoding), folder + name: factories.png(1)}
        stand_ins = {str(at) * len(path.encode(encoding)): path for at, path in enumerate(files, 7)}
        data = making.zipped({stand_in: files[path] for stand_in, path in stand_ins.items()})
        for stand_in, path in stand_ins.items():
            data = data.replace(stand_in.encode(), path.encode(encoding))
        return {"a.zip": data}

    message = door.refuses("items", packed("utf-8"))
    assert "names in the ZIP are not UTF-8" in message
    assert "ncoding" in message
    door.imports("items", packed(encoding), encoding=encoding)
    assert seeds() == {"x": [1]}
