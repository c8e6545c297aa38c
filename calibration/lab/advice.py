"""What to try next with a judge: the one step that its development figures call for."""

from dataclasses import dataclass

from django.urls import reverse

from annotations import access
from annotations.models import Actor, Dataset, Scale, Split
from annotations.review import groups, progress
from calibration import live_judge, policy
from calibration.agreement import humans
from calibration.agreement.report import Row
from calibration.lab import new_versions
from calibration.lab.queries import link
from calibration.lab.scope import Scope
from calibration.lab.variants import examples
from calibration.models import Attempt
from judging.models import MAIN_TRIAL, Run

MANY_FAILURES = 0.05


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
        return _more_labels(dataset, "A judge is measured against people's labels on the items that it has judged.")
    return first_verdicts(actor, dataset)


def _more_labels(dataset: Dataset, why: str) -> Prompt:
    ways = (("import labels", link("files", dataset)), ("run a judge on more items", link("runs", dataset)))
    return Prompt("Label development items", why, "Label items", link("desk", dataset), ways)


def _reaches(row: Row, rules: policy.Policy) -> bool:
    """Whether its development figures are on the gate's lines. The gate's own forecast also weighs their luck."""
    figures = row.figures
    ordered = row.criterion.scale != Scale.ORDINAL or round(figures.spearman.value or 0, 12) >= rules.min_spearman
    return figures.kappa.value is not None and round(figures.kappa.value, 12) >= rules.min_kappa and ordered


def for_judge(scope: Scope, row: Row) -> Prompt:
    """What hides the judge's worth comes first, then the gate, then what would make the judge better."""
    dataset, version, sample = scope.dataset, row.version, row.sample
    about = {"judge": version, "criterion": row.criterion.key}
    if not len(sample):
        detail = f"No development item has both gold and a verdict from {version}."
        return Prompt("Run it first", detail, "Run it", link("runs", dataset, judge=version))
    if sample.failures > MANY_FAILURES * len(sample):
        detail = f"{version} gave no value on {sample.failures:,} of {len(sample):,} items, and each counts as wrong."
        failures = link("lab-disagreements", dataset, **about, show="failures")
        return Prompt("Mend its failures first", detail, "Read the failures", failures)
    if len(sample) < groups.THIN:
        return _more_labels(
            dataset, f"{version} is measured on {len(sample)}, and it takes {groups.THIN} to tell much."
        )
    if not sample.minority:
        return _more_labels(
            dataset, f"Gold has one value on {row.criterion.key} so far, so no judge can be told apart."
        )
    rules = policy.in_force(dataset)
    if not _reaches(row, rules):
        return _better(scope, row, rules, f"{version} falls short of the gate's line on {row.criterion.key}.")
    gated = (scope.row(version, one) for one in version.rubric_version.criteria if one.key in rules.gated(dataset))
    if weak := next((other.criterion.key for other in gated if not _reaches(other, rules)), None):
        detail = f"{version} reaches the gate's line on {row.criterion.key}, but not yet on {weak}."
        there = link("lab-improve", dataset, judge=version, criterion=weak)
        return Prompt(f"Work on {weak}", detail, "See what to try there", there)
    return _at_the_gate(scope, row, rules)


def _at_the_gate(scope: Scope, row: Row, rules: policy.Policy) -> Prompt:
    dataset, version = scope.dataset, row.version
    if (live := live_judge.live(dataset)) and live.version == version:
        cheaper = (("see whether a cheaper judge could do most of its work", link("lab-escalation", dataset)),)
        detail = f"{version} is live, and reaches the gate's line here too."
        return Prompt("Watch it in production", detail, "Open production", link("monitoring", dataset), cheaper)
    attempt = policy.attempts_on(dataset.split(Split.Kind.SEALED)).filter(version=version).first()
    if attempt is None:
        detail = f"{version} reaches the gate's line in development. You see its chance before you spend an attempt."
        probe = (("probe it first", link("lab-probes", dataset, judge=version)),)
        return Prompt("Take it to the gate", detail, "Go to the gate", link("gate", dataset, judge=version), probe)
    if attempt.state == Attempt.State.NOT_PASSED:
        return _better(scope, row, rules, f"{version} does well in development, but did not pass the gate.")
    detail = f"{version} {'has passed' if attempt.is_spent else 'is being tested'} on the sealed split."
    title = "Read its evidence" if attempt.is_spent else "See the attempt through"
    return Prompt(title, detail, "Open the attempt", reverse("attempt", args=[attempt.pk]))


def _better(scope: Scope, row: Row, rules: policy.Policy, short: str) -> Prompt:
    dataset, version = scope.dataset, row.version
    about = {"judge": version, "criterion": row.criterion.key}
    read = (("read its disagreements first", link("lab-disagreements", dataset, **about)),)
    people = humans.agreement(scope.pool, row.criterion).alpha
    if people.value is not None and people.n >= groups.THIN and people.value < rules.min_kappa:
        detail = f"{short} The people agree little with each other (alpha {people.value:.2f}): is the question clear?"
        return Prompt("Mend the rubric", detail, "See where people split", link("pilot", dataset), read)
    if version.is_recorded or not version.model:
        detail = f"{short} It asks no model of its own, so examples and rewordings cannot move it."
        editor = reverse("judge-new", query={"dataset": dataset.name})
        return Prompt("Try a judge that asks a model", detail, "Make a judge", editor, read)
    picked, shown = examples.picked(dataset), version.settings.get("examples")
    if picked and not shown:
        detail = f"{short} The items that were picked as examples are not in it yet."
        return Prompt("Give it your examples", detail, "Add the examples", link("lab-examples", dataset, **about), read)
    if not dataset.suggestions.filter(criterion__definition=row.criterion.definition_id).exists():
        detail = f"{short} A model can draft a clearer question from its mistakes, and the labels carry over."
        return Prompt(
            "Reword the question", detail, "Draft a rewording", link("lab-suggestions", dataset, **about), read
        )
    if not shown:
        detail = (
            f"{short} A rewording has been drafted already. Pick a few of its mistakes to show it, with their gold."
        )
        return Prompt("Show it examples", detail, "Pick examples", link("lab-disagreements", dataset, **about))
    detail = f"{short} It has examples, and a rewording has been drafted already."
    return Prompt("Try another model", detail, "Set up a grid", link("lab-grid", dataset, judge=version), read)
