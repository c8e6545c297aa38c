"""Providers. Each module here that defines `PROVIDER` is one, under the module's name."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from annotations.core.errors import Refused
from judging.models import JudgeVersion

if TYPE_CHECKING:
    from judging.providers.base.provider import Provider


@cache
def registry() -> dict[str, "Provider"]:
    modules = {found.name: import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)}
    return {name: module.PROVIDER for name, module in modules.items() if hasattr(module, "PROVIDER")}


def of(version: JudgeVersion) -> "Provider":
    if version.is_recorded:
        raise Refused(f"{version} is a recorded judge: it holds imported verdicts, and cannot judge an item.")
    return registry()[version.provider]
