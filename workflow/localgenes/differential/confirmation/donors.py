"""Whether a module holds for new donors: the donor, and not the cell, as the unit."""

from collections.abc import Sequence
from math import comb

import numpy as np
import pandas as pd

from localgenes.design.model import DONOR, design_of
from localgenes.design.moderated import fit_effects
from localgenes.differential.condition import Condition
from localgenes.differential.confirmation.crossfit import Confirmation, allowing_for_folds
from localgenes.differential.folds import judged_donors

ACCEPTED = ("replicated", "no replicates")
_SIDES = ("own", "other")


class Donors:
    """The donors of one direction of a contrast. The modules' own condition comes first."""

    def __init__(self, conditions: Sequence[Condition]) -> None:
        self._units = [condition.units for condition in conditions]
        self.judged = list(map(judged_donors, conditions))
        self._several = [len(set(units)) > 1 for units in self._units]
        self.testable = min(map(len, self.judged)) > 1

    @property
    def least_permutation_p(self) -> float:
        """One over the ways to deal the donors to the conditions. A donor in both swaps its two."""
        if not self.testable:
            return np.nan
        pairs = len(self.judged[0].intersection(self.judged[1]))
        own, other = (len(donors) - pairs for donors in self.judged)
        return 1 / (2**pairs * comb(own + other, own))

    def _by_donor(self, side: int, evidence: np.ndarray) -> pd.DataFrame:
        groups = pd.Series(evidence).groupby(self._units[side])
        return groups.agg(["mean", "sem", "count"]).loc[self.judged[side]]

    def supporting(self, module: Confirmation) -> pd.Index:
        """The donors whose evidence is a standard error above both zero and the other condition's."""
        if not module.found:
            return self.judged[0][:0]
        own = self._by_donor(0, module.evidence.own)
        return own.index[own["mean"] - own["sem"] > max(np.nanmean(module.evidence.other), 0)]

    def p_value(self, module: Confirmation) -> float:
        """That the mean over donors is higher in the own condition, by the programs' linear model."""
        if not self.testable:
            return np.nan
        if not module.found:
            return 1.0
        sides = [self._by_donor(0, module.evidence.own), self._by_donor(1, module.evidence.other)]
        sheet = pd.concat(sides, keys=_SIDES, names=["side", DONOR]).reset_index()
        units = design_of(sheet, "side", _SIDES, ()).units(sheet["count"].to_numpy(float))
        effects = fit_effects(units, sheet[["mean"]].fillna(0).to_numpy())
        half = effects.p_value.item() / 2
        if np.isnan(half):
            return 1.0
        one_sided = half if effects.estimate.item() > 0 else 1 - half
        return allowing_for_folds(one_sided, module.found, module.folds)

    def verdict(self, module: Confirmation) -> str:
        """In words. A `consistent` module becomes `replicated` if it passes the corrected tests."""
        own, other = map(len, self.judged)
        if not self._several[0]:
            return "no replicates"
        if own < 2 or (other < 2 and self._several[1]):
            return "too few cells"
        if not module.found:
            return "not tested"
        if 2 * len(self.supporting(module)) <= own:
            return "not replicated"
        if not self._several[1]:
            return "no replicates"
        return "consistent"
