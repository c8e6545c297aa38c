"""Images and text as they leave for a provider."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from annotations.images import image_store
from judging import harness
from judging.calls import redaction
from judging.llm import image_input
from judging.outcomes import ProviderFault
from tests import factories
from tests.judging import making

pytestmark = pytest.mark.django_db


@pytest.fixture
def sent(provider, item):
    def send(data, **settings):
        assert harness.judge(making.version(**settings), making.item(data)).answers[0].value == "yes"
        return making.opened(provider.requests[-1].images[0])

    return send


def test_a_phone_photo_is_sent_upright_and_without_its_exif(sent):
    photo = Image.new("RGB", (80, 40), "blue")
    photo.paste("red", (0, 0, 40, 40))
    exif = Image.Exif()
    exif[0x0112] = 6
    image = sent(making.saved(photo, "JPEG", exif=exif))
    assert image.size == (40, 80) and not image.getexif()
    assert image.getpixel((20, 10)) == pytest.approx((255, 0, 0), abs=4)


@pytest.mark.parametrize(
    ("image", "format", "colour"),
    [
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("CMYK", (9, 9), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("I;16", (9, 9), 32896), "PNG", (128, 128, 128)),
        (Image.new("RGB", (9, 9), "blue"), "GIF", (0, 0, 255)),
        (Image.new("RGB", (9, 9), "blue"), "WEBP", (0, 0, 255)),
    ],
)
def test_every_kind_of_image_is_sent_legible_as_png_or_jpeg(sent, image, format, colour):
    arrived = sent(making.saved(image, format))
    assert arrived.format in ("PNG", "JPEG") and arrived.getpixel((4, 4)) == pytest.approx(colour, abs=4)


def test_size_and_token_limits(sent):
    wide = making.saved(Image.new("RGB", (4096, 1024), "grey"))
    assert sent(wide).size == (2048, 512)
    assert sent(wide, image_side=400).size == (400, 100)
    assert sent(wide, image_tokens=16).size == (224, 56)


def test_an_image_is_prepared_once(sent, monkeypatch):
    data = making.saved(Image.new("RGBA", (30, 31), "teal"))
    first = sent(data)
    monkeypatch.setattr(image_store, "legible", None)
    assert sent(data).tobytes() == first.tobytes()


def test_more_than_twenty_images_get_the_smaller_side(provider, item):
    wide = making.saved(Image.new("RGB", (2040, 20)))
    harness.judge(making.version(), making.item(wide, *map(factories.png, range(20))))
    assert making.opened(provider.requests[0].images[0]).width == 2000


def test_a_byte_limit_lowers_quality_and_then_size():
    picture = image_input.encode(making.noise(300, 300), image_input.Limits(2048, 10_000))
    assert len(picture.data) <= 10_000 and picture.size[0] < 300


@given(st.integers(1, 20_000), st.integers(1, 20_000), st.integers(28, 3000), st.none() | st.integers(1, 5000))
def test_a_fitted_size_is_within_its_limits(width, height, side, tokens):
    fitted = image_input.SentImage(b"", "", image_input.Limits(side, 1, tokens).fit(width, height))
    assert 1 <= fitted.size[0] <= min(width, side) and 1 <= fitted.size[1] <= min(height, side)
    assert tokens is None or fitted.tokens <= tokens


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to ann.lee+x@mail.example.co.uk.", "Write to [e-mail]."),
        ("邮箱ann@example.com，电话13812345678。", "邮箱[e-mail]，电话[phone]。"),
        ("+44 20 7946 0958, (415) 555-0132, 415.555.0132 or 03-3362 4137", "[phone], [phone], [phone] or [phone]"),
        ("4111 1111 1111 1111, 3782-822463-10005, 5500005555555559", "[card number], [card number], [card number]"),
        *[(text, text) for text in ["2026-03-09 12:30", "7,450.00", "INV-100234", "4111111111111112", "0.1234567890"]],
    ],
)
def test_built_in_patterns(text, masked):
    assert redaction.redactor(["email", "phone", "card"], [])(text) == masked


def test_redaction_covers_what_is_sent_what_comes_back_and_the_record(provider, protocol, item):
    version = making.version(protocol, redact=["email"], redact_patterns=[r"ID\d+"], show_source_text=True)
    private = "ann@example.com ID42"
    provider.script(f"Is it {private}?", lambda request: request.verdict("The image shows bob@example.com and ID7."))
    fields = dict.fromkeys(["instruction", "context", "output", "reference", "source_text"], private)
    judgement = harness.judge(version, making.item(**fields))
    assert provider.requests[0].text.count("[e-mail] [redacted]") == 5
    assert judgement.answers[0].explanation == "The image shows [e-mail] and [redacted]."
    everything = [[r.body for r in provider.requests], [(call.request, call.reply) for call in judgement.calls]]
    assert "example.com" not in json.dumps(everything)


def test_a_pattern_never_changes_a_value(provider, two_criteria):
    provider.reply = lambda request: request.verdict("It has 3 faults.", quality=3)
    answer = harness.judge(making.version(redact_patterns=[r"\d"]), two_criteria).answers[1]
    assert (answer.value, answer.explanation) == (3, "It has [redacted] faults.")


@pytest.mark.parametrize("step", ["exists", "save"])
def test_storage_that_refuses_a_copy_stops_the_work_and_says_so(provider, item, monkeypatch, step):
    large = making.item(factories.png(size=(200, 200)))

    def refuse(*_):
        raise OSError("The bucket answered 403.")

    monkeypatch.setattr(image_input.default_storage, step, refuse)
    with pytest.raises(ProviderFault, match="Check the storage") as raised:
        harness.judge(making.version(image_side=56), large)
    assert raised.value.permanent and not provider.count
