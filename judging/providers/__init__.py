"""Providers. Each module here that defines `PROVIDER` is one, under the module's name."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

from annotations.core.errors import Refused
from judging.models import JudgeVersion

if TYPE_CHECKING:
    from judging.providers.base.model import ModelProvider
    from judging.providers.base.provider import Provider
    from judging.providers.custom import Custom

USUAL = "anthropic"  # what the editor opens with


@cache
def registry() -> dict[str, "Provider"]:
    modules = {found.name: import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
    return {name: module.PROVIDER for name, module in modules.items() if hasattr(module, "PROVIDER")}


def of(version: JudgeVersion) -> "Provider":
    if version.is_recorded:
        raise Refused(f"{version} is a recorded judge: it holds imported verdicts, and cannot judge an item.")
    if version.provider not in registry():
        raise Refused(f"{version} needs the provider {version.provider}, which this server does not have.")
    return registry()[version.provider]


def with_prompt(name: str) -> "ModelProvider | None":
    """The provider of that name, if there is one and it has a prompt of its own."""
    provider = registry().get(name)
    return cast("ModelProvider", provider) if provider and provider.has_prompt else None


def with_request(name: str) -> "Custom | None":
    """The provider of that name, if there is one and it sends items to a team's own judge."""
    provider = registry().get(name)
    return cast("Custom", provider) if provider and provider.has_request else None


def with_members() -> list[str]:
    """The names of those that are made of other versions, for a query."""
    return [name for name, provider in registry().items() if provider.has_members]
