"""Queries that are compiled once. In labelling and scoring, building a query takes far longer than running it."""

from collections.abc import Callable, Collection
from functools import cache, wraps
from typing import Any

from django.db import connection
from django.db.models import Expression, Field, QuerySet
from django.db.models.query import ModelIterable, get_related_populators


class _Argument(Expression):
    output_field: Field = Field()

    def __init__(self, place: int, is_collection: bool) -> None:
        super().__init__()
        self.place, self.is_collection = place, is_collection

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "(%s)" if self.is_collection else "%s", (self,)


def _as_model(compiler: Any) -> Callable[[Any], Any]:
    """Makes a model from a row, with what `select_related` joined to it."""
    info = compiler.klass_info
    own = len(info["select_fields"])
    joined = get_related_populators(info, compiler.select, compiler.using)  # type: ignore[call-arg]

    def make(row: Any) -> Any:
        found = info["model"].from_db(compiler.using, None, row[:own])
        for related in joined:
            related.populate(row, found)
        return found

    return make


def prepared(build: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[Any]]:
    """Turn a function that builds a query into one that gives its rows, as tuples or models.

    Each argument is a whole number, a text or a collection of ids. `build` may pass it to a filter but not look at
    it. A collection of any size but one goes the ordinary way, where building is a small part of the cost.
    """

    @cache
    def compiled(collections: tuple[bool, ...]) -> tuple[Any, str, Any, Any, Any]:
        query = build(*[_Argument(n, many) for n, many in enumerate(collections)])
        compiler: Any = query.query.get_compiler(query.db)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        shape = _as_model(compiler) if query._iterable_class is ModelIterable else tuple
        return compiler, sql, parameters, converters, shape

    @wraps(build)
    def run(*arguments: int | str | Collection[int]) -> list[Any]:
        groups = [[argument] if isinstance(argument, int | str) else list(argument) for argument in arguments]
        if any(len(group) != 1 for group in groups):
            return list(build(*arguments))
        compiler, sql, parameters, converters, shape = compiled(tuple(not isinstance(a, int | str) for a in arguments))
        with connection.cursor() as cursor:
            cursor.execute(sql, [groups[p.place][0] if isinstance(p, _Argument) else p for p in parameters])
            return [shape(row) for row in compiler.apply_converters(cursor.fetchall(), converters)]

    return run
