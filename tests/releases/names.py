"""Every name that an outside program may rely on, one to a line. Run as a script, it prints the checkout's own."""

import argparse
import dataclasses
import inspect
import os
import re
from importlib import import_module
from pathlib import Path

import django

APPS = ("annotations", "judging", "calibration", "calibrant")
DJANGOS_OWN = ("help", "version", "verbosity", "settings", "pythonpath", "no_color", "force_color")
PUBLIC_MODULES = ("calibrant.client", "judging.extraction")


def routes():
    from django.urls import get_resolver

    for module in get_resolver().url_patterns:
        for route in module.url_patterns:
            yield "route /" + re.sub(r"<\w+:\w+>", "{}", f"{module.pattern}{route.pattern}")


def _fields(prefix, schema):
    for name in schema.get("properties", {}):
        yield f"{prefix} field {name}"
    for value in schema.get("enum", []):
        yield f"{prefix} value {value}"


def openapi():
    from drf_spectacular.generators import SchemaGenerator

    schema = SchemaGenerator().get_schema(public=True)
    for path, operations in schema["paths"].items():
        for method, operation in operations.items():
            yield f"operation {method} {path} is {operation['operationId']}"
            for parameter in operation.get("parameters", []):
                yield f"operation {method} {path} takes {parameter['name']}"
    for name, component in schema["components"]["schemas"].items():
        yield f"schema {name}"
        yield from _fields(f"schema {name}", component)


def _arguments(prefix, parser):
    positional = 0
    for action in parser._actions:
        if action.dest in DJANGOS_OWN:
            continue
        if isinstance(action, argparse._SubParsersAction):
            for name, child in action.choices.items():
                yield from _arguments(f"{prefix} {name}", child)
            continue
        positional += not action.option_strings
        for name in action.option_strings or [f"argument {positional}"]:
            yield f"{prefix} {name}"
            yield from (f"{prefix} {name} {choice}" for choice in action.choices or [])


def commands():
    from django.core.management import get_commands, load_command_class

    for name, app in get_commands().items():
        if app in APPS:
            yield from _arguments(f"command {name}", load_command_class(app, name).create_parser("calibrant", name))


def variables():
    """Those that the docs name and the source reads, whole or after its prefix."""
    root = Path(import_module("calibrant").__file__).parent.parent
    docs = "".join(path.read_text() for path in [root / "README.md", *root.glob("docs/*.md")])
    files = [root / "docker-compose.yml", root / "Dockerfile", *(p for app in APPS for p in (root / app).rglob("*.py"))]
    source = "".join(path.read_text() for path in files)
    for name in re.findall(r"\b[A-Z]+(?:_[A-Z0-9]+)+\b", docs):
        if re.search(rf"[\"'{{](CALIBRANT_)?{name.removeprefix('CALIBRANT_')}\b", source):
            yield f"variable {name}"


def tasks():
    from calibrant.celery import app

    app.loader.import_default_modules()
    for name, task in app.tasks.items():
        if not name.startswith("celery."):
            yield f"task {name}"
            yield from _parameters(f"task {name}", task.run, by_name=False)


def _parameters(prefix, function, by_name=True):
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = "by name" if parameter.kind is parameter.KEYWORD_ONLY else f"at {at}"
        yield f"{prefix} takes {parameter.name if by_name else 'a value'} {place}"


def imports():
    for module in map(import_module, PUBLIC_MODULES):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", [name for name in own if not name.startswith("_")]):
            value, prefix = getattr(module, name), f"import {module.__name__}.{name}"
            yield from _parameters(prefix, value)
            if dataclasses.is_dataclass(value):
                yield from (f"{prefix}.{field.name}" for field in dataclasses.fields(value))
            for member, part in vars(value).items() if inspect.isclass(value) else ():
                if not member.startswith(("_", "model_")):
                    yield f"{prefix}.{member}"
                    yield from _parameters(f"{prefix}.{member}", part) if inspect.isfunction(part) else ()


def providers():
    """A judge version stores its provider's name."""
    from judging import providers

    return (f"provider {name}" for name in providers.registry())


def every():
    return {name for kind in (routes, openapi, commands, variables, tasks, imports, providers) for name in kind()}


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "calibrant.settings"
    django.setup()
    print(*sorted(every()), sep="\n")
