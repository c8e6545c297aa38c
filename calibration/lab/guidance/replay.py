"""The search itself, by `gepa`, which is given no way to make a call.

It is seeded, so it takes the same path whenever it gets the same results. Each time it is played from the start on
the stored results, until it asks for one that is missing. That is all the state that a kill could lose.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

from calibration.lab.guidance.findings import Ask, Findings
from calibration.models.searches import SearchItem

BATCH = 8  # items in a round
PROMISING = 5  # of them, taken from the known mistakes and the items with notes
MOST_ROUNDS = 30
PATIENCE = 5  # drafts in a row that do no better
_COMPONENT = "guidance"


@dataclass
class Position:
    """How far the search gets. It is over where nothing is `wanted`."""

    wanted: list[Ask]
    best: str


class _Wanted(BaseException):
    """No `Exception`, since gepa takes one of those in a draft for a failed round and goes on."""

    def __init__(self, asks: list[Ask]) -> None:
        self.asks = asks


class _Player:
    """gepa's adapter, batch sampler, stopper and logger."""

    def __init__(self, findings: Findings) -> None:
        self.findings, self.best, self.fruitless = findings, findings.own_guidance, 0
        self.learning = findings.part(SearchItem.Part.LEARNING)
        self.choosing = findings.part(SearchItem.Part.CHOOSING)

    def evaluate(self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False) -> Any:
        from gepa.core.adapter import EvaluationBatch

        findings, guidance = self.findings, candidate[_COMPONENT]
        if missing := findings.missing(guidance, batch):
            raise _Wanted(missing)
        if batch == self.choosing and findings.standing(guidance, batch) > findings.standing(self.best, batch):
            self.best, self.fruitless = guidance, 0
        return EvaluationBatch(batch, [findings.score(guidance, item) for item in batch], batch)

    def make_reflective_dataset(self, candidate: dict[str, str], eval_batch: Any, _: list[str]) -> dict[str, Any]:
        mistaken = (item for item in eval_batch.outputs if self.findings.is_mistaken(candidate[_COMPONENT], item))
        return {_COMPONENT: [{"item": item} for item in mistaken]}

    def propose_new_texts(
        self, candidate: dict[str, str], reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]], _: list[str]
    ) -> dict[str, str]:
        ask = Ask(candidate[_COMPONENT], cases=tuple(case["item"] for case in reflective_dataset[_COMPONENT]))
        self.fruitless += 1
        if not ask.cases:
            return {}
        if ask.key not in self.findings.results:
            raise _Wanted([ask])
        draft = self.findings.results[ask.key]["guidance"]
        return {_COMPONENT: draft} if draft and draft != ask.guidance else {}

    def next_minibatch_ids(self, loader: Any, state: Any) -> list[int]:
        """Mostly items with something to teach, and some others, which show what a draft breaks."""
        promise = [self.findings.members[item].promise for item in self.learning]
        order = sorted(range(len(promise)), key=lambda at: -promise[at])
        promising = _turn([at for at in order if promise[at]], PROMISING, state.i)
        return promising + _turn([at for at in order if not promise[at]], BATCH - len(promising), state.i)

    def should_stop(self, state: Any) -> bool:
        perfect = all(self.findings.score(self.best, item) == 1 for item in self.choosing)
        return perfect or self.fruitless >= PATIENCE or state.i + 1 >= MOST_ROUNDS

    def log(self, message: str) -> None:
        """What gepa says holds the drafts, and would be said again at each replay."""


def _turn(positions: list[int], count: int, number: int) -> list[int]:
    return list(islice(cycle(positions), number * count, number * count + min(count, len(positions))))


def play(findings: Findings) -> Position:
    import gepa

    player: Any = _Player(findings)
    if not (player.learning and player.choosing):  # their items have been deleted
        return Position([], player.best)
    try:
        gepa.optimize(
            {_COMPONENT: findings.own_guidance},
            player.learning,
            player.choosing,
            adapter=player,
            batch_sampler=player,
            stop_callbacks=player.should_stop,
            logger=player,
            track_best_outputs=False,
            seed=0,
        )
    except _Wanted as wanted:
        return Position(wanted.asks, player.best)
    return Position([], player.best)
