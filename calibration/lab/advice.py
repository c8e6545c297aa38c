"""The steps that the lab can advise. `diagnosis` says which of them a judge's figures call for."""

from dataclasses import dataclass

from django.db.models import Q
from django.urls import reverse

from annotations import access
from annotations.models import Actor, Dataset, Split
from annotations.review import progress
from calibration import live_judge, policy
from calibration.agreement.report import Row
from calibration.lab import new_versions
from calibration.lab.queries import link
from calibration.lab.scope import Scope
from calibration.lab.variants import examples
from calibration.models import Attempt
from calibration.models.searches import Search
from judging import providers
from judging.models import MAIN_TRIAL, JudgeVersion, Run


@dataclass(frozen=True)
class Prompt:
    """One next step, for `parts/prompt.html`. Where there is nothing to do, it has no action."""

    title: str
    detail: str
    action: str = ""
    url: str = ""
    other_ways: tuple[tuple[str, str], ...] = ()  # the text and address of each


def first_items(dataset: Dataset) -> Prompt:
    detail = "Bring images and outputs from a spreadsheet, JSON or a ZIP. About 400 items are enough to test a judge."
    return Prompt("Import your items", detail, "Import items", link("files", dataset))


def first_verdicts(actor: Actor, dataset: Dataset) -> Prompt:
    runs = dataset.split(Split.Kind.DEVELOPMENT).runs.filter(trial=MAIN_TRIAL)
    if run := runs.filter(state__in=[Run.State.RUNNING, Run.State.PAUSED]).order_by("pk").last():
        detail = f"The run of {run.version} is {run.state}."
        return Prompt("See the run through", detail, "Open the run", reverse("run", args=[run.pk]))
    elsewhere = (("import the verdicts of a judge that runs elsewhere", link("files", dataset)),)
    if new_versions.runnable(actor, dataset):
        detail = "It judges the development items. You see the cost before it starts."
        return Prompt("Run a judge", detail, "Run a judge", link("runs", dataset), elsewhere)
    detail = "A judge is a model, or a set of rules, that answers the same questions as your people."
    editor = reverse("judge-new", query={"dataset": dataset.name})
    return Prompt("Make your first judge", detail, "Make a judge", editor, elsewhere)


def before_results(actor: Actor, dataset: Dataset, *, judged: bool) -> Prompt:
    """For when no development item has both gold and a verdict."""
    if not access.development_items(dataset).exists():
        return first_items(dataset)
    tally = progress.progress(dataset).splits[Split.Kind.DEVELOPMENT]
    if judged or not tally.labels_done:
        return more_labels(dataset, "A judge is measured against people's labels on the items that it has judged.")
    return first_verdicts(actor, dataset)


def more_labels(dataset: Dataset, why: str) -> Prompt:
    ways = (("import labels", link("files", dataset)), ("run a judge on more items", link("runs", dataset)))
    return Prompt("Label development items", why, "Label items", link("desk", dataset), ways)


def attempt_of(dataset: Dataset, version: JudgeVersion) -> Attempt | None:
    return policy.attempts_on(dataset.split(Split.Kind.SEALED)).filter(version=version).first()


def at_the_gate(dataset: Dataset, version: JudgeVersion, attempt: Attempt | None) -> Prompt:
    """For a version that reaches the line, and has not been turned down."""
    if (live := live_judge.live(dataset)) and live.version == version:
        cheaper = (("see whether a cheaper judge could do most of its work", link("lab-escalation", dataset)),)
        detail = f"{version} is live, and reaches the gate's line here too."
        return Prompt("Watch it in production", detail, "Open production", link("monitoring", dataset), cheaper)
    if attempt is None:
        detail = f"{version} reaches the gate's line in development. You see its chance before you spend an attempt."
        probe = (("probe it first", link("lab-probes", dataset, judge=version)),)
        return Prompt("Take it to the gate", detail, "Go to the gate", link("gate", dataset, judge=version), probe)
    detail = f"{version} {'has passed' if attempt.is_spent else 'is being tested'} on the sealed split."
    title = "Read its evidence" if attempt.is_spent else "See the attempt through"
    return Prompt(title, detail, "Open the attempt", reverse("attempt", args=[attempt.pk]))


def better(scope: Scope, row: Row, mistakes: str) -> Prompt:
    """For a judge whose answers themselves must change. `mistakes` is the address of those to read."""
    dataset, version = scope.dataset, row.version
    about = {"judge": version, "criterion": row.criterion.key}
    read = (("read those mistakes first", mistakes),)
    if not providers.with_prompt(version.provider):
        members = [] if version.is_recorded else providers.of(version).members(version)
        if member := next((one for one in members if providers.with_prompt(one.provider)), None):
            detail = f"Its answers come from {member}. Improve that, then make this judge again from the new version."
            there = link("lab-improve", dataset, judge=member, criterion=row.criterion.key)
            return Prompt("Improve its member", detail, f"Open {member}", there, read)
        detail = "It has no prompt here to improve."
        if version.is_recorded:
            detail += " Change it where it runs and import its new verdicts, or make a judge here."
        editor = reverse("judge-new", query={"dataset": dataset.name})
        panel = (("fit a panel", link("lab-fit", dataset, **about, panel=1)),) if len(scope.versions) > 1 else ()
        return Prompt("Try a judge that asks a model", detail, "Make a judge", editor, (*read, *panel))
    picked, shown = examples.picked(dataset), version.settings.get("examples")
    if picked and not shown:
        detail = "The items that were picked as examples are not in it yet."
        return Prompt("Give it your examples", detail, "Add the examples", link("lab-examples", dataset, **about), read)
    searched = dataset.searches.filter(Q(version=version) | Q(saved_version=version), state=Search.State.FINISHED)
    if not searched.exists():
        detail = "A search writes it guidance from its mistakes and the people's notes, under a cap in dollars."
        guidance = link("lab-guidance", dataset, judge=version)
        return Prompt("Improve its prompt", detail, "Search for guidance", guidance, read)
    if not shown:
        detail = "Its prompt has been worked on already. Pick a few of its mistakes to show it, with their gold."
        return Prompt("Show it examples", detail, "Pick examples", mistakes)
    detail = "It has examples, and its prompt has been worked on already."
    return Prompt("Try another model", detail, "Set up a grid", link("lab-grid", dataset, judge=version), read)
