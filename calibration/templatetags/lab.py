from django import template

from annotations.models import Dataset
from calibration.lab.guidance import searches
from calibration.lab.queries import link
from calibration.models.searches import Search
from judging.models import JudgeVersion

register = template.Library()
register.simple_tag(link, name="lab_link")
register.filter("search_sentence", searches.sentence)


@register.simple_tag
def searches_of(dataset: Dataset, version: JudgeVersion) -> list[Search]:
    """The latest that began with the version, or made it."""
    return [one for one in searches.recent(dataset) if version in (one.version, one.saved_version)][:3]
