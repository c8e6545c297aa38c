"""Rubric variants by models, costed first and run in one step."""

import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from annotations import access, rubrics
from annotations.errors import BadInput, naming
from annotations.models import Actor, Dataset, Role
from annotations.names import MAX_LENGTH
from calibration.lab import variants
from calibration.lab.queries import MAX_GRID, Grid
from judging import estimates, judges, runs
from judging.judge_spec import JudgeSpec
from judging.models import JudgeVersion, Run
from judging.money import dollars


@dataclass
class Cell:
    spec: JudgeSpec
    version: JudgeVersion  # unsaved, unless a stored one has the same settings
    estimate: estimates.Estimate

    @property
    def name(self) -> str:
        return str(self.version) if self.version.pk else self.spec.key

    def as_json(self) -> dict[str, Any]:
        return {
            "judge": self.name,
            "new": not self.version.pk,
            "rubric": str(self.version.rubric_version),
            "model": self.version.model,
            "to_judge": self.estimate.items,
            "estimate": self.estimate.cost,
        }


@dataclass
class Plan:
    cells: list[Cell]

    @property
    def to_judge(self) -> int:
        return sum(cell.estimate.items for cell in self.cells)

    @property
    def cost(self) -> float | None:
        """None where any model is unpriced."""
        costs = [cell.estimate.cost for cell in self.cells]
        return None if None in costs else sum(filter(None, costs))

    @property
    def sentence(self) -> str:
        if not self.to_judge:
            return "These versions have judged every item already."
        if self.cost is None:
            return f"{self.to_judge:,} items to judge in all. A model is unpriced, so the cost is unknown."
        return (
            f"{self.to_judge:,} items to judge in all, for {f'about {dollars(self.cost)}' if self.cost else 'nothing'}."
        )

    def as_json(self) -> dict[str, Any]:
        return {"estimate": self.cost, "to_judge": self.to_judge, "cells": [cell.as_json() for cell in self.cells]}


def plan(actor: Actor, dataset: Dataset, grid: Grid) -> Plan:
    """It stores nothing and calls no one."""
    access.check(actor, dataset, Role.ENGINEER)
    specs = []
    for base in [judges.get_version(name, dataset) for name in grid.judges]:
        models = grid.models if base.model and grid.models else [base.model]
        specs += [_spec(base, *cell) for cell in product(grid.rubrics or [str(base.rubric_version)], models)]
    if len(specs) > MAX_GRID:
        raise BadInput(f"That makes {len(specs)} versions, and a grid is limited to {MAX_GRID}.")
    known, items, cells = variants.runnable(actor, dataset), runs.sample(dataset, grid.items), list[Cell]()
    for spec in specs:
        with naming(f"{spec.key} under {spec.rubric}"):
            draft = judges.draft(actor, spec)
            if draft.rubric_version.rubric_id != dataset.rubric_version.rubric_id:
                raise BadInput(
                    f"{dataset} is labelled under {dataset.rubric_version.rubric}, so nothing could be measured."
                )
        if not any(_same(draft, cell.version) for cell in cells):
            alike = sorted((one for one in known if _same(draft, one)), key=lambda one: one.judge.key != spec.key)
            version = alike[0] if alike else draft
            cells.append(
                Cell(spec, version, estimates.estimate(version, runs.unjudged(version, items) if alike else items))
            )
    return Plan(cells)


def _spec(base: JudgeVersion, rubric: str, model: str) -> JudgeSpec:
    """Another model gets a name of its own, so that a judge's versions follow one model across rubric versions."""
    changes = {"rubric": str(rubrics.get_version(rubric)), "note": f"Made by a grid, from {base}."}
    if model != base.model:
        stem = base.judge.key.removesuffix(f"-{_slug(base.model)}")
        changes |= {"model": model, "key": f"{stem}-{_slug(model)}"[:MAX_LENGTH].rstrip("-.")}
    return variants.changed(base, **changes)


def _slug(model: str) -> str:
    return re.sub(r"[^\w.]+", "-", model).strip("-.")


def _same(a: JudgeVersion, b: JudgeVersion) -> bool:
    fields = ("rubric_version_id", "provider", "model", "settings", "example_gold")
    return all(getattr(a, name) == getattr(b, name) for name in fields)


def start(actor: Actor, dataset: Dataset, grid: Grid) -> list[Run]:
    """Store the new versions and run whatever is missing. The cap is shared out in proportion to the estimates."""
    access.check_change(actor, dataset, Role.ENGINEER)
    planned = plan(actor, dataset, grid)
    if grid.cap is not None and planned.cost is None:
        raise BadInput("A model in the grid is unpriced, so a cap could not be held.")
    started = []
    for cell in planned.cells:
        version = cell.version if cell.version.pk else judges.add_version(actor, cell.spec)[0]
        if cell.estimate.items:
            cost, total = cell.estimate.cost, planned.cost
            cap = grid.cap * cost / total if grid.cap is not None and cost and total else None
            started.append(runs.start(actor, dataset, version, items=runs.sample(dataset, grid.items), cap=cap))
    return started
