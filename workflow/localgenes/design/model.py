"""A contrast as a linear model of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from localgenes.design.columns import covariate_in, labels_in, trait_in
from localgenes.errors import InputError, listing, number_of, suggestion

DONOR = "donor"
FEWEST_CELLS = 10  # of a sample, or of a type within it, for it to count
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
    paired: bool


def _basis(columns: np.ndarray) -> np.ndarray:
    vectors, values, _ = np.linalg.svd(columns, full_matrices=False)
    return vectors[:, values > 1e-9 * values[0]]


def _columns_of(covariate: pd.Series) -> np.ndarray:
    if pd.api.types.is_float_dtype(covariate):
        return ((covariate - covariate.mean()) / (covariate.std() or 1)).to_numpy()[:, None]
    return pd.get_dummies(covariate).to_numpy(float)


@dataclass(frozen=True)
class Design:
    """What is compared and what is adjusted for. All of it is by sample, or by sample and condition."""

    variable: str
    levels: Sequence[str]
    values: pd.Series
    covariates: dict[str, pd.Series]
    donors: pd.Series
    counted: np.ndarray  # which rows have enough cells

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

    def _mostly_paired(self, rows: np.ndarray) -> bool:
        """Comparing within donors ignores all that lies between them, so most must lie within."""
        values, donors = self.values[rows], self.donors[rows].to_numpy()
        seen = values.groupby(donors).nunique()
        if DONOR in self.covariates:
            return True
        if (seen > 1).sum() < 2 or 2 * seen[seen > 1].sum() < seen.sum():
            return False
        return (
            bool(self.levels) or values.groupby(donors).transform("mean").var() < values.var() / 2
        )

    def _units(self, cells: np.ndarray, paired: bool) -> Units:
        rows = cells > 0
        # Unless they are compared with each other, a donor's visits are one observation of a trait.
        keys = [self.donors[rows], self.values[rows]][: 1 + bool(self.levels or paired)]
        unit, _ = pd.MultiIndex.from_arrays(keys).factorize()
        averages = np.zeros((unit.max() + 1, len(cells)))
        averages[unit, np.flatnonzero(rows)] = cells[rows]
        sizes = averages.sum(axis=1)
        averages /= sizes[:, None]
        adjusted = [np.ones((len(cells), 1)), *map(_columns_of, self.covariates.values())]
        adjusted += [_columns_of(self.donors)] * paired
        effects = averages @ self.effects() / self.span
        matrix = np.hstack([effects, _basis(averages @ np.hstack(adjusted))])
        rank = _basis(matrix).shape[1]
        without = [_basis(np.delete(matrix, k, 1)).shape[1] for k in range(effects.shape[1])]
        replicated = self._has_enough_donors(rows) & (len(matrix) > rank)
        return Units(averages, matrix, sizes, np.array(without) < rank, replicated, paired)

    def _donors_by_level(self, rows: np.ndarray) -> np.ndarray:
        """How many donors each condition has in `rows`; for a trait, how many there are."""
        groups = [self.values == level for level in self.levels] or [rows]
        return np.array([self.donors[rows & np.asarray(own)].nunique() for own in groups])

    def _has_enough_donors(self, rows: np.ndarray) -> np.ndarray:
        """Few donors differ by chance too often, so a type may not rest on fewer than need be."""
        most = _ENOUGH_DONORS if self.levels else 2 * _ENOUGH_DONORS
        enough = self._donors_by_level(rows) >= self._donors_by_level(self.counted).clip(2, most)
        return enough[:-1] & enough[-1] if self.levels else enough

    def units(self, cells: np.ndarray) -> Units:
        """The model for samples that have so many `cells`. Those with none are left out."""
        units = self._units(cells, paired=False)
        if self._mostly_paired(cells > 0):
            paired = self._units(cells, paired=True)
            # Patients before and after treatment cannot be paired with healthy people.
            if (paired.estimable >= units.estimable).all():
                return paired
        return units

    def agreement(self, units: Units, values: np.ndarray, effects: np.ndarray) -> np.ndarray:
        """How many donors there are, and how many go the way of `effects`: 2 by comparisons by columns.

        A paired donor is compared with itself, and any other with the reference's median. A trait
        has no such count.
        """
        counts = np.full((2, *effects.shape), np.nan)
        first = units.averages.argmax(axis=1)
        table = pd.DataFrame(units.averages @ values, self.donors.to_numpy()[first])
        level = self.values.to_numpy()[first]
        for k, name in enumerate(self.levels[:-1]):
            own, reference = table[level == name], table[level == self.levels[-1]]
            changes = (own - (reference if units.paired else reference.median())).dropna()
            counts[0, k] = len(changes)
            counts[1, k] = (changes.to_numpy() * effects[k] > 0).sum(axis=0)
        return counts

    def describe(self) -> str:
        """The model in words."""
        donors = self._donors_by_level(self.counted)
        if self.levels:
            sides = [
                f"{level} ({number_of(count, 'donor')})"
                for level, count in zip(self.levels, donors, strict=True)
            ]
            parts = [f"{', '.join(sides[:-1])} against {sides[-1]}"]
        else:
            parts = [f"the slope on {self.variable} ({donors[0]} donors)"]
        whole = self.units(self.counted.astype(float)) if self.counted.any() else None
        if whole and whole.paired:
            parts.append("paired by donor")
        for name, own in self.covariates.items():
            kind = "a number" if pd.api.types.is_float_dtype(own) else f"{own.nunique()} labels"
            parts.append(f"adjusted for {name} ({kind})")
        if not self.counted.all():
            small = listing(self.values.index[~self.counted].unique())
            parts.append(f"without {small} (under {FEWEST_CELLS} cells)")
        if not (whole and whole.replicated.any()):
            parts.append("with too few replicates to test")
        return ", ".join(parts)


def _refuse_confounding(design: Design) -> None:
    def estimable(names: Sequence[str]) -> bool:
        model = replace(design, covariates={name: design.covariates[name] for name in names})
        return bool(model.units(np.ones(len(design.values))).estimable.all())

    if (names := list(design.covariates)) and not estimable(names):
        alone = [name for name in names if not estimable([name])]
        raise InputError(
            f"'{design.variable}' is confounded with {listing(alone or names)}: the one follows from "
            "the other in every sample, so their effects cannot be told apart. Take "
            f"{listing(alone) if alone else 'one of them'} out of `adjust`, and the result will hold "
            "both effects; or add samples that break the tie."
        )


def design_of(
    sheet: pd.DataFrame,
    variable: str,
    levels: Sequence[str],
    adjust: Sequence[str],
    cells: np.ndarray | None = None,
) -> Design:
    """Check a contrast against `sheet`, whose rows each have a `donor`, and so many `cells`.

    With `levels`, the rows of other levels are left out. Without, `variable` must be a number.
    """
    counted = np.ones(len(sheet), bool) if cells is None else cells >= FEWEST_CELLS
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
        sheet, values, counted = sheet[chosen], values[chosen], counted[chosen]
    else:
        values = trait_in(sheet, variable)
    donors = sheet[DONOR]
    covariates = {
        name: donors if name == DONOR else covariate_in(sheet, name, donors) for name in adjust
    }
    design = Design(variable, tuple(levels), values, covariates, donors, counted)
    _refuse_confounding(design)
    return design
