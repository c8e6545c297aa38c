from django import template

from judging import run_progress

register = template.Library()
register.simple_tag(run_progress.of, name="run_progress")
