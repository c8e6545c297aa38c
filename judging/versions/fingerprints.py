"""How a judge version's requests are built, in a form that can be stored and compared with a later release."""

import hashlib
import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from judging import providers
from judging.models import JudgeVersion
from judging.providers.rules import rehearsal as rules_rehearsal
from judging.versions import rehearsal

# The digest of each `provider/scene` that a version uses. A recorded judge has none.
Fingerprint = dict[str, str]

# What the first release, which stored no fingerprint, built. It is a record, and is never brought up to date.
FIRST_RELEASE: Fingerprint = json.loads(Path(__file__).with_name("first_fingerprints.json").read_text("utf-8"))
# The part of a rules judge, and its digest in the releases whose fingerprints left it out.
RULES, FIRST_RULES = "rules/values", "edcc3771bde9fb23"


def of(version: JudgeVersion) -> Fingerprint:
    return {part: digest(part) for part in _parts(version)}


def changes(version: JudgeVersion, stored: Fingerprint | None) -> Fingerprint:
    """The parts that are now built in another way, each with its present digest. None stands for the first release."""
    then = FIRST_RELEASE if stored is None else stored
    if RULES not in then and _applies_rules(version):
        then = then | {RULES: FIRST_RULES}
    changed = {part: digest(part) for part in sorted(then) if digest(part) != then[part]}
    if changed and stored is None:
        used = set(_parts(version))
        return {part: now for part, now in changed.items() if part in used}
    return changed


def subjects(parts: Fingerprint) -> list[str]:
    """The parts in words. Every scene holds the prompt, so a change to that is named alone."""
    names = {part.partition("/")[2] for part in parts}
    named = [scene.subject for name, scene in rehearsal.SCENES.items() if name in names]
    named = named[:1] if "text" in names else list(dict.fromkeys(named))
    return named + ["how rules read values"] * (RULES in parts) or ["a part that this release lacks"]


@cache
def digest(part: str) -> str:
    """Empty for a part that this release does not know."""
    name, _, scene = part.partition("/")
    provider = providers.with_prompt(name)
    if part == RULES:
        played = list(rules_rehearsal.levels())
    elif provider and scene in rehearsal.SCENES:
        played = list(rehearsal.SCENES[scene].play(rehearsal.Player(name, provider)))
    else:
        return ""
    return hashlib.sha256(json.dumps(played, sort_keys=True).encode()).hexdigest()[:16]


def _applies_rules(version: JudgeVersion) -> bool:
    return version.provider in ("rules", *providers.with_members()) and RULES in _parts(version)


def _parts(version: JudgeVersion) -> Iterator[str]:
    if version.is_recorded:
        return
    provider = providers.of(version)
    if version.provider == "rules":
        yield RULES
    if provider.has_prompt:
        yield from (f"{version.provider}/{name}" for name, scene in rehearsal.SCENES.items() if scene.used(version))
    for member in provider.members(version):
        yield from _parts(member)
