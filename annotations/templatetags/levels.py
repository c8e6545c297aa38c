from django import template

from annotations.models import Definition

register = template.Library()


@register.filter
def value_in(level: int | None, definition: Definition) -> str:
    """`label.level|value_in:definition` gives the value as the rubric spells it."""
    return "cannot be judged" if level is None else definition.levels[level]
