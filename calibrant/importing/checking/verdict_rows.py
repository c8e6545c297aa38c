"""The rules for imported verdicts. Each name becomes a recorded judge of the dataset."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from operator import attrgetter

from django.db.models import Max, QuerySet
from django.utils import timezone

from annotations.core.errors import BadInput
from annotations.core.names import check_given_name, fold
from annotations.files.answer_files import Reader, Record, Said
from annotations.files.base import advice
from annotations.files.base.problems import Problems
from annotations.labelling import derived_state
from annotations.models import Dataset, Import, RubricVersion
from calibrant.importing.checking import repeats
from calibrant.importing.checking.answer_rows import Slot
from calibrant.importing.checking.item_keys import Keys
from calibrant.importing.staging.plan import Plan
from judging import orders, providers
from judging.models import MAIN_TRIAL, MEASURED_LEVEL, RECORDED, Judge, JudgeVersion, Verdict
from judging.versions import version_names

_FAILURE_LENGTH = 40
_TRIAL_LENGTH = 100


class _Judges:
    """Which stored version a name in a file means, under one rubric version."""

    def __init__(self, dataset: Dataset, rubric: RubricVersion | None, began: datetime) -> None:
        """A version made since the import `began` is none that its file can have meant by number."""
        self._dataset, self._rubric, self._began = dataset, rubric, began
        self._recorded = JudgeVersion.objects.filter(judge__dataset=dataset).select_related("judge")

    @cached_property
    def _numbered(self) -> dict[str, JudgeVersion]:
        """Each version by its number, unless a file gave that name to another; and by the name that exports give it."""
        own = list(self._recorded.filter(created_at__lt=self._began))
        given = set(map(version_names.usual, own))
        return {str(version): version for version in own if str(version) not in given} | {
            name: version
            for version, name in version_names.exported(self._dataset).items()
            if not version.is_recorded or (version in own and name != version_names.usual(version))
        }

    def _named(self, name: str) -> QuerySet[JudgeVersion]:
        return self._recorded.filter(judge__key=version_names.key_for(name))

    def version(self, name: str) -> JudgeVersion | None:
        """The one that new verdicts of that name go to."""
        numbered = self._numbered.get(name) if "@" in name else None
        return numbered or self._named(name).filter(rubric_version=self._rubric).first()

    def versions(self, name: str) -> list[JudgeVersion]:
        """All whose verdicts a file may hold under that name."""
        return [*filter(None, [self.version(name)]), *self._named(name)]

    @property
    def names(self) -> dict[str, bool]:
        """Each name that means a stored version, oldest first, and whether that version is recorded."""
        own = self._recorded.order_by("pk")
        plain = {name: True for version in own for name in (version_names.usual(version), version.judge.key)}
        return plain | {name: version.is_recorded for name, version in self._numbered.items()}

    @property
    def share_names(self) -> bool:
        """Whether a name can mean more than the version that its new verdicts go to."""
        return any(self.version(version_names.usual(version)) != version for version in self._recorded)


class Verdicts:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._judges = _Judges(plan.dataset, plan.rubric, timezone.now()) if plan.dataset else None
        self._versions: dict[str, JudgeVersion | None] = {}
        self._counts: Counter[str] = Counter()
        self._spellings: dict[str, str] = {}
        self._known = self._judges.names if self._judges else {}
        self._first = {fold(name): name for name, recorded in reversed(self._known.items()) if recorded}

    def _spelled(self, name: str) -> str:
        """`GPT` and `gpt` are one judge, unless the dataset or the one that wrote this export has both."""
        if name not in self._spellings:
            if name in self._known or self.plan.is_export:
                self._spellings[name] = name
            else:
                self._spellings[name] = self._first.setdefault(
                    fold(name), unicodedata.normalize("NFC", " ".join(name.split()))
                )
        return self._spellings[name]

    def changed(self) -> str:
        return f"To keep both, import this one as another trial ({advice.option('trial')})."

    def repeated(self, reader: Reader) -> Collection[str]:
        if self.plan.dataset and self._judges and self._judges.share_names:
            with suppress(BadInput):  # the check that follows says what is wrong
                records = self._as_stored(reader)
                return repeats.names(self.plan.dataset.pk, records, self.plan.criteria, self._judges.versions)
        return ()

    def _as_stored(self, reader: Reader) -> Iterator[Record]:
        for chunk in derived_state.chunks(record for _, record in reader.records(Problems())):
            keys = Keys(self.plan, {record.item for record in chunk})
            yield from (one._replace(item=keys.meant(one.item), who=self._spelled(one.who)) for one in chunk)

    def normalise(self, record: Record) -> Record:
        if (name := self._spelled(record.who)) != record.who:
            record = record._replace(who=name)
            self.plan.remarks["Verdicts whose judge is spelled in another way, as GPT is for gpt"] += 1
        if record.who not in self._versions:
            check_given_name(version_names.key_for(record.who), "judge")
            self._versions[record.who] = self._judges.version(record.who) if self._judges else None
        if len(record.trial) > _TRIAL_LENGTH:
            raise BadInput(f"trial is limited to {_TRIAL_LENGTH} characters.")
        self._counts[record.who] += 1
        self.plan.remarks["Verdicts with no value, which count as the judge's failures"] += record.said is None
        if record.shown_first:
            self.plan.remarks["Rows with shown_first, where a pair's two orders make one verdict"] += 1
        return record._replace(trial=record.trial or MAIN_TRIAL)

    def stored(self, items: dict[int, str], records: Collection[Record]) -> dict[Slot, Said]:
        keys = {definition.pk: key for key, definition in self.plan.criteria.items()}
        found: dict[Slot, Said] = {}
        for name, trial in {(record.who, record.trial) for record in records}:
            if version := self._versions[name]:
                verdicts = version.verdicts.filter(
                    trial=trial, definition__in=[pk for pk in keys if pk], item__in=items
                )
                rows = verdicts.values_list("item", "definition", MEASURED_LEVEL, "raw_score", "by_order")
                for item, definition, level, raw, by_order in rows:
                    slot = (items[item], name, keys[definition], trial)
                    found[slot] = repeats.as_exported(level, raw)
                    if by_order:
                        found |= {(*slot, side): chosen for side, chosen in by_order.items()}
        return found

    def bar(self, item: int | None, record: Record) -> str:
        version = self._versions[record.who]
        if version and not version.is_recorded:
            return f"{version} is a judge that Calibrant runs, so its verdicts cannot be imported. Use another name."
        if version and self.plan.criteria[record.criterion] not in (
            c.definition for c in version.rubric_version.criteria
        ):
            return f"{version} was recorded under another definition of {record.criterion}."
        return ""

    def sum_up(self) -> None:
        self.plan.note("Judges", (f"{name} ({count:,})" for name, count in self._counts.most_common()))
        known = Judge.objects.filter(dataset=self.plan.dataset) if self.plan.dataset else Judge.objects.none()
        keys = {*known.values_list("key", flat=True), *map(version_names.key_for, self._counts)}
        spellings = Counter(map(fold, keys))
        alike = sorted(key for key in keys if spellings[fold(key)] > 1)
        self.plan.note("Separate judges whose names differ only in letter case", alike)

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None:
        judges = _Judges(batch.dataset, batch.rubric_version, batch.created_at)
        names = dict.fromkeys(record.who for record in records)
        versions = {name: judges.version(name) or _record(batch, name) for name in names}
        verdicts, ordered = [], []
        for record in records:
            failure, explanation = record.error, record.text
            if len(failure) > _FAILURE_LENGTH:
                failure, explanation = "error", f"{failure}\n{explanation}".strip()
            verdict = Verdict(
                version=versions[record.who],
                item_id=items[record.item],
                definition_id=int(record.criterion),
                trial=record.trial,
                level=record.level,
                raw_score=record.raw_score,
                explanation=explanation,
                failure=failure,
                batch=batch,
            )
            if record.shown_first:
                ordered.append((verdict, record.shown_first))
            else:
                verdicts.append(verdict)
        verdicts += _joined(batch, ordered) if ordered else []
        Verdict.objects.bulk_create([one for one in verdicts if one.pk is None], ignore_conflicts=True)
        _outdate_fits(batch.dataset, verdicts)


def _joined(batch: Import, ordered: list[tuple[Verdict, str]]) -> list[Verdict]:
    """One verdict for the orders of each pair. Those that had their other order already are saved; the rest are not."""
    place = attrgetter("version_id", "trial", "definition_id", "item_id")
    stored = Verdict.objects.filter(
        version__in={one.version_id for one, _ in ordered}, item__in={one.item_id for one, _ in ordered}
    )
    known, joined = {place(one): one for one in stored}, {}
    for one, side in ordered:
        row = orders.OneOrder(side, one.level, one.explanation, one.failure)
        verdict = joined[place(one)] = known.setdefault(place(one), one)
        orders.record(verdict, [*orders.recorded(verdict), row])
        verdict.later_batch = None if verdict.batch_id == batch.pk else batch
    for verdict in joined.values():
        if verdict.pk:
            verdict.save(update_fields=[*orders.RECORDED_FIELDS, "later_batch"])
    return list(joined.values())


def _outdate_fits(dataset: Dataset, added: list[Verdict]) -> None:
    """A panel that answered without one of its members has to answer again."""
    for fitted in JudgeVersion.objects.filter(judge__dataset=dataset, fitted_on=dataset):
        members = {member.pk for member in providers.of(fitted).members(fitted)}
        items = {one.item_id for one in added if one.version_id in members and one.trial == MAIN_TRIAL}
        fitted.verdicts.filter(item__in=items).update(stale=True)


def _record(batch: Import, name: str) -> JudgeVersion:
    assert batch.rubric_version is not None
    judge, _ = Judge.objects.get_or_create(dataset=batch.dataset, key=version_names.key_for(name))
    return judge.versions.create(
        number=judge.versions.aggregate(last=Max("number", default=0))["last"] + 1,
        rubric_version=batch.rubric_version,
        provider=RECORDED,
        settings={} if judge.key == name else {"imported_as": name},
        author=batch.created_by,
    )
