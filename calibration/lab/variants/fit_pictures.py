"""What the Fit page offers and draws."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.urls import reverse

from annotations.core.names import MAX_LENGTH
from calibration import policy
from calibration.agreement.report import weighting
from calibration.lab import new_versions, plots
from calibration.lab.scope import Scope
from calibration.lab.variants.fitting import CriterionFit, Panel, Preview
from calibration.metrics.figure import Figure
from judging import providers
from judging.models import JudgeVersion
from judging.providers import fitted


def candidates(scope: Scope, key: str) -> list[JudgeVersion]:
    """The versions that could be fitted under the pinned rubric's definitions, the best on that criterion first."""
    pinned = {one.definition_id for one in scope.dataset.rubric_version.criteria}
    ranks = {row.version: place for place, row in enumerate(scope.ranking(key))}
    found = [
        version
        for version in scope.versions
        if version.provider not in providers.with_members()
        and pinned <= {one.definition_id for one in version.rubric_version.criteria}
    ]
    return sorted(found, key=lambda version: ranks.get(version, len(ranks)))


@dataclass(frozen=True)
class Option:
    """One size of panel, on the criterion in hand."""

    panel: Panel
    kappa: Figure
    url: str
    is_chosen: bool
    added: list[JudgeVersion]  # its members that the next smaller panel lacks

    @property
    def name(self) -> str:
        return f"{len(self.panel.members)} judge{'s' * (len(self.panel.members) > 1)}"


@dataclass
class Pictures:
    preview: Preview
    key: str

    def _of(self, panel: Panel) -> CriterionFit:
        return next((one for one in panel.criteria if one.criterion.key == self.key), panel.criteria[0])

    @property
    def fit(self) -> CriterionFit:
        return self._of(self.preview.chosen)

    @property
    def weighting(self) -> str:
        return weighting(self.fit.criterion.scale)

    @cached_property
    def line(self) -> float:
        return policy.in_force(self.preview.scope.dataset).min_kappa

    @property
    def kappas(self) -> list[Figure]:
        return [figure for one in self.preview.chosen.criteria for figure in (one.before, one.kappa)]

    @property
    def free_name(self) -> str:
        """One under which the same members were fitted before, or else a new one."""
        first, *others = members = self.preview.chosen.members
        stem = "panel" if others else f"{first.judge.key.rpartition('/')[2][: MAX_LENGTH - 10]}-fitted"
        dataset = self.preview.scope.dataset

        def is_own(version: JudgeVersion) -> bool:
            same_kind = version.provider == fitted.NAME and version.fitted_on == dataset
            return same_kind and set(providers.of(version).members(version)) == set(members)

        return new_versions.free_name(dataset, stem, is_own)

    @property
    def scatter(self) -> plots.Scatter | None:
        fit, mapping = self.fit, self.fit.mapping
        if mapping.cuts is None or not (answered := ~np.isnan(fit.scores)).any():
            return None
        first, *others = mapping.terms
        title = "The mean of the members' standardised scores" if others else f"What {first.judge} said"
        seen, levels = (fit.scores[answered], fit.after.gold[answered]), fit.criterion.definition.levels
        named = not others and not first.raw
        return plots.scores_against_gold(title, *seen, mapping.cuts, mapping.lowest, levels, named=named)

    @cached_property
    def options(self) -> list[Option]:
        preview = self.preview
        if len(preview.candidates) < 2:
            return []
        same = {"judges": list(map(str, preview.candidates)), "criterion": self.key}
        return [
            Option(
                panel,
                self._of(panel).kappa,
                reverse("lab-fit", args=[preview.scope.dataset.name], query=same | {"keep": len(panel.members)}),
                panel is preview.chosen,
                [member for member in panel.members if member not in smaller],
            )
            for panel, smaller in zip(preview.panels, [[], *(one.members for one in preview.panels)], strict=False)
        ]

    @property
    def against_cost(self) -> plots.Plot | None:
        points = [
            plots.Point(
                cost,
                one.kappa.value,
                f"{', '.join(map(str, one.panel.members))}: kappa {one.kappa}",
                one.url,
                one.kappa.low,
                one.kappa.high,
                label=one.name,
                series="panels",
            )
            for one in self.options
            if (cost := one.panel.cost.per_thousand) is not None and one.kappa.value is not None
        ]
        return plots.against_cost("Kappa against cost, for each size of panel", points, {"The gate's line": self.line})
