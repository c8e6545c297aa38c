from django import template

from calibration.lab.queries import link

register = template.Library()
register.simple_tag(link, name="lab_link")
