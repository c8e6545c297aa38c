"""Collects bad rows, so that all of them come back in one list."""

from annotations.core.errors import BadInput
from annotations.files.base import limits


class Problems:
    def __init__(self) -> None:
        self._found: dict[tuple[str, int, str], str] = {}

    def add(self, file: str, unit: str, number: int, cause: str) -> None:
        self._found[file, number, cause] = f"{file}, {unit} {number}: {cause}"
        if len(self._found) >= limits.LISTED_PROBLEMS:
            self.check(", and reading stopped there")

    def lines(self) -> list[str]:
        return [self._found[place] for place in sorted(self._found, key=lambda place: place[:2])]

    def check(self, remark: str = "") -> None:
        if self._found:
            rows = len({place[:2] for place in self._found})
            raise BadInput(f"{rows:,} {'row' if rows == 1 else 'rows'} cannot be used{remark}.", self.lines())
