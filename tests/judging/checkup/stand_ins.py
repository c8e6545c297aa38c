"""Model servers with the habits of real ones, as replies of the fake provider."""

import hashlib
import json
import re
from dataclasses import dataclass, field

from judging.checkup import made_up
from tests.fake_provider import Says
from tests.judging import making

NUMBER = "472"
ARGUMENTS = {"zoom": {"left": 0, "top": 0, "right": 1, "bottom": 1}, "read_text": {}}


def _shows_the_number(data):
    """In place of eyes: whether this is the card with the number on it."""
    image = making.opened(data)
    return image.tobytes() == making.opened(made_up.card(NUMBER, image.size).data).tobytes()


@dataclass
class Server:
    """It answers from the parts that reach its model, and reports their tokens."""

    context: int = 10**6  # as in Ollama: parts go from the front until the rest fits, and then the last one's own front
    drops_images: bool = False
    calls_tools: bool = True
    image_tokens: int = 768
    characters_to_a_token: float = 4
    caches: bool = False
    seen: set = field(default_factory=set)

    def tokens(self, part):
        return self.image_tokens if isinstance(part, bytes) else round(len(part) / self.characters_to_a_token)

    def kept(self, request):
        images = iter(request.images)
        parts = [block["text"] if block["type"] == "text" else next(images) for block in request.blocks()]
        parts = [part for part in parts if not (self.drops_images and isinstance(part, bytes))]
        room = self.context - self.tokens(request.system)
        while len(parts) > 1 and sum(map(self.tokens, parts)) > room:
            parts.pop(0)
        if self.tokens(parts[-1]) > room:
            parts[-1] = parts[-1][-int(room * self.characters_to_a_token) :]
        return parts

    def __call__(self, request):
        parts = self.kept(request)
        says = self.answer(request, parts)
        says.usage = (sum(map(self.tokens, [request.system, *parts])), 20)
        prefix = hashlib.sha256(request.system.encode()).digest()
        if self.caches and prefix in self.seen:
            cached = self.tokens(request.system)
            usage = {"input_tokens": says.usage[0] - cached, "cache_read_input_tokens": cached, "output_tokens": 20}
            says.extra = {"usage": usage}
        self.seen.add(prefix)
        return says

    def answer(self, request, parts):
        if "# Criteria" in request.system:
            return Says(request.verdict())
        told = re.search(r"First call (\w+)", request.text)
        if told and self.calls_tools and len(request.body["messages"]) <= 2:
            return Says(tools=[(told[1], ARGUMENTS[told[1]])])
        read = any(_shows_the_number(part) if isinstance(part, bytes) else NUMBER in part for part in parts)
        return Says(json.dumps({"number": int(NUMBER) if read else 123}))
