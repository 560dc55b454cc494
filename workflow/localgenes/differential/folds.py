"""The split of a contrast's cells into folds, each of which tests what the others found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from localgenes.differential.condition import Condition

# A module in a tenth of the cells is in four of these. With fewer, a donor cannot be said to lack it.
FEWEST_DONOR_CELLS = 40


def judged_donors(condition: Condition) -> pd.Index:
    """The donors that have cells enough to be judged."""
    sizes = pd.Series(condition.units).value_counts()
    return sizes.index[sizes >= FEWEST_DONOR_CELLS].sort_values()


def _deal_donors(conditions: Sequence[Condition], folds: int) -> pd.Series:
    """Each donor's fold. Every fold gets a judged donor of each condition, and then even numbers."""
    cells = pd.concat([pd.Series(own.units).value_counts() for own in conditions], axis=1).fillna(0)
    judged = cells >= FEWEST_DONOR_CELLS
    order = pd.DataFrame({"judged": judged.sum(axis=1), "cells": cells.sum(axis=1)}).sort_index()
    donors, loads = np.zeros((2, folds, len(conditions)))
    dealt = {}
    for donor in order.sort_values(["judged", "cells"], ascending=False, kind="stable").index:
        counts, sizes = judged.loc[donor].to_numpy(), cells.loc[donor].to_numpy()
        dealt[donor] = fold = np.lexsort([loads @ (sizes > 0), donors @ counts])[0]
        donors[fold] += counts
        loads[fold] += sizes
    return pd.Series(dealt)


def _deal_cells(condition: Condition, folds: int, seed: int) -> np.ndarray:
    cells = condition.adata.n_obs
    chance = np.random.default_rng([seed, cells]).random(cells)
    return np.argsort(np.lexsort([chance, condition.samples])) % folds


def split_cells(conditions: Sequence[Condition], holdout: float, seed: int) -> list[np.ndarray]:
    """Each cell's fold, from 0. It reads no counts.

    A condition with replicates is split by donor, so a module is tested on donors that it was not
    found in. Any other is split at random within each sample.
    """
    donors = [len(judged_donors(condition)) for condition in conditions]
    folds = min([round(1 / holdout), *(count for count in donors if count > 1)])
    replicated = [own for own, count in zip(conditions, donors, strict=True) if count > 1]
    dealt = _deal_donors(replicated, folds) if replicated else pd.Series()
    return [
        dealt[own.units].to_numpy() if count > 1 else _deal_cells(own, folds, seed)
        for own, count in zip(conditions, donors, strict=True)
    ]
