from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path

from annotations.http.web import Request, page
from annotations.models import Item, Role
from judging import probes
from judging.models import Call
from judging.outcomes import total_cost
from judging.verdicts import verdict_detail


def _by_own_number(item: Item, step: dict[str, Any]) -> dict[str, Any]:
    """In a pair's second order the judge counts side b's images first, so such a step names the image that it saw."""
    if step.get("image") not in item.all_images or item.all_images[step["region"]["image"] - 1] == step["image"]:
        return step
    return step | {"region": step["region"] | {"image": item.all_images.index(step["image"]) + 1}}


def _replay(item: Item, calls: list[Call]) -> dict[str, Any]:
    """The tool calls in order, and for each image the regions that were zoomed."""
    steps = [_by_own_number(item, step) for call in calls for step in call.steps]
    maps: dict[int, list[dict[str, int]]] = {}
    for number, step in enumerate(steps, 1):
        if region := step.get("region"):
            maps.setdefault(region["image"], []).append(
                region | {"step": number, "label_size": max(1, region["image_width"] // 28)}
            )
    return {"steps": steps, "maps": [maps[image] for image in sorted(maps)]}


@page(Role.ENGINEER)
def verdict_page(request: Request, pk: int) -> HttpResponse:
    record = verdict_detail.reveal(request.user, pk)
    run = record.calls[-1].run if record.calls else None
    context = {
        "dataset": record.item.dataset,
        "cost": total_cost(record.calls),
        "altered": probes.PROBES.get(run.probe) if run else None,
    }
    return render(request, "judges/verdict.html", context | vars(record) | _replay(record.item, record.calls))


urlpatterns = [path("verdicts/<int:pk>", verdict_page, name="verdict")]
