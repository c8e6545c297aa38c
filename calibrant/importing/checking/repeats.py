"""Tells a judge's verdicts that come again from a new run of that judge, which may need a version of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from annotations.files.answer_files import Record, Said, said
from annotations.labelling import derived_state
from annotations.models import Definition
from judging.models import MAIN_TRIAL, MEASURED_LEVEL, NO_ANSWER, JudgeVersion, Verdict

Place = tuple[str, str, str, str]  # item, criterion, trial, and the side shown first or nothing


@dataclass
class _Match:
    """How one name's rows compare with what the versions of that name hold."""

    holding_all: set[int]
    all_held: bool = True
    disagreements: dict[Place, set[Said]] = field(default_factory=dict)  # the values that no row has given yet

    def add(self, place: Place, level: Said, stored: Mapping[int, Said]) -> None:
        holding = {version for version, held in stored.items() if held == level}
        self.holding_all &= holding
        self.all_held &= bool(holding)
        if len(holding) < len(stored):
            self.disagreements.setdefault(place, set(stored.values())).discard(level)

    @property
    def is_repeat(self) -> bool:
        """The rows are one version's, or those of all its versions under one name."""
        return bool(self.holding_all) or (self.all_held and not any(self.disagreements.values()))


def as_exported(measured_level: int | None, raw_score: float | None) -> Said:
    """A fitted version's export holds the values that its figures count."""
    return None if measured_level == NO_ANSWER else said(measured_level, raw_score)


def names(
    dataset: int,
    records: Iterable[Record],
    criteria: Mapping[str, Definition],
    versions_of: Callable[[str], list[JudgeVersion]],
) -> set[str]:
    """The judges whose every row the dataset already holds."""
    keys = {definition.pk: key for key, definition in criteria.items() if definition.pk}
    versions: dict[str, set[int]] = {}
    matches: dict[str, _Match] = {}
    for chunk in derived_state.chunks(records, derived_state.CHUNK // 2):
        for name in {record.who for record in chunk} - versions.keys():
            versions[name] = {version.pk for version in versions_of(name)}
            matches[name] = _Match(set(versions[name]))
        found = Verdict.objects.filter(
            version__in=set().union(*versions.values()),
            item__dataset=dataset,
            item__key__in={record.item for record in chunk},
            definition__in=keys,
        )
        stored: dict[Place, dict[int, Said]] = defaultdict(dict)
        for item, definition, trial, version, level, raw, by_order in found.values_list(
            "item__key", "definition", "trial", "version", MEASURED_LEVEL, "raw_score", "by_order"
        ):
            for side, answer in {"": as_exported(level, raw), **(by_order or {})}.items():
                stored[item, keys[definition], trial, side][version] = answer
        for record in chunk:
            place = (record.item, record.criterion, record.trial or MAIN_TRIAL, record.shown_first)
            held = stored.get(place, {})
            own = {version: level for version, level in held.items() if version in versions[record.who]}
            matches[record.who].add(place, record.said, own)
    return {name for name, match in matches.items() if match.is_repeat}
