"""What a column seems to hold, by its heading and its first values, where no field has that heading."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from annotations.files import media
from annotations.files.base.cells import plain, several
from annotations.files.base.folders import Folder

DEPTH = 4

_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"BM", b"II*\0", b"MM\0*", b"%PDF-")
_IMAGE_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif", b"WEBP")
_ENCODED_IMAGES = ("data:image/", "data:application/pdf", "iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR")

_HEADINGS = {
    "images": "image images img imgs photo photos picture pictures pic scan screenshot thumbnail figure bild foto "
    "imagen imagem immagine изображение фото 图片 圖片 图像 照片 画像 写真 이미지 사진",
    "instruction": "input inputs question questions query prompt prompts instruction instructions request problem "
    "usermessage frage eingabe anweisung pregunta entrada instrucción pergunta domanda consigne requête vraag pytanie "
    "soru вопрос запрос 问题 問題 提问 输入 指令 提示词 質問 入力 指示 질문 입력 سؤال",
    "reference": "reference references expected ideal target gold golden gt truth groundtruth answer answers solution "
    "referenz lösung musterlösung antwort referencia respuesta resposta référence réponse attendue risposta эталон "
    "ответ 答案 标准答案 参考答案 正确答案 参考 正解 模範解答 정답",
}
_WORDS = {field: set(map(plain, words.split())) for field, words in _HEADINGS.items()}
# With one of these, a heading is about the thing and does not hold it.
_ABOUT = re.compile(
    r"ids?|no|number|index|type|role|category|kind|tokens?|count|length|lang(uage)?|version|source|format|score|"
    r"time|date|cost|model|name"
)


def is_binary(value: Any) -> bool:
    return any(isinstance(leaf, bytes) and not _is_text(leaf) for _, leaf in leaves("", value))


def embeds_images(examples: Sequence[Any]) -> bool:
    """Whether the cells hold the bytes of images."""
    found = [leaf for value in examples for _, leaf in leaves("", value) if isinstance(leaf, bytes)]
    return any(map(is_binary, found)) and all(
        data.startswith(_IMAGE_STARTS) or any(brand in data[:12] for brand in _IMAGE_BRANDS) for data in found
    )


def fields(column: str, examples: Sequence[Any]) -> dict[str, str]:
    """Each item field that the column looks like, with the column or the path within it that would fill the field."""
    if embeds_images(examples):
        return {"images": column}
    texts = defaultdict(list)
    for path, leaf in (pair for value in examples for pair in leaves(column, value)):
        texts[path].append(leaf)
    found = {}
    for path, some in texts.items():
        if field := _field(path, some):
            found[field] = re.sub(r"\.\d+$", "", path) if field == "images" and path != column else path
    return found


def leads_to_images(column: str, examples: Sequence[Any], folder: Folder) -> bool:
    """Whether its first cell holds an image, or the address of one that can be had."""
    first = next((leaf for value in examples for one in several(value) for _, leaf in leaves(column, one)), None)
    if not isinstance(first, str):
        return isinstance(first, bytes)
    return first.startswith(("http://", "https://", *_ENCODED_IMAGES)) or bool(len(first) < 2000 and folder.find(first))


def _field(path: str, examples: Sequence[Any]) -> str:
    words = {plain(word) for word in re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path[:300]))}
    named = [field for field, known in _WORDS.items() if known & {*words, plain(path)}]
    texts = [one.strip() for one in examples if isinstance(one, str)]
    first = [one for text in texts for one in several(text)[:1] if isinstance(one, str)]
    if _most(first, [_is_image(one, "images" in named) for one in first]):
        return "images"
    if any(map(_ABOUT.fullmatch, words)):
        return ""
    if "reference" in named:
        return "reference"
    asks = _most(texts, [text.endswith(("?", "？", "؟")) and len(text) > 3 for text in texts])
    return "instruction" if asks or ("instruction" in named and any(not text.isdigit() for text in texts)) else ""


def _most(examples: Sequence[Any], hits: Sequence[bool]) -> bool:
    return 2 * sum(hits) > len(examples)


def _is_image(text: str, named: bool) -> bool:
    is_url = text.lower().startswith(("http://", "https://"))
    return text.startswith(_ENCODED_IMAGES) or (len(text) < 2000 and media.is_image_name(text)) or (named and is_url)


def leaves(path: str, value: Any, depth: int = DEPTH) -> Iterator[tuple[str, Any]]:
    """The plain values within a cell, each with its path. The first of a list of texts stands for them all."""
    if not isinstance(value, dict | list):
        if value is not None:
            yield path, value
    elif depth:
        parts = list(value.items() if isinstance(value, dict) else enumerate(value))[:50]
        if all(isinstance(part, str) for _, part in parts) and isinstance(value, list):
            parts = parts[:1]
        for name, part in parts:
            yield from leaves(f"{path}.{name}", part, depth - 1)


def _is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False
