"""How a message names each of the `Options`: as the upload page's control, the API's field or the command's flag."""

import shlex

from annotations.core import doors

_LABELS = {
    "annotator": "One annotator for all",
    "judge": "One judge for all",
    "criterion": "Criterion",
    "trial": "Trial, for a repeated run",
    "encoding": "Encoding",
    "table": "File to read",
    "sheet": "Sheet",
}


def option(name: str) -> str:
    return doors.wording(page=f"under “{_LABELS[name]}”", api=f'the option "{name}"', command=f"--{name}")


def mapping(field: str, column: str = "COLUMN") -> str:
    return doors.wording(
        page="under “Columns”",
        api=f'"map": {{"{field}": "{column}"}}',
        command=f"--map {shlex.quote(f'{field}={column}')}",
    )


def value(word: str) -> str:
    return doors.wording(
        page="under “Values”", api=f'"value": {{"{word}": "LEVEL"}}', command=f"--value {shlex.quote(f'{word}=LEVEL')}"
    )


def leaving_out(field: str, on_page: str) -> str:
    return doors.wording(page=on_page, api=f'"map": {{"{field}": []}}', command=f"--map {field}=")
