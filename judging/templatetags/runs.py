from django import template

from judging.models import Run
from judging.runs import run_progress

register = template.Library()


@register.simple_tag(name="run_progress")
def progress_as_loaded(run: Run) -> run_progress.Progress:
    """In the state that the view read, which the rest of the page is drawn with."""
    return run_progress.of_each([run])[0]
