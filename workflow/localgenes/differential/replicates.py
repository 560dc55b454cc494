"""Whether a module holds across samples: the donor, and not the cell, as the unit."""

import itertools
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from localgenes.differential.margin import exceeds
from localgenes.numerics.multiple_testing import SIGNIFICANT

ACCEPTED = ("replicated", "consistent", "no replicates")
_MOST_LABELINGS = 20_000
_FEWEST_CELLS = 10
_LEAST_SHARE_OF_BEST = 0.2


def labelings(own: list[str], other: list[str]) -> np.ndarray:
    """The ways to call units "own", as rows over `own + other`; the first is the observed one.

    A donor in both conditions swaps its two units. The rest are exchanged with each other.
    """
    names = own + other
    pairs = [(k, len(own) + other.index(name)) for k, name in enumerate(own) if name in other]
    single = [k for k, name in enumerate(names) if names.count(name) == 1]
    chosen = len(own) - len(pairs)
    if 2 ** len(pairs) * comb(len(single), chosen) <= _MOST_LABELINGS:
        rows = [
            [*a, *b]
            for a in itertools.product(*pairs)
            for b in itertools.combinations(single, chosen)
        ]
    else:
        rng = np.random.default_rng(0)
        rows = [list(range(len(own)))] + [
            [
                *(
                    pair[flip]
                    for pair, flip in zip(pairs, rng.integers(2, size=len(pairs)), strict=True)
                ),
                *rng.permutation(single)[:chosen],
            ]
            for _ in range(_MOST_LABELINGS - 1)
        ]
    table = np.zeros((len(rows), len(names)))
    np.put_along_axis(table, np.array(rows, int), 1, axis=1)
    return table


class Replicates:
    """The units of one direction of a contrast, given each held-out cell's unit."""

    def __init__(self, own: np.ndarray, other: np.ndarray) -> None:
        self._cells = own, other
        sizes = (pd.Series(cells).value_counts() for cells in self._cells)
        self._units = [sorted(size.index[size >= _FEWEST_CELLS]) for size in sizes]
        self._testable = len(self._units[0]) > 1 and len(self._units[1]) > 0
        self._labelings = labelings(*self._units) if self._testable else np.zeros((0, 0))

    def judge(self, own: np.ndarray, other: np.ndarray) -> tuple[dict[str, Any], list[str]]:
        """One module's columns of the table, and the units that support it, from its cells' evidence."""
        means = [
            [evidence[cells == unit].mean() for unit in units]
            for evidence, cells, units in zip((own, other), self._cells, self._units, strict=True)
        ]
        supporting = [
            unit
            for unit, mean in zip(self._units[0], means[0], strict=True)
            if mean >= _LEAST_SHARE_OF_BEST * max(means[0])
            and exceeds(own[self._cells[0] == unit], other) < SIGNIFICANT
        ]
        verdict, p_value, least = "no replicates", np.nan, np.nan
        if self._testable:
            rank_sums = self._labelings @ pd.Series(means[0] + means[1]).rank().to_numpy()
            p_value, least = np.mean(rank_sums >= rank_sums[0]), 1 / len(rank_sums)
            best = self._units[0][int(np.argmax(means[0]))]
            if exceeds(own[self._cells[0] != best], other) >= SIGNIFICANT:
                verdict = "one donor" if supporting == [best] else "not replicated"
            elif p_value > max(SIGNIFICANT, least):
                verdict = "not replicated"
            else:
                verdict = "replicated" if p_value <= SIGNIFICANT else "consistent"
        columns = {
            "replication": verdict,
            "supporting_units": len(supporting),
            "units": len(self._units[0]),
            "sample_p_value": p_value,
            "least_sample_p_value": least,
        }
        return columns, supporting
