from django import template

register = template.Library()


@register.filter
def duration(seconds: float) -> str:
    """In the one unit that suits it, such as `4.2 s`, `12 min` or `3.5 h`."""
    amount, unit = (
        (seconds, "s") if seconds < 90 else (seconds / 60, "min") if seconds < 5400 else (seconds / 3600, "h")
    )
    return f"{amount:,.{1 if amount < 10 else 0}f} {unit}"
