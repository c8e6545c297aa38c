"""The one way in, behind the command, the upload page and the API."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import QuerySet

from annotations import access
from annotations.core.errors import BadInput
from annotations.core.locking import writing
from annotations.core.names import check_name, split_version
from annotations.datasets import creation, dataset_settings
from annotations.files.base.options import Options
from annotations.files.meaning.values import Descriptions
from annotations.files.sources import Source
from annotations.models import Actor, Dataset, Definition, Import, Role, RubricVersion, item_fields
from annotations.rubrics import rubric_versions
from annotations.rubrics.rubric_spec import RubricSpec
from calibrant import process_locks
from calibrant.importing.checking import answer_rows, item_rows, readers
from calibrant.importing.reading import earlier, groups
from calibrant.importing.reading.account import Account
from calibrant.importing.staging import locks
from calibrant.importing.staging.plan import KEPT, Plan, Progress, Summary
from calibrant.importing.writing import publish


@dataclass(frozen=True)
class Settings:
    """What the command can say of the dataset. A new one gets these, and an existing one is changed to them."""

    rubric: str | None = None
    overlap: int | None = None
    sealed_share: float | None = None


def run(
    actor: Actor,
    name: str,
    source: Source,
    options: Options,
    settings: Settings = Settings(),
    progress: Progress = lambda *_: None,
) -> Summary:
    """Import into the dataset of that name, making it if it is new. Imports into one dataset take turns."""
    access.require(actor, Role.ENGINEER)
    with process_locks.held(locks.of_imports(name)):
        publish.recover_dataset(name)
        dataset = _dataset(actor, name, options, settings)
        overlap = source.about().overlap if options.kind == "all" and settings.overlap is None else None
        if overlap is not None and dataset is None:
            settings = replace(settings, overlap=creation.check_overlap(overlap))
        rubric = rubric_for(dataset, source, options.kind, settings.rubric)
        found = readers_for(dataset, source, options, rubric)
        if dataset is None and settings.rubric is None and not source.rubric() and (suited := _starter_for(found)):
            rubric = rubric_versions.get_or_store(suited)
            found = readers_for(dataset, source, options, rubric)
        saved = rubric if isinstance(rubric, RubricVersion) else None
        plan = Plan(dataset, saved, criteria_of(rubric), options, progress, source.is_export)
        with closing(plan.spool):
            _check(plan, found)
            groups.count(plan, settings.sealed_share)
            if dataset and overlap not in (None, dataset.overlap):
                plan.summary.notes.append(
                    f"The export's overlap was {overlap} and this dataset's is {dataset.overlap}, so gold can differ."
                )
            if options.dry_run:
                plan.summary.dry_run = True
                plan.sum_up()
                return plan.summary
            with writing():
                version = rubric if isinstance(rubric, RubricVersion) else rubric_versions.add_version(actor, rubric)[0]
                batch = _begin(actor, plan, name, version, settings, source.name)
            if batch:
                publish.write(plan, batch, options.development or source.is_export)
            else:
                plan.sum_up()
    return plan.summary


def history(dataset: Dataset) -> QuerySet[Import]:
    """The imports that added something, latest first."""
    return dataset.imports.exclude(published_at=None).select_related("created_by").order_by("-pk")


def criteria_of(rubric: RubricVersion | RubricSpec) -> Mapping[str, Definition]:
    if isinstance(rubric, RubricVersion):
        return {criterion.key: criterion.definition for criterion in rubric.criteria}
    return {c.key: Definition(key=c.key, scale=c.scale, levels=list(c.levels)) for c in rubric.criteria}


def descriptions_of(rubric: RubricVersion | RubricSpec) -> Descriptions:
    if isinstance(rubric, RubricVersion):
        return {criterion.key: criterion.descriptions for criterion in rubric.criteria}
    return {criterion.key: list(criterion.levels.values()) for criterion in rubric.criteria}


def _dataset(actor: Actor, name: str, options: Options, settings: Settings) -> Dataset | None:
    if settings.overlap is not None:
        creation.check_overlap(settings.overlap)
    if settings.sealed_share is not None:
        creation.check_share(settings.sealed_share)
    if options.kind in ("items", "all") and not Dataset.objects.filter(name=name).exists():
        check_name(name, "dataset")
        return None
    dataset = access.get_dataset(actor, name, Role.ENGINEER)
    access.check_change(actor, dataset, Role.ENGINEER)
    return dataset


def rubric_for(dataset: Dataset | None, source: Source, kind: str, asked: str | None) -> RubricVersion | RubricSpec:
    """The one asked for; else that which came with the files, for a dataset that is new or still empty."""
    if asked is not None:
        # A bare name keeps the pinned version, so that repeating a command changes nothing.
        pinned = dataset and split_version(asked) == (dataset.rubric_version.rubric.key, None)
        return dataset.rubric_version if dataset and pinned else rubric_versions.get_or_store(asked)
    spec = source.rubric() if dataset is None or (kind == "all" and not dataset.items.exists()) else None
    if spec is None:
        return dataset.rubric_version if dataset else rubric_versions.get_or_store(rubric_versions.STARTERS[0])
    versions = RubricVersion.objects.filter(rubric__key=check_name(spec.key, "rubric")).order_by("-number")
    text = spec.model_dump_json(exclude={"note"})
    return next((one for one in versions if RubricSpec.of(one).model_dump_json(exclude={"note"}) == text), spec)


def _starter_for(found: readers.Readers) -> str | None:
    """The ready rubric for outputs that are not one text."""
    fields = found.item_layout().fields if found.items else {}
    if any(map(fields.get, item_fields.SIDES)):
        return "better-of-two"
    if fields.get("output_images"):
        return "edited-image" if fields["images"] else "generated-image"
    return None


def readers_for(
    dataset: Dataset | None,
    source: Source,
    options: Options,
    rubric: RubricVersion | RubricSpec,
    rows: int | None = None,
) -> readers.Readers:
    """A preview goes by the first `rows`."""
    choose = partial(readers.choose, criteria=criteria_of(rubric), descriptions=descriptions_of(rubric))
    return earlier.reading(dataset, source, options, choose, rows)


def _check(plan: Plan, found: readers.Readers) -> None:
    found.check_mapping()
    opened: set[str] = set()
    try:
        if found.items:
            opened = item_rows.check(plan, found.items, found)
            if found.items.columns:
                extra = [column for column in found.item_layout().fields["metadata"] if column.lower() != "metadata"]
                plan.note(KEPT, extra)
            plan.problems.check()  # answers to an item that was refused would all be refused too
        for reader in found.answers:
            answer_rows.check(plan, reader, publish.ANSWERS[reader.kind](plan))
    except BadInput as error:
        if not error.problems and (earlier := plan.problems.lines()):
            raise BadInput(error.message, earlier) from error
        raise
    plan.problems.check()
    account, summary = Account(found, opened), plan.summary
    summary.warnings, summary.columns, summary.parts = account.warnings, account.columns, account.parts
    for reader in found.answers:
        worded = ((key, word, level) for (key, word), (level, by) in reader.values.met.items() if by == "wording")
        read = (f"{word[:40]!r} as {plan.criteria[key].levels[level or 0]}" for key, word, level in worded)
        plan.note("Values read by their wording", dict.fromkeys(read))
    for table in found.tables:
        plan.remarks.update(table.remarks)
    is_workbook = any(part.kind == "sheet" for part in account.parts)
    if is_workbook and len(sheets := found.tables[0].sheets) > 1:
        plan.note(f"Read the sheet {sheets[0]}, and not", sheets[1:])


def _begin(actor: Actor, plan: Plan, name: str, rubric: RubricVersion, settings: Settings, file: str) -> Import | None:
    """Make or adjust the dataset, and start the import unless it has nothing to add."""
    dataset, notes = plan.dataset, plan.summary.notes
    if dataset is None:
        given = {"overlap": settings.overlap, "sealed_share": settings.sealed_share}
        chosen = {field: value for field, value in given.items() if value is not None}
        dataset = creation.create(actor, name=name, rubric_version=rubric, **chosen)  # type: ignore[arg-type]
        notes.append(
            f"Made {name} with rubric {rubric}, overlap {dataset.overlap}, sealed share {dataset.sealed_share:g}."
        )
    if rubric != dataset.rubric_version:
        dataset_settings.pin(actor, dataset, rubric)
        notes.append(f"People now label under {rubric}.")
    if settings.overlap is not None and settings.overlap != dataset.overlap:
        dataset_settings.set_overlap(actor, dataset, settings.overlap)
        notes.append(f"The overlap is now {settings.overlap}.")
    if settings.sealed_share is not None and settings.sealed_share != dataset.sealed_share:
        moved = dataset_settings.set_sealed_share(actor, dataset, settings.sealed_share)
        notes.append(f"The sealed share is now {settings.sealed_share:g}. Earlier items that moved: {moved:,}.")
    if not plan.summary.supplemented and not any(count.added for count in plan.summary.kinds.values()):
        return None
    return dataset.imports.create(
        created_by=actor.person, name=file[-255:], rubric_version=rubric, made_dataset=plan.dataset is None
    )
