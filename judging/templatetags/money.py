from django import template

from judging.money import dollars

register = template.Library()
register.filter(dollars)
