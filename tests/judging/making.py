import io
import random

from PIL import Image

from annotations.datasets import items
from annotations.images import image_store
from annotations.models import SYSTEM
from judging.versions import judges

MODELS = {"anthropic": "claude-sonnet-5-6", "openai": "gpt-test"}


def version(provider="anthropic", key="sonnet", rubric="captions", **settings):
    """A judge version under a rubric that exists."""
    return _added(provider, key, rubric, **settings)


def _added(provider, key, rubric, **settings):
    model = {"model": MODELS[provider]} if provider in MODELS else {}
    spec = judges.read_spec({"key": key, "rubric": str(rubric), "provider": provider} | model | settings)
    return judges.add_version(SYSTEM, spec)[0]


def as_first_stored(provider="anthropic", key="sonnet", rubric="captions", **settings):
    """The same, as the first release stored it: without the settings that came later."""
    made = _added(provider, key, rubric, **settings)
    later = {"revision", "api"} | (set() if provider == "openai" else {"mode"})
    made.settings = {name: value for name, value in made.settings.items() if name not in later}
    made.save()
    return made


def item(*pictures, **fields):
    """An unsaved item with these image files."""
    return items.build(images=[image_store.store(data) for data in pictures], **{"output": "A cat."} | fields)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


def noise(width, height):
    return Image.frombytes("RGB", (width, height), random.Random(0).randbytes(3 * width * height))
