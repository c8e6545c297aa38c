from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from annotations.core.errors import BadInput
from annotations.http.web import Request, asked, page
from annotations.models import Dataset, Item, Role
from annotations.review import browsing, progress, slices

STATES = {
    "unlabelled": "Not labelled",
    "half_labelled": "Partly labelled",
    "labelled": "Labelled",
    "disputed": "Disputed",
    "excluded": "Excluded",
    "pilot": "In the pilot",
    "to_label_again": "To label again",
}


@page(Role.ENGINEER)
def items(request: Request, dataset: Dataset) -> HttpResponse:
    wanted = asked(request, browsing.ItemFilter)
    filters = request.GET.copy()
    for name in ("after", "before", "limit", "open"):
        filters.pop(name, None)
    listing, problem = browsing.Listing([], 0, None, None), ""
    try:
        listing = browsing.browse(request.user, dataset, wanted)
    except BadInput as error:
        problem = error.message
    if "open" in request.GET:
        if not listing.rows:
            messages.info(request, "That was the end of the list.")
            return redirect(reverse("items", args=[dataset.name], query=filters))
        item, _ = listing.rows[0 if wanted.before is None else -1]
        return redirect(reverse("item", args=[item.pk], query=filters))
    splits = list(dataset.splits.filter(retired_at=None))
    sizes = progress.item_counts(splits)
    fields = slices.fields(Item.objects.filter(split=dataset.split(wanted.split)))
    context = {
        "dataset": dataset,
        "wanted": wanted,
        "listing": listing,
        "rows": [(item, state, STATES[state]) for item, state in listing.rows],
        "problem": problem,
        "filters": filters.urlencode(),
        "narrowed": wanted.model_fields_set - {"split", "after", "before", "limit"},
        "states": STATES,
        "fields": fields if wanted.field in ("", *fields) else [*fields, wanted.field],
        "sizes": {split.kind: sizes[split.pk] for split in splits},
        "counted": browsing.COUNTED,
    }
    return render(request, "items/list.html", context, status=400 if problem else 200)


urlpatterns = [path("datasets/<name:d>/items", items, name="items")]
