"""The rules for imported verdicts. Each name becomes a recorded judge of the dataset."""

from collections import Counter
from collections.abc import Collection

from annotations.errors import BadInput
from annotations.models import Dataset, Import, RubricVersion
from annotations.names import check_name, split_version
from annotations.reading import advice
from annotations.reading.answer_files import Record
from calibrant.importing.answer_rows import Slot
from calibrant.importing.plan import Plan
from judging.models import MAIN_TRIAL, RECORDED, Judge, JudgeVersion, Verdict

_FAILURE_LENGTH = 40
_TRIAL_LENGTH = 100


def _key(name: str) -> str:
    """An export names the judges that Calibrant ran as `sonnet@2`. Elsewhere that becomes the record `sonnet-v2`."""
    key, number = split_version(name)
    return check_name(key if number is None else f"{key}-v{number}", "judge")


def _existing(dataset: Dataset, rubric: RubricVersion | None, name: str) -> JudgeVersion | None:
    key, number = split_version(name)
    if number is not None:
        versions = JudgeVersion.objects.filter(judge__key=key, number=number)
        own = versions.filter(judge__dataset=dataset).first()
        if found := own or versions.filter(judge__dataset=None, verdicts__item__dataset=dataset).first():
            return found
    return JudgeVersion.objects.filter(judge__dataset=dataset, judge__key=_key(name), rubric_version=rubric).first()


class Verdicts:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._versions: dict[str, JudgeVersion | None] = {}
        self._counts: Counter[str] = Counter()

    def changed(self) -> str:
        return f"To keep both, import this one as another trial ({advice.option('trial')})."

    def settle(self, record: Record) -> Record:
        if record.who not in self._versions:
            _key(record.who)
            dataset = self.plan.dataset
            self._versions[record.who] = _existing(dataset, self.plan.rubric, record.who) if dataset else None
        if len(record.trial) > _TRIAL_LENGTH:
            raise BadInput(f"trial is limited to {_TRIAL_LENGTH} characters.")
        self._counts[record.who] += 1
        self.plan.remarks["Verdicts with no value, which count as the judge's failures"] += record.level is None
        return record._replace(trial=record.trial or MAIN_TRIAL)

    def stored(self, items: dict[int, str], records: Collection[Record]) -> dict[Slot, int | None]:
        keys = {definition.pk: key for key, definition in self.plan.criteria.items()}
        found = {}
        for name, trial in {(record.who, record.trial) for record in records}:
            if version := self._versions[name]:
                verdicts = version.verdicts.filter(
                    trial=trial, definition__in=[pk for pk in keys if pk], item__in=items
                )
                for item, definition, level in verdicts.values_list("item", "definition", "level"):
                    found[items[item], name, keys[definition], trial] = level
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

    @staticmethod
    def write(batch: Import, items: dict[str, int], records: list[Record]) -> None:
        versions = {name: _recorded(batch, name) for name in dict.fromkeys(record.who for record in records)}
        verdicts = []
        for record in records:
            failure, explanation = record.error, record.text
            if len(failure) > _FAILURE_LENGTH:
                failure, explanation = "error", f"{failure}\n{explanation}".strip()
            verdicts.append(
                Verdict(
                    version=versions[record.who],
                    item_id=items[record.item],
                    definition_id=int(record.criterion),
                    trial=record.trial,
                    level=record.level,
                    explanation=explanation,
                    failure=failure,
                )
            )
        Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)


def _recorded(batch: Import, name: str) -> JudgeVersion:
    if version := _existing(batch.dataset, batch.rubric_version, name):
        return version
    assert batch.rubric_version is not None
    judge, _ = Judge.objects.get_or_create(dataset=batch.dataset, key=_key(name))
    return judge.versions.create(
        number=judge.versions.count() + 1,
        rubric_version=batch.rubric_version,
        provider=RECORDED,
        settings={} if judge.key == name else {"imported_as": name},
        author=batch.created_by,
    )
