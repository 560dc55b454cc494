"""A contrast as a linear model of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from localgenes.design.columns import covariate_in, labels_in, trait_in
from localgenes.errors import InputError, listing, suggestion

DONOR = "donor"
_ENOUGH_DONORS = 3  # of each condition


class Units(NamedTuple):
    """A model's independent rows: a donor's samples of one condition are averaged into one.

    `matrix` has a column for each comparison, and then an orthonormal basis of all that is
    adjusted for. `averages` is units by samples.
    """

    averages: np.ndarray
    matrix: np.ndarray
    cells: np.ndarray
    estimable: np.ndarray
    replicated: np.ndarray


def _basis(columns: np.ndarray) -> np.ndarray:
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, values > 1e-9 * values[0]]


def _indicators(labels: pd.Series) -> np.ndarray:
    return pd.get_dummies(labels).to_numpy(float)


@dataclass(frozen=True)
class Design:
    """What is compared and what is adjusted for. All of it is by sample, or by sample and condition."""

    variable: str
    levels: Sequence[str]
    values: pd.Series
    covariates: dict[str, pd.Series]
    donors: pd.Series

    @property
    def comparisons(self) -> list[str]:
        """A name for each effect."""
        return [f"{level} vs {self.levels[-1]}" for level in self.levels[:-1]] or [self.variable]

    @property
    def span(self) -> float:
        """The change in the variable from its one end to the other."""
        return 1.0 if self.levels else float(np.ptp(self.values))

    def effects(self) -> np.ndarray:
        """A column for each comparison, which is 0 at the reference and grows by `span`."""
        if not self.levels:
            return (self.values - self.values.min()).to_numpy(float)[:, None]
        return (self.values.to_numpy(object)[:, None] == np.array(self.levels[:-1], object)) * 1.0

    def _pairs(self, rows: np.ndarray) -> bool:
        """Whether to compare within donors. That ignores the unpaired, so most must be paired."""
        seen = self.values[rows].groupby(self.donors[rows].to_numpy()).nunique()
        return (seen > 1).sum() >= 2 and 2 * seen[seen > 1].sum() >= seen.sum()

    def units(self, cells: np.ndarray) -> Units:
        """The model for samples that have so many `cells`. Those with none are left out."""
        rows = cells > 0
        unit, _ = pd.MultiIndex.from_arrays([self.donors[rows], self.values[rows]]).factorize()
        averages = np.zeros((unit.max() + 1, len(cells)))
        averages[unit, np.flatnonzero(rows)] = cells[rows]
        sizes = averages.sum(axis=1)
        averages /= sizes[:, None]
        adjusted = [np.ones((len(cells), 1))]
        for own in self.covariates.values():
            is_number = pd.api.types.is_float_dtype(own)
            scaled = (own - own.mean()) / (own.std() or 1) if is_number else None
            adjusted.append(_indicators(own) if scaled is None else scaled.to_numpy()[:, None])
        if self._pairs(rows):
            adjusted.append(_indicators(self.donors))
        effects = averages @ self.effects() / self.span
        matrix = np.hstack([effects, _basis(averages @ np.hstack(adjusted))])
        rank = _basis(matrix).shape[1]
        without = [_basis(np.delete(matrix, k, 1)).shape[1] for k in range(effects.shape[1])]
        replicated = np.full(effects.shape[1], len(matrix) > rank)
        if self.levels:
            # Too few donors differ by chance too often, so a type may not rest on fewer than need be.
            needed = self.donors.groupby(self.values.to_numpy()).nunique().clip(2, _ENOUGH_DONORS)
            present = self.donors[rows].groupby(self.values[rows].to_numpy()).nunique()
            enough = (present.reindex(needed.index) >= needed)[list(self.levels)].to_numpy()
            replicated &= enough[:-1] & enough[-1]
        else:
            replicated &= len(matrix) >= min(self.donors.nunique(), 2 * _ENOUGH_DONORS)
        return Units(averages, matrix, sizes, np.array(without) < rank, replicated)

    def describe(self) -> str:
        """The model in words."""
        whole = self.units(np.ones(len(self.values)))
        if self.levels:
            donors = self.donors.groupby(self.values.to_numpy()).nunique()
            sides = [f"{level} ({donors[level]})" for level in self.levels]
            parts = [f"{', '.join(sides[:-1])} against {sides[-1]}"]
        else:
            parts = [f"the slope on {self.variable} ({self.donors.nunique()} donors)"]
        if self._pairs(np.ones(len(self.values), bool)):
            parts.append("paired by donor")
        for name, own in self.covariates.items():
            kind = "a number" if pd.api.types.is_float_dtype(own) else f"{own.nunique()} labels"
            parts.append(f"adjusted for {name} ({kind})")
        if not whole.replicated.any():
            parts.append("with too few replicates to test")
        return ", ".join(parts)


def _refuse_confounding(design: Design) -> None:
    def estimable(names: Sequence[str]) -> bool:
        own = {name: design.covariates[name] for name in names}
        model = Design(design.variable, design.levels, design.values, own, design.donors)
        return bool(model.units(np.ones(len(design.values))).estimable.all())

    if not estimable([]):
        raise InputError(
            f"most donors are paired, but none links every {design.variable} to "
            f"'{design.levels[-1]}'. Compare the conditions in separate contrasts."
        )
    if not estimable(names := list(design.covariates)):
        alone = [name for name in names if not estimable([name])]
        raise InputError(
            f"'{design.variable}' is confounded with {listing(alone or names)}: the one follows from "
            "the other in every sample, so their effects cannot be told apart. Take "
            f"{listing(alone) if alone else 'one of them'} out of `adjust`, and the result will hold "
            "both effects; or add samples that break the tie."
        )


def design_of(
    sheet: pd.DataFrame, variable: str, levels: Sequence[str], adjust: Sequence[str]
) -> Design:
    """Check a contrast against `sheet`, which has a `donor` for every row.

    With `levels`, the rows of other levels are left out. Without, `variable` must be a number.
    """
    if variable in adjust:
        raise InputError(
            f"'{variable}' is both compared and adjusted for. Take it out of `adjust`."
        )
    if levels:
        if len(set(levels)) < max(len(levels), 2):
            raise InputError(f"the levels are {listing(levels)}. Name two or more different ones.")
        values = labels_in(sheet, variable)
        for level in levels:
            if not (values == level).any():
                nearest = suggestion(level, values.dropna().unique())
                raise InputError(f"no sample has the {variable} '{level}'. {nearest}")
        chosen = values.isin(levels).to_numpy()
        sheet, values = sheet[chosen], values[chosen]
    else:
        values = trait_in(sheet, variable)
    donors = sheet[DONOR]
    covariates = {
        name: donors if name == DONOR else covariate_in(sheet, name, donors) for name in adjust
    }
    design = Design(variable, tuple(levels), values, covariates, donors)
    _refuse_confounding(design)
    return design
