from django import template

from judging.calls.money import dollars

register = template.Library()
register.filter(dollars)
