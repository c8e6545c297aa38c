import json
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html

from annotations.models import Dataset
from judging import providers
from judging.llm.image_input import SentImage
from judging.models import JudgeVersion
from judging.versions import judges, revisions

register = template.Library()
register.filter("described", judges.describe)
register.filter("missed_mends", revisions.missed)


@register.simple_tag
def new_judge_url(dataset: Dataset) -> str:
    """The editor, with the dataset's rubric chosen."""
    return reverse("judge-new", query={"dataset": dataset.name})


@register.simple_tag
def kind_badge(version: JudgeVersion) -> str:
    """What its provider says beside a version's name, if anything."""
    provider = providers.registry().get(version.provider)
    return format_html('<span class="badge">{}</span>', provider.badge) if provider and provider.badge else ""


@register.filter
def indented_json(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False)


@register.filter
def data_url(picture: SentImage) -> str:
    return picture.encoded(f"data:{picture.media_type};base64,")
