"""Some cells of a condition as plain counts, to which nothing has been fitted."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from localgenes.graph.metacells import membership
from localgenes.numerics.matrices import with_values

_DEPTH_BINS = 16
_NEWTON_STEPS = 6


class Counted(NamedTuple):
    """Cells by genes, with each cell's depth and the number of its sample.

    `space` has the cells' places on a slide, where those are the chosen embedding.
    """

    counts: sparse.csr_matrix
    depth: np.ndarray
    samples: np.ndarray
    space: np.ndarray | None = None

    def evenly(self, most: int, among: np.ndarray) -> Self:
        """A copy of the cells that `among` marks; of more than `most`, evenly spaced ones."""
        cells = np.flatnonzero(among)
        return self.take(cells[np.linspace(0, len(cells) - 1, min(len(cells), most)).astype(int)])

    def take(self, cells: np.ndarray) -> Self:
        """A copy of some cells, which shares nothing with the rest."""
        return type(self)(*(None if part is None else part[cells] for part in self))  # type: ignore[arg-type]


def kept_shares(depth: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The share of its molecules that each cell keeps, for no quantile of depth to exceed the `other`'s."""
    quantile = (np.argsort(np.argsort(depth, kind="stable")) + 0.5) / len(depth)
    ceiling = np.interp(quantile, (np.arange(len(other)) + 0.5) / len(other), np.sort(other))
    return np.minimum(ceiling / depth, 1)


def detection_chances(counts: sparse.csr_matrix, kept: np.ndarray) -> sparse.csr_matrix:
    """The chance that each gene is still detected, once each cell has `kept` so much."""
    share = kept.astype(np.float32).repeat(np.diff(counts.indptr))
    whole = np.floor(counts.data)
    return with_values(counts, 1 - (1 - share) ** whole * (1 - share * (counts.data - whole)))


class Chance(NamedTuple):
    """How often depth and sample alone would have each gene detected.

    `by_stratum` is strata by genes. A stratum holds one sample's cells of nearly one depth.
    """

    by_stratum: np.ndarray
    stratum: np.ndarray

    @classmethod
    def fit(cls, detected: sparse.csr_matrix, depth: np.ndarray, samples: np.ndarray) -> Self:
        """Detection saturates with depth as Poisson counts do, at each sample's own level."""
        bins = (
            np.argsort(np.argsort(depth, kind="stable"))
            * min(_DEPTH_BINS, len(depth))
            // len(depth)
        )
        sample = np.unique(samples, return_inverse=True)[1]
        totals = (membership(sample).astype(np.float32) @ detected).toarray()
        sizes = np.bincount(bins)
        relative = (np.bincount(bins, depth) / sizes / depth.mean())[:, None]
        share = np.clip(totals.sum(axis=0) / len(depth), 1e-9, 1 - 1e-6)
        rate = -np.log1p(-share.astype(float))
        for _ in range(_NEWTON_STEPS):
            missed = np.exp(-relative * rate) * (sizes / len(depth))[:, None]
            rate += (share - 1 + missed.sum(axis=0)) / np.maximum(
                (relative * missed).sum(axis=0), 1e-6
            )
        curve = -np.expm1(-relative * rate).astype(np.float32)
        strata, stratum, cells = np.unique(
            sample * _DEPTH_BINS + bins, return_inverse=True, return_counts=True
        )
        own, chance = strata // _DEPTH_BINS, curve[strata % _DEPTH_BINS]
        expected = membership(own) @ (chance * cells[:, None])
        return cls(chance * (totals / expected).astype(np.float32)[own], stratum)
