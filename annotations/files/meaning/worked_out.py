"""Tells a rater's column from one that a sheet works out from the raters': their agreement, majority or mean."""

import re
import statistics
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from annotations.files.base.cells import plain

# How many telling rows, with no exception in any row, settle it for a column whose heading and words are a rater's.
# A careful person can side with the majority for a long while, but does not say yes because two others both say no.
SURE_OF_A_FLAG, SURE_OF_A_VALUE, WORTH_A_WARNING = 3, 30, 3
FIT_WITH_A_HEADING = 0.9  # a few cells of such a column are often typed over

_HEADING = re.compile(
    r"(dis)?agree[sd]?|(dis)?agreement|(mis)?match(es)?|same|equal|diff(erence)?|conflict|unanimous|consensus|majority|"
    r"votes?|final|gold|resolved|adjudicated|mean|average|avg|median|mode|sum|total|count|std|stdev|"
    r"übereinstimmung|einig|mehrheit|konsens|mittel(wert)?|durchschnitt|summe|accord|majorité|moyenne|somme|"
    r"acuerdo|coinciden?|mayoría|consenso|promedio|media|média|maioria|suma|soma|совпадение|согласие|среднее|итог[ои]?|"
    r".*(一致|多数|平均|合计|合計|总分|最终|最終|일치|평균).*"
)
# What else a summary's heading says, as in `Final label` or `Do they agree?`.
_FILLER = re.compile(
    r"labels?|scores?|ratings?|values?|answers?|verdicts?|decisions?|call|results?|standard|rate|raters?|annotators?|"
    r"judges?|human|overall|inter|all|both|they|do|is|of|the|vs|and|und|y|n|yes|no|de|la|\d*"
)
_FLAGS = {"true": 1.0, "yes": 1.0, "1": 1.0, "false": 0.0, "no": 0.0, "0": 0.0}


class Cell(NamedTuple):
    """`number` is a level's own number, or else its place on the scale; None for a word that is neither."""

    word: str
    number: float | None
    on_scale: bool


class Finding(NamedTuple):
    """`sure` says that the column is no rater. Otherwise it may be one."""

    reason: str
    sure: bool


Column = Sequence[Cell | None]
Rows = list[tuple[Cell, list[float]]]  # a cell, with the raters' values beside it


def number_in(word: str) -> float | None:
    """Reads `3.5`, `3,5`, `67%` and `TRUE`."""
    if found := re.fullmatch(r"(-?[0-9]{1,9}(?:[.,][0-9]{1,20})?) ?(%?)", word):
        return float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    return _FLAGS.get(word.casefold())


def _majority(given: list[float]) -> float | None:
    return modes[0] if len(modes := statistics.multimode(given)) == 1 else None


_FORMULAS: dict[str, Callable[[list[float]], float | None]] = {
    "the majority": _majority,
    "the mean": statistics.fmean,
    "the lowest": min,
    "the highest": max,
    "the median": statistics.median,
    "the rounded mean": lambda given: int(statistics.fmean(given) + 0.5),
    "the sum": sum,
    "the range": lambda given: max(given) - min(given),
    "the difference": lambda given: given[0] - given[1] if len(given) == 2 else None,
    "the spread": statistics.stdev,
    "the share that agree": lambda given: max(Counter(given).values()) / len(given),
}


def find(columns: Mapping[str, Column]) -> dict[str, Finding]:
    """`columns` holds the same rows of each column that is headed like a rater's, for one criterion."""
    odd = {name for name, cells in columns.items() if any(cell and not cell.on_scale for cell in cells)}
    hinted = {name for name in columns if any(map(_HEADING.fullmatch, _own_words(name, columns)))}
    named = {name for name in hinted if name in odd or _says_no_more(name, columns)}
    words = {name: {plain(cell.word) for cell in cells if cell} for name, cells in columns.items()}
    shared = Counter(word for some in words.values() for word in some)
    apart = {name for name, some in words.items() if len(some) > 1 and all(shared[word] == 1 for word in some)}
    usual = [name for name in columns if name not in named | odd | apart]
    usual = usual if len(usual) > 1 else [name for name in columns if name not in named]
    found: dict[str, Finding] = {}
    for name, cells in columns.items():
        before = usual[: usual.index(name)] if name in usual else usual
        raters = [other for other in before if other not in found]
        if len(raters) < 2:
            continue
        rows = _beside(cells, [columns[other] for other in raters])
        fits = list(_fits(rows, name in named, name in odd, name in apart))
        if not fits and name in hinted:
            fits = [(what, False) for what, _ in _fits(rows, True, False, name in apart)]
        if fits:
            what, sure = max(fits, key=lambda fit: fit[1])
            found[name] = Finding(f"{what} {', '.join(raters[:-1][:10])} and {raters[-1]}", sure)
        elif name in named:
            found[name] = Finding("by its heading a summary of the other columns", name in odd)
    return found


def _words(heading: str) -> set[str]:
    return set(map(plain, re.split(r"[\W_]+", heading[:300])))


def _own_words(name: str, headings: Collection[str]) -> set[str]:
    """A word that all the headings have, as a criterion, says nothing."""
    return {word for word in _words(name) if not all(word in plain(one) for one in headings)}


def _says_no_more(name: str, headings: Collection[str]) -> bool:
    """`Ana and Ben agree` names only others. `Sum Lee`, `cy@media.org` and `gpt-final` may name a rater."""
    own = _own_words(name, headings)
    others = [words for one in headings if one != name and (words := _words(one)) <= _words(name)]
    rest = own.difference(*others) if len(others) > 1 else own
    return all(_HEADING.fullmatch(word) or _FILLER.fullmatch(word) for word in rest)


def _beside(cells: Column, raters: Sequence[Column]) -> Rows:
    given = ([one.number for one in row if one and one.number is not None] for row in zip(*raters, strict=True))
    return [(cell, others) for cell, others in zip(cells, given, strict=True) if cell and len(others) > 1]


def _fits(rows: Rows, named: bool, odd: bool, apart: bool) -> Iterator[tuple[str, bool]]:
    """Each way of working the column out that its rows bear out, and whether they leave no doubt.

    It may be `named` as a summary, be `odd` in having words off the scale, or be `apart` in sharing no word.
    """
    needed = FIT_WITH_A_HEADING if named else 1
    agreed = [(cell, given[0]) for cell, given in rows if len(set(given)) == 1]
    disputed = [cell for cell, given in rows if len(set(given)) > 1]
    if _is_flag([cell for cell, _ in agreed], disputed, needed, named):
        commonest = statistics.mode([value for _, value in agreed] or [0])
        telling = sum(value != (commonest if cell.number is None else cell.number) for cell, value in agreed)
        if named or telling:
            usual = len(agreed) >= len(disputed)  # of two raters and their flag, each is the flag of the other two
            yield "the agreement of", named or odd or apart or (usual and telling >= SURE_OF_A_FLAG)
    for what, formula in (_FORMULAS | ({"the count": len} if named else {})).items():
        misses = hits = telling = 0
        for cell, given in rows:
            if (result := formula(given)) is not None:
                hit = _shows(cell, result)
                hits, misses, telling = hits + hit, misses + (not hit), telling + (hit and len(set(given)) > 1)
                if misses > (1 - needed) * len(rows):
                    break
        is_told = telling >= (1 if named or odd else WORTH_A_WARNING) or (named and not disputed)
        if hits and hits >= needed * (hits + misses) and is_told:
            yield f"{what} of", named or odd or telling >= SURE_OF_A_VALUE
    if named and agreed and _share([cell.number == value for cell, value in agreed]) >= needed:
        yield "what was settled between", True


def _is_flag(agreed: list[Cell], disputed: list[Cell], needed: float, named: bool) -> bool:
    """Whether it has one word where the raters agree and another where they do not."""
    sides = [Counter(plain(cell.word) or cell.word for cell in side).most_common(1) for side in (agreed, disputed)]
    commonest = [pair for side in sides for pair in side]
    if len({word for word, _ in commonest}) < 2 and not (named and len(commonest) == 1 and commonest[0][0] in _FLAGS):
        return False
    return sum(count for _, count in commonest) >= needed * (len(agreed) + len(disputed))


def _shows(cell: Cell, result: float) -> bool:
    """Whether the cell is this result, to as many decimals as it has."""
    decimals = re.search(r"[.,](\d+)$", cell.word)
    margin = 0.005 if cell.word.endswith("%") else 0.5 * 10 ** -len(decimals[1]) if decimals else 0
    return cell.number is not None and abs(cell.number - result) <= margin + 1e-9


def _share(hits: Sequence[bool]) -> float:
    return sum(hits) / len(hits)
