"""How well held-out cells bear out that a module's genes co-localize."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from localgenes.differential.counted import Chance, Counted
from localgenes.differential.discovery.cells import DiscoveryCells
from localgenes.differential.discovery.search import Candidate
from localgenes.differential.discovery.state import State, fit_state
from localgenes.graph.metacells import membership
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.numerics.matrices import cell_totals, with_values


class Evidence(NamedTuple):
    """Each held-out cell's share of a correlation between the genes and what predicts them."""

    own: np.ndarray
    other: np.ndarray


class HeldOut:
    """Held-out cells, with one module's genes set apart from all else that is known of them."""

    def __init__(self, cells: Counted, genes: np.ndarray) -> None:
        counts = cells.counts[:, genes]
        self._cells, self._genes, self._detected = cells, genes, counts.toarray() > 0
        self._depth = np.maximum(cells.depth - cell_totals(counts), 1)
        ones = with_values(counts, np.ones(counts.nnz, np.float32))
        chance = Chance.fit(ones, self._depth, cells.samples)
        self._residuals = self._detected - chance.by_stratum[chance.stratum]

    def predictions(self, found_in: DiscoveryCells, state: State) -> np.ndarray:
        """Cells by genes: the chance that the module is on, which owes nothing to that gene's count."""
        counts = self._cells.counts[:, found_in.map.genes]
        placed = found_in.map.place(counts, self._depth, self._genes)
        points = np.vstack([found_in.place(self._genes), placed])
        known = np.arange(len(points)) < found_in.size
        near = nearest_neighbors(points, found_in.neighbors, of=~known, among=known, threads=1)
        odds = state.odds(state.on[near.cell[~known]].mean(axis=1), self._detected)
        return expit(state.without_each_gene(odds, self._detected))

    def evidence(self, found_in: DiscoveryCells, state: State, spread: np.ndarray) -> np.ndarray:
        """Each cell's detections beyond chance, times their predictions beyond the sample's mean."""
        predicted = self.predictions(found_in, state)
        sample = np.unique(self._cells.samples, return_inverse=True)[1]
        predicted -= (membership(sample) @ predicted / np.bincount(sample)[:, None])[sample]
        return (self._residuals * predicted / spread).mean(axis=1)


def judge(
    candidate: Candidate, sides: Sequence[DiscoveryCells], held: Sequence[Counted]
) -> Evidence:
    """The evidence of the `held` cells. The candidate's condition comes first."""
    genes = candidate.genes
    state = fit_state(sides[0], genes, candidate.on)
    shares = [(side.totals[genes] + 1) / (side.size + 2) for side in sides]
    spreads = [np.sqrt(share * (1 - share)) * max(state.on.std(), 1e-3) for share in shares]
    own, other = (HeldOut(cells, genes) for cells in held)
    # The other condition may have the module in the same kind of cells, or in cells of its own.
    same = other.evidence(sides[0], state, spreads[1])
    elsewhere = other.evidence(sides[1], fit_state(sides[1], genes), spreads[1])
    return Evidence(own.evidence(sides[0], state, spreads[0]), (same + elsewhere) / 2)
