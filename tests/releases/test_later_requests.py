"""As `test_requests.py`, for the ways of building requests that came after the first release.

`RECORD_REQUESTS=1` adds what the two files lack, and changes nothing that they hold.
"""

import json
import os
from pathlib import Path

import pytest

from judging.versions import fingerprints
from tests.fake_provider import Says
from tests.judging import making
from tests.releases import test_requests as first
from tests.releases.test_requests import EVERY_FIELD, EXAMPLES, TOOL_ROUNDS, ZOOM, clouds, kind  # noqa: F401

DIGESTS = Path(__file__).with_name("later_fingerprints.json")
SLIVER = ("zoom", ZOOM[1] | {"bottom": 0.05})
LONG_THOUGHT = [Says(tools=[SLIVER], usage=(1000, 90_000), thoughts={"reasoning_content": "Look closer."})]
TOOLS = {"tools": ["zoom", "read_text"], "max_rounds": 2, "revision": 2}
KINDS = {
    "anthropic: plain": kind(mode="plain"),
    "vertex: plain, with effort": kind(model="claude", mode="plain", effort="low"),
    "openai: tools": kind(EVERY_FIELD, 1, TOOL_ROUNDS, **TOOLS),
    "openai: reasoning, a thin crop and little budget": kind(EVERY_FIELD, 1, LONG_THOUGHT, **TOOLS),
    "openai: responses with tools": kind(EVERY_FIELD, 1, TOOL_ROUNDS, model="gpt-6-sol", **TOOLS),
    "openai: responses with little budget": kind(EVERY_FIELD, 1, LONG_THOUGHT, model="gpt-6-sol", **TOOLS),
    "openai: responses with examples and a repair": kind(
        {}, 1, ["It looks right."], api="responses", examples=EXAMPLES
    ),
    "openai: responses with parameters": kind(
        api="responses", mode="json_object", effort="max", temperature=0.5, max_tokens=500
    ),
}


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.usefixtures("clouds")
def test_a_later_version_sends_what_it_always_has(name, db, provider, monkeypatch):
    monkeypatch.setattr(first, "KINDS", KINDS)
    monkeypatch.setattr(first, "SNAPSHOT", Path(__file__).with_name("later_requests.json"))
    first.test_a_version_sends_what_it_always_has(name, db, provider, None)


def test_later_scenes_keep_their_digests(db):
    first.factories.rubric()
    versions = [making.version(name, name, model="claude", mode="plain") for name in ("anthropic", "bedrock", "vertex")]
    versions += [making.version(name, name, model="claude") for name in ("anthropic", "bedrock", "vertex")]
    versions.append(making.version("openai", model="gpt-6-sol", mode="plain", **TOOLS))
    versions[-1].settings["examples"] = EXAMPLES
    versions += [making.version(name, f"raw-{name}", raw_max=10) for name in ("anthropic", "openai")]
    now = {part: digest for version in versions for part, digest in fingerprints.of(version).items()}
    later = {part: now[part] for part in sorted(now) if part not in fingerprints.FIRST_RELEASE}
    if os.environ.get("RECORD_REQUESTS"):
        DIGESTS.write_text(json.dumps(later | json.loads(DIGESTS.read_text()), indent=2) + "\n")
    assert later == json.loads(DIGESTS.read_text())
