"""A model reads some disagreements and drafts a rewording. Only a person can save it."""

from typing import Any

from annotations import access, audit_trail
from annotations.core.errors import BadInput, NotFound, Refused
from annotations.core.locking import writing
from annotations.core.shown_state import State
from annotations.core.specs import validate
from annotations.labelling import blindness
from annotations.models import Actor, Criterion, Dataset, Role, item_fields
from annotations.models.item_fields import Use
from annotations.rubrics import diffs, rubric_versions
from annotations.rubrics.rubric_spec import RubricSpec
from calibration.lab import new_versions
from calibration.lab.guidance import cases
from calibration.lab.mistakes import disagreements
from calibration.lab.queries import Browse, NewSuggestion, Wording
from calibration.lab.ranking import comparison
from calibration.lab.scope import Scope
from calibration.models.lab import Suggestion
from judging import harness, providers
from judging.llm import prompts
from judging.outcomes import ProviderFault, total_cost
from judging.versions import judges, restricted_examples

ASKED = "suggestion.asked"
LISTED = 50
CONSIDERED = 200

_TASK = (
    "People and an AI judge rated the same outputs under one criterion of a rubric. You are shown the criterion, and "
    "some cases in which the judge differed from the value that the people settled on. Work out what the people "
    "were looking for that the wording fails to say, and reword the criterion so that a judge would rate as they do. "
    "Keep its meaning and its values: earlier labels must stay valid. State general guidance; do not mention these "
    "cases. Keep it short enough for a person to read while labelling. Give a short explanation of the change, the new "
    f"question, and a description for each value, which may be empty. {cases.ONLY_DATA}"
)


def before_draft(dataset: Dataset) -> State:
    """A request is on record before it is paid for, so the same form sent again meets it even while it waits."""
    asked = audit_trail.last(dataset=dataset, action=ASKED)

    def news() -> str:
        who = asked.actor if asked and asked.actor else "Someone"
        return f"{who} asked for a draft. Drafts are listed once they are ready; ask again to pay for another."

    return State([dataset.pk, asked and asked.pk], news)


def draft(scope: Scope, wanted: NewSuggestion) -> Suggestion:
    """One paid call. It raises `ProviderFault` where the model gives no usable draft."""
    actor, dataset = scope.actor, scope.dataset
    access.check_change(actor, dataset, Role.ENGINEER)
    listing = disagreements.find(scope, Browse(judge=wanted.judge, criterion=wanted.criterion))
    version, criterion = listing.row.version, listing.row.criterion
    restricted_examples.check_open(actor, version)
    drafter = new_versions.get_with_model(actor, wanted.drafter or str(version), dataset)
    read = listing.open(_to_read(listing, wanted.items))
    sections = [cases.quoted("criterion", cases.wording(criterion))]
    sections += [_case(number, case, criterion) for number, case in enumerate(read, 1)]
    levels, text = criterion.definition.levels, {"type": "string"}
    descriptions = prompts.closed_object(dict.fromkeys(levels, text))
    schema = prompts.closed_object({"explanation": text, "question": text, "descriptions": descriptions})
    with writing(dataset.lock_name):
        before_draft(dataset).confirm(wanted.shown)
        audit_trail.record(actor, ASKED, dataset, judge=str(version), drafter=str(drafter))
    try:
        reply, calls = harness.ask(drafter, _TASK, sections, schema)
    except ProviderFault as fault:
        with writing():
            harness.save_calls(fault.calls, dataset)
        raise
    with writing():
        harness.save_calls(calls, dataset)
    question, described = _read(reply, levels)
    with writing():
        suggestion = dataset.suggestions.create(
            version=version,
            base=version if providers.with_prompt(version.provider) else drafter,
            criterion=criterion,
            call=calls[-1],
            cost=total_cost(calls),
            reasoning=str(reply["explanation"]),
            question=question,
            descriptions=described,
            created_by=actor.person,
        )
        suggestion.read_items.set(case.item for case in read)
    return suggestion


def _to_read(listing: disagreements.Listing, most: int) -> list[int]:
    """Those with notes first, one to a picture. At least half are left unread, to measure the gain on."""
    sample = listing.row.sample
    picture = dict(zip(*(column[sample.answered].tolist() for column in (sample.items, sample.pictures)), strict=True))
    wrong = [item for item in listing.items if item in picture]
    if len(wrong) < 2:
        failed = f" The {sample.failures:,} items with no usable answer show nothing to reword." * bool(sample.failures)
        raise Refused(f"It takes two disagreements: one to read, and one to test the rewording on.{failed}")
    noted = listing.with_notes(wrong[:CONSIDERED])
    chosen: dict[int, int] = {}
    for item in sorted(wrong[:CONSIDERED], key=lambda item: item not in noted):
        chosen.setdefault(picture[item], item)
    return list(chosen.values())[: max(1, min(most, len({picture[item] for item in wrong}) // 2))]


def _case(number: int, case: disagreements.Case, criterion: Criterion) -> cases.Section:
    fields = item_fields.texts(Use.INPUT, Use.OUTPUT, *([Use.REFERENCE] if criterion.use_reference else []))
    verdict = case.verdicts[0]
    mistake = cases.Mistake(criterion, case.gold.level, verdict.level, verdict.explanation)
    return cases.section(number, case.item, fields, [mistake])


def _read(reply: dict[str, Any], levels: list[str]) -> tuple[str, list[str]]:
    given = reply["descriptions"]
    texts: list[Any] = [reply["question"], *(given.get(level) if isinstance(given, dict) else None for level in levels)]
    if not all(isinstance(text, str) for text in texts) or not texts[0].strip():
        raise ProviderFault("The model's draft lacks the question, or a description of each value.", "rejected")
    question, *descriptions = (text.strip() for text in texts)
    return question, descriptions


def get(actor: Actor, pk: int) -> Suggestion:
    """Its reasoning may tell of the labels on the items read, so the reader is no longer offered those."""
    access.require(actor, Role.ENGINEER)
    suggestion = Suggestion.objects.filter(pk=pk, dataset__in=access.datasets_for(actor)).first()
    if suggestion is None:
        raise NotFound("There is no such suggestion.")
    blindness.record(actor, suggestion.dataset, suggestion.read_items.values_list("pk", flat=True), verdicts=True)
    return suggestion


def diff(suggestion: Suggestion) -> list[diffs.Piece]:
    """From the old wording to the draft, or to what was saved."""
    old = suggestion.criterion
    if suggestion.saved_version:
        new = suggestion.saved_version.rubric_version.criterion(old.key)
    else:
        new = Criterion(definition=old.definition, question=suggestion.question, descriptions=suggestion.descriptions)
    return diffs.words(cases.wording(old), cases.wording(new))


def passed_over(suggestion: Suggestion) -> list[str]:
    """The versions of its rubric and its judge that are newer than those that the draft starts from."""
    rubric, judge = suggestion.criterion.version, suggestion.base
    newest = [(rubric_versions.newest(rubric.rubric.key), rubric), (new_versions.newest(judge.judge.key), judge)]
    return [str(latest) for latest, own in newest if latest != own]


def before_save(suggestion: Suggestion) -> State:
    newer = passed_over(suggestion)
    return State([suggestion.pk, newer], lambda: f"There is a newer version: {' and '.join(newer)}.")


def save(actor: Actor, suggestion: Suggestion, wording: Wording) -> None:
    """Store the wording as a rubric version, with a judge version that uses it and leaves out the items read."""
    access.check_change(actor, suggestion.dataset, Role.ENGINEER)
    restricted_examples.check_open(actor, suggestion.base)
    old, levels = suggestion.criterion, suggestion.criterion.definition.levels
    question = suggestion.question if wording.question is None else wording.question
    descriptions = suggestion.descriptions if wording.descriptions is None else wording.descriptions
    if len(descriptions) != len(levels):
        raise BadInput(f"descriptions: give one for each of {', '.join(levels)}.")
    before = RubricSpec.of(old.version)
    fields: dict[str, Any] = before.model_dump() | {
        "note": f"Rewords {old.key} of {old.version}, from a model's draft."
    }
    fields["criteria"][old.position] |= {"question": question, "levels": dict(zip(levels, descriptions, strict=True))}
    spec = validate(fields, RubricSpec)
    if spec.criteria == before.criteria:
        raise BadInput(f"That is the wording that {old.version} has already.")
    with writing(suggestion.dataset.lock_name), writing("rubrics"), writing(new_versions.LOCK):
        suggestion.refresh_from_db()
        if suggestion.saved_version:
            raise Refused(f"This draft has been saved already, as {suggestion.saved_version.rubric_version}.")
        before_save(suggestion).confirm(wording.shown)
        rubric, _ = rubric_versions.add_version(actor, spec)
        reworded = new_versions.changed(suggestion.base, rubric=str(rubric), note=f"{suggestion.base} under {rubric}.")
        suggestion.saved_version, _ = judges.add_version(actor, reworded, suggestion.read_items.all())
        suggestion.save()
        audit_trail.record(
            actor, "suggestion.saved", suggestion.dataset, rubric=str(rubric), judge=str(suggestion.saved_version)
        )


def gain(actor: Actor, suggestion: Suggestion) -> comparison.Comparison | None:
    """The saved version against the one that it came from, on the pictures that the model did not read."""
    saved = suggestion.saved_version
    return comparison.compare(actor, suggestion.dataset, suggestion.base, saved) if saved else None


def recent(dataset: Dataset) -> list[Suggestion]:
    related = [
        "version__judge",
        "criterion__definition",
        "saved_version__judge",
        "saved_version__rubric_version__rubric",
    ]
    return list(dataset.suggestions.select_related("created_by", *related).order_by("-pk")[:LISTED])


def summary(suggestion: Suggestion) -> dict[str, Any]:
    saved = suggestion.saved_version
    return {
        "suggestion": suggestion.pk,
        "judge": str(suggestion.version),
        "criterion": suggestion.criterion.key,
        "cost": suggestion.cost,
        "saved": saved and {"rubric": str(saved.rubric_version), "judge": str(saved)},
    }


def as_json(actor: Actor, suggestion: Suggestion) -> dict[str, Any]:
    measured = gain(actor, suggestion)
    return summary(suggestion) | {
        "read": sorted(suggestion.read_items.values_list("key", flat=True)),
        "reasoning": suggestion.reasoning,
        "question": suggestion.question,
        "descriptions": suggestion.descriptions,
        "diff": [vars(piece) for piece in diff(suggestion)],
        "gain": measured and measured.as_json(),
        "state": before_save(suggestion).token,
    }
