"""Every module in an app's `pages` and `api` packages lists its own routes."""

import pkgutil
from importlib import import_module

from django.urls import URLResolver, include, path, register_converter

from annotations.core.names import NameConverter
from calibrant.web import error_pages

register_converter(NameConverter, "name")


def _routes(door: str, prefix: str) -> list[URLResolver]:
    packages = [import_module(f"{app}.{door}") for app in ("annotations", "judging", "calibration", "calibrant")]
    modules = [
        import_module(found.name)
        for package in packages
        for found in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    ]
    return [path(prefix, include(module)) for module in modules if hasattr(module, "urlpatterns")]


urlpatterns = [*_routes("api", "api/v1/"), *_routes("pages", "")]
handler400, handler404, handler500 = error_pages.bad_request, error_pages.not_found, error_pages.server_error
