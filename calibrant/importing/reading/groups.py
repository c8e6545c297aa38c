"""How many groups an import found, and whether the gate will have enough."""

from annotations.models import Dataset, Item, Split
from calibrant.importing.checking import item_rows
from calibrant.importing.staging.plan import Plan
from calibration import policy


def count(plan: Plan, sealed_share: float | None) -> None:
    """`sealed_share` is the one that the import sets. Where each item is a group of its own, nothing is said."""
    summary, dataset = plan.summary, plan.dataset
    summary.groups = found = plan.spool.count("SELECT COUNT(*) FROM (SELECT 1 FROM items WHERE new GROUP BY picture)")
    if not found or found == plan.count("items").added:
        return
    summary.notes.append(f"Groups, each of which stays in one split and counts once in intervals: {found:,}.")
    known = sum(some.values("picture").distinct().count() for some in item_rows.relatives(plan, dataset))
    stored = Item.objects.filter(dataset=dataset).exclude(split__kind=Split.Kind.AUDIT)
    total = found - known + (stored.values("picture").distinct().count() if dataset else 0)
    share = (dataset or Dataset()).sealed_share if sealed_share is None else sealed_share
    needed = (policy.in_force(dataset) if dataset else policy.Policy()).min_images
    if 0 < total * share < needed:
        summary.warnings.append(
            f"Too few groups for the gate: the dataset has {total:,}, so about {round(total * share):,} are sealed, "
            f"and the gate needs {needed:,}. Add items with other inputs; more outputs for the same ones will not help."
        )
