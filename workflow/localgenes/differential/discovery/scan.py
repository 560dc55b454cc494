"""Genes that gather in one neighbourhood of a condition, and in no like one of the other.

A gene in ten cells says too little to be singled out. Several such genes in the same
neighbourhood are unmistakable, so neighbourhoods are judged by all genes at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from localgenes.differential.discovery import constants
from localgenes.differential.discovery.cells import DiscoveryCells, gains
from localgenes.graph.neighbors import spatial_order


class Seed(NamedTuple):
    """Some genes, and the cells in which they were seen to gather, if that is known."""

    genes: np.ndarray
    cells: np.ndarray | None = None


def _centres(cells: DiscoveryCells) -> np.ndarray:
    evenly = np.linspace(0, cells.size - 1, min(constants.CENTRES, cells.size)).astype(int)
    return cells.space[spatial_order(cells.space)[evenly]]


def _neighborhoods(
    cells: DiscoveryCells, centres: np.ndarray, shares: Sequence[float]
) -> np.ndarray:
    """Cells by neighbourhoods: for each of `shares` and each centre, each sample's nearest cells.

    So a neighbourhood spans the donors, even where their cells lie apart.
    """
    distances = cdist(cells.space, centres)
    regions = np.empty((cells.size, len(shares), len(centres)), np.float32)
    for sample in np.unique(cells.samples):
        own = cells.samples == sample
        regions[own] = distances[own, None] <= np.quantile(distances[own], shares, axis=0)
    return regions.reshape(cells.size, -1)


class Scan:
    """Both conditions' neighbourhoods, and their enrichment in each one's `most` best `genes`.

    The conditions share no coordinates, so their neighbourhoods are matched by these genes.
    """

    def __init__(self, sides: Sequence[DiscoveryCells], genes: np.ndarray, most: int) -> None:
        self.sides = sides
        self._centres = list(map(_centres, sides))
        self._regions = [
            _neighborhoods(side, own, constants.SHARES)
            for side, own in zip(sides, self._centres, strict=True)
        ]
        z = [side.enrichment(genes, own) for side, own in zip(sides, self._regions, strict=True)]
        kept = np.union1d(*(np.argsort(-own.max(axis=1), kind="stable")[:most] for own in z))
        self._genes, self._z = genes[kept], [own[kept] for own in z]
        self._shared = self._z[0].T @ self._z[1]
        self._lengths = [np.maximum(np.linalg.norm(own, axis=0), 1e-6) for own in self._z]

    def counterpart(self, side: int, enrichment: np.ndarray, share: float) -> np.ndarray:
        """That `share` of the cells of `side` whose genes are most like this `enrichment` of all genes."""
        shared = enrichment[self._genes].astype(np.float32) @ self._z[side]
        centres = self._centres[side]
        best = (shared / self._lengths[side]).argmax() % len(centres)
        return _neighborhoods(self.sides[side], centres[[best]], [share])[:, 0]

    def seeds(self, own: int) -> list[Seed]:
        """The genes of the neighbourhoods that are most unlike any of the other condition's, in turn."""
        here, there = self._z[own], self._z[1 - own]
        row, region = np.nonzero(here > constants.LEAST_Z)
        alike = ((self._shared.T if own else self._shared) / self._lengths[1 - own]).argmax(axis=1)
        there = there[row, alike[region]]
        gain = gains(here[row, region], there, self.sides[own].size / self.sides[1 - own].size)
        # A gene at the edge of one module's neighbourhood is kept for its own.
        peaks = pd.Series(gain).groupby(row).transform("max").to_numpy()
        gain = np.maximum(gain - constants.LEAST_Z, 0) * (2 * gain > peaks)
        genes, votes = self._genes[row], gain**2
        found: list[Seed] = []
        while len(found) < constants.MOST_SEEDS and votes.any():
            best = np.bincount(region, votes).argmax()
            members = np.flatnonzero((region == best) & (votes > 0))
            leading = members[np.argsort(-gain[members], kind="stable")[: constants.MOST_GENES]]
            if len(found) >= constants.FEWEST_SEEDS and gain[leading].sum() < constants.STRONG:
                break
            found.append(Seed(genes[leading], self._regions[own][:, best]))
            votes[np.isin(genes, genes[members])] = 0
        return found
