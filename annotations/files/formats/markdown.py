"""Tables as Markdown, which both people and judges read."""

from collections.abc import Iterable, Sequence

from annotations.core.errors import BadInput
from annotations.files.base import limits


def table(rows: Iterable[Sequence[str | None]]) -> str:
    """Empty rows are left out, and rows of one cell above the headings become lines of text."""
    kept, size = [], 0
    for row in rows:
        cells = [" ".join((cell or "").split()) for cell in row]
        if any(cells):
            kept.append(cells)
            size += sum(len(cell) + 3 for cell in cells)
            if size > limits.TEXT_CHARACTERS:
                raise BadInput(f"a table is limited to {limits.TEXT_CHARACTERS:,} characters.")
    if not kept:
        return ""
    start = next((at for at, cells in enumerate(kept) if sum(map(bool, cells)) > 1), 0)
    width = max(map(len, kept))
    head, *body = ([cell.replace("|", r"\|") for cell in row] + [""] * (width - len(row)) for row in kept[start:])
    lines = "\n".join(f"| {' | '.join(cells)} |" for cells in [head, ["---"] * width, *body])
    return "\n\n".join([*("".join(cells) for cells in kept[:start]), lines])
