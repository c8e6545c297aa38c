"""Findings as a level on a criterion's scale, which runs from worst to best."""

from judging.providers.rules.findings import Findings
from judging.providers.rules.settings import Measure

MAX_SENTENCES = 8
PREFIX = "By rules, with no model and without the image"


def decide(
    found: Findings, measure: Measure, levels: int, pass_level: int | None, min_similarity: float
) -> tuple[int | None, str]:
    """The level and its explanation. The level is None where the item gives nothing to measure against."""
    if measure not in found.measured:
        return None, f"{PREFIX}: {found.lacks} {measure}."
    top = levels - 1
    line = max(1, (top + 2) // 2 if pass_level is None else pass_level)
    faults = [fault for fault in found.faults if measure in fault.measures]
    serious = len({fault.place for fault in faults if not fault.minor})
    if not serious:
        level = max(line, top - 1) if faults else top
    elif 2 * serious > found.size:
        level = 0
    else:
        level = line - 1 if serious == 1 else (line - 1) // 2
    sentences = list(dict.fromkeys(fault.sentence for fault in sorted(faults, key=lambda fault: fault.minor)))
    if len(sentences) > MAX_SENTENCES:
        sentences[MAX_SENTENCES:] = [f"There are {len(sentences) - MAX_SENTENCES:,} more."]
    if (overlap := found.overlap.get(measure)) is not None:
        level = min(level, _scaled(overlap, min_similarity, line, top))
        sentences.append(f"The token overlap is {overlap:.2f}, and {min_similarity:g} passes.")
    return level, f"{PREFIX}, for {measure}: {' '.join(sentences) or 'no fault was found.'}"


def _scaled(overlap: float, threshold: float, line: int, top: int) -> int:
    """Equal steps below the pass line, and equal steps above it."""
    if overlap < threshold:
        return int(line * overlap / threshold)
    return top if overlap == 1 else line + int((top + 1 - line) * (overlap - threshold) / (1 - threshold))
