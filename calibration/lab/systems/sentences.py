"""What a contest comes to, in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from django.utils.text import Truncator, get_text_list

from calibration.lab.systems.contest import ALL_PAIRS_UP_TO, Contest, Gap
from calibration.lab.systems.entrants import NO_RATE, Entrant

MOST_NAMED = 8
MOST_ADVICE = 4


def _name(one: Entrant) -> str:
    return Truncator(one.name).chars(60)


def _names(some: Sequence[Entrant]) -> str:
    rest = [f"{len(some) - MOST_NAMED:,} more"] if len(some) > MOST_NAMED else []
    return str(get_text_list([*map(_name, some[:MOST_NAMED]), *rest], "and"))


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(contest: Contest) -> str:
    if not contest.answers.measure:
        return f"No system can be called better, since {NO_RATE}."
    if len(contest.rivals) < 2:
        return f"There is nothing to compare: {'only one' if contest.rivals else 'no'} system has verdicts."
    first, checked = contest.rivals[0], contest.checked
    if not checked:
        if first in contest.silent:
            return "The judge gave no usable answer, and there are too few labels, so nothing can be told yet."
        return f"The judge puts {_name(first)} first, but that is unchecked: there are too few labels."
    if len(checked) == 1:
        return f"Only {_name(first)} has enough labels, so no difference is checked yet."
    close = [gap.a for gap in contest.gaps if gap.b is first and gap.checked and not gap.holds]
    among = f" of the {len(checked)} that have enough labels" if contest.unchecked else ""
    if not close:
        return f"{_name(first)} is the best{among}, and its lead holds."
    if not contest.held:
        return f"No system{among} is clearly better than another."
    return f"{_name(first)} comes first{among}, but is not clearly better than {_names(close)}."


def differences(contest: Contest) -> list[str]:
    """One sentence for the systems that are clearly better than the same others."""
    winners = defaultdict(list)
    for upper, gaps in groupby(contest.held, lambda gap: gap.b):
        winners[tuple(gap.a for gap in gaps)].append(upper)
    found = []
    for beaten, some in winners.items():
        whom = "every other system" if 2 < len(beaten) == len(contest.rivals) - 1 else _names(beaten)
        found.append(f"{_names(some)} {'is' if len(some) == 1 else 'are'} better than {whom}.")
    return found


def ranking(contest: Contest) -> str:
    if not contest.gaps:
        return "It takes two systems with rates to rank."
    held, correlation = len(contest.held), contest.rank_correlation.value
    alike = "" if correlation is None else f" Its order and the people's correlate at {correlation:z.2f}."
    if contest.silent:
        return f"No. It gave no usable answer on {_names(contest.silent)}."
    if contest.missed:
        worst = min(contest.missed, key=lambda gap: (gap.raw.value or 0) - (gap.difference.value or 0))
        return (
            f"No. On its own it misses {len(contest.missed):,} of the {_count(held, 'difference')} that the labels "
            f"confirm: it does not put {_name(worst.b)} above {_name(worst.a)}.{alike} Go by the corrected figures."
        )
    if not held:
        return f"It is too early to tell: the labels confirm no difference to test it on.{alike}"
    found = "the one difference" if held == 1 else f"all {held:,} differences"
    found = f"On its own it finds {found} that the labels confirm"
    if contest.can_rank:
        return f"Yes. {found}.{alike}"
    return f"It is too early to tell. {found}, but {_count(len(contest.gaps) - held, 'other')} cannot be told.{alike}"


def _settling(gap: Gap) -> str:
    open_ones = [one for one in (gap.b, gap.a) if one.outcomes.labelled < len(one.at)]
    whose = "each" if len(open_ones) > 1 else _names(open_ones)
    return (
        f"{_name(gap.b)} against {_name(gap.a)}: about {gap.labels_to_settle:,} more labelled items of {whose} "
        "would settle it, if the gap stays as it is."
    )


def labels(contest: Contest) -> list[str]:
    """Where more labels would help: the unchecked systems, then the open differences, beginning with the leader's."""
    found = []
    for wanted, same in groupby(
        sorted(contest.unchecked, key=lambda one: one.outcomes.labels_wanted), lambda one: one.outcomes.labels_wanted
    ):
        some = list(same)
        whose = f"{'each of ' if len(some) > 1 else ''}{_names(some)}"
        found.append(f"Label {_count(wanted, 'more item')} of {whose}, to check the judge there.")
    unsettled = [gap for gap in contest.gaps if gap.checked and not gap.holds]
    within_reach = [gap for gap in unsettled if gap.labels_to_settle]
    within_reach.sort(key=lambda gap: (gap.b is not contest.rivals[0], gap.labels_to_settle))
    found = [*found[:MOST_ADVICE], *map(_settling, within_reach[:MOST_ADVICE])]
    if close := [gap for gap in unsettled if not gap.labels_to_settle]:
        two = _names([close[0].b, close[0].a])
        which = two if len(close) == 1 else f"{len(close):,} comparisons, such as that of {two},"
        found.append(f"{which} are too close for labels on these items to settle. That would take more items.")
    return found or (["No more are needed: every difference is settled."] if contest.gaps else [])


def cautions(contest: Contest) -> Iterator[str]:
    """What the figures leave out or rest on."""
    if contest.answers.raw_only:
        yield "The judge gives raw scores, so it has a mean score in place of a rate, and no kappa. Fit it to get both."
    if contest.answers.row.version.fitted_on_id:
        yield "The judge is fitted, so each group is measured by a fit that did not see it."
    if failed := contest.total("failed"):
        yield (
            f"The judge gave no usable answer on {_count(failed, 'item')}. Its own figure leaves them out, "
            "the corrected one includes them, and kappa counts them as wrong."
        )
    told = {
        "unjudged": "Left out for want of a verdict: {}.",
        "left_out_as_studied": "Left out because the judge was tuned on their groups: {}.",
        "unresolved": "Counted as unlabelled until their disputes are settled, which can tilt the figures: {}.",
        "stale": "Judged before they gained something that the judge reads: {}.",
    }
    for count, sentence in told.items():
        if number := contest.total(count):
            yield sentence.format(_count(number, "item"))
    if contest.answers.pairs:
        yield "A tie counts half. A win rate depends on the opponents that the system met."
    if len(contest.rivals) > ALL_PAIRS_UP_TO:
        yield f"With more than {ALL_PAIRS_UP_TO} systems, each is compared only with the first."
