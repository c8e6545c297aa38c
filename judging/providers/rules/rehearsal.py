"""Judges made-up items, to show how this release reads values. A rules judge sends no request, so this stands for one.

Attempts hold a digest of the levels, so the items never change.
"""

import json
from collections.abc import Iterator
from typing import Any, get_args

from judging.providers.rules import findings, verdicts
from judging.providers.rules.settings import Measure, RuleSettings

# What an output says, and what its reference and source text print.
_VALUES: list[tuple[Any, Any]] = [
    *[(7450, printed) for printed in ("¥7,450.00", "7450元", "7.450,00 €", "7450,-", "Rp 7.450", "7.450", "AED 7450")],
    *[(-5, "(5.00)"), (5, "-5.00"), ("€10", "$10"), ("10 g", "10 kg"), (12000, "1.2万"), (745, "7450"), (7, "007")],
    *[(100.5, "100.00"), (102, "100.00"), (100235, 100234), (100235, 100234.0), ("SR100235", "SR100234")],
    *[("2026-03-09", printed) for printed in ("9 Mar 2026", "9. März 2026", "2026年3月9日", "Mar9'26", "09/03/2026")],
    *[("2026-03-09", "2026-03-09 18:22"), ("ACME  ltd", "Ａｃｍｅ Ltd"), ("Acme Ltd.", "Acme Ltd"), (True, "yes")],
    *[("Globex Corporation", "Giobex Corporation"), (["b", "a", "c"], ["a", "b"]), (None, "a"), ("a", None)],
]
_TEXTS = [
    *[(output, '{"v": 1}') for output in ('```json\n{"v": 1}\n```', 'It is {"v": 1}.', "{'v': 1}", '{"v": 1', "")],
    *[('{"v": 1}', '{"v": 1,}'), ("{}", "{}"), ("It is 42.", "42"), ("It is 41.", "42")],
    ("Sales rose to 745 on 9 March 2026.", "Sales rose to 7,450 on 2026-03-09, as planned."),
]
_SETTINGS: list[dict[str, Any]] = [
    {},
    {"method": "overlap"},
    {"day_order": "dmy", "decimal_mark": ",", "max_edits": 1, "ignore_punctuation": True, "ordered_lists": True},
]


def levels() -> Iterator[int | None]:
    items = [(json.dumps({"v": said}), json.dumps({"v": printed}), f"Total: {printed}") for said, printed in _VALUES]
    items += [(output, reference, "") for output, reference in _TEXTS]
    for stated in _SETTINGS:
        settings = RuleSettings(**stated)
        for output, reference, source_text in items:
            for given in (reference, ""):
                found = findings.examine("Return JSON with the keys v and w.", output, given, source_text, settings)
                yield from (verdicts.decide(found, measure, 5, 3, 0.6)[0] for measure in get_args(Measure))
