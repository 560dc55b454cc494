"""Whether a set of genes co-localizes more in one condition than in the other, on held-out cells.

The discovery cells around a held-out cell predict whether it expresses the module. Its
evidence is how well each gene's detection in it, beyond what its depth explains, agrees
with the prediction from the module's other genes. The mean over cells is a correlation.
The deeper condition is first thinned to the other's depth, because correlation weakens
as depth falls.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from localgenes.differential.condition import Condition
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.matrices import cell_totals, with_values
from localgenes.preprocessing.normalize import counts_of, depth_of
from localgenes.settings import EmbeddingSettings
from localgenes.transport.cost import coordinates

# Batches change how well genes are captured, and so how well they correlate. A
# difference must exceed this factor to count.
MARGIN = 1.5
_PRUNING_ROUNDS = 2


class Evidence:
    """One condition's thinned cells, ready to judge any module."""

    def __init__(
        self,
        condition: Condition,
        other: Condition,
        genes: pd.Index,
        points: np.ndarray,
        threads: int | None,
    ) -> None:
        self._detected, depth = _thinned(condition, other, genes)
        self._genes, self._depth = genes, depth / depth.mean()
        self._held_out = held = condition.held_out
        finding = np.flatnonzero(~held)
        count = min(int(np.clip(len(finding) // 25, 10, 100)), len(finding) - 1)
        # Every cell's neighbours are discovery cells, so no held-out cell predicts another.
        near = np.empty((len(held), count), np.int64)
        near[held] = nearest_neighbors(points, count, groups=held, threads=threads).cell[held]
        near[finding] = finding[nearest_neighbors(points[finding], count, threads=threads).cell]
        starts = np.arange(len(near) + 1) * count
        self._around = sparse.csr_matrix(
            (np.ones(near.size, np.float32), near.ravel(), starts), (len(near),) * 2
        )

    def _residuals(self, genes: pd.Index) -> np.ndarray:
        """Detection less its chance at the cell's depth, each gene scaled to unit variance."""
        seen, depth = (
            self._detected[:, self._genes.get_indexer(genes)].toarray(),
            self._depth[:, None],
        )
        share = np.clip(seen.mean(axis=0), 1e-9, 1 - 1e-9)
        rate = -np.log1p(-share)
        for _ in range(6):  # Newton's method, until the expected share is the observed one
            missed = np.exp(-depth * rate)
            rate += (share - 1 + missed.mean(axis=0)) / np.maximum(
                (depth * missed).mean(axis=0), 1e-6
            )
        residuals = seen - 1 + np.exp(-depth * rate)
        varies = seen.any(axis=0) & ~seen.all(axis=0)
        return residuals * varies / np.sqrt(np.maximum((residuals**2).mean(axis=0), 1e-12))

    def _agreement(self, genes: pd.Index, cells: np.ndarray) -> np.ndarray:
        residuals = self._residuals(genes)
        nearby = self._around[cells] @ residuals
        predicted = nearby.sum(axis=1, keepdims=True) - nearby
        # Only the module's region counts: agreeing that it is absent supports nothing.
        predicted = np.maximum(predicted - predicted.mean(axis=0), 0)
        return residuals[cells] * predicted / max(np.sqrt(np.mean(predicted**2)), 1e-9)

    def by_held_out_cell(self, genes: pd.Index) -> np.ndarray:
        """Each held-out cell's evidence that `genes` co-localize."""
        return self._agreement(genes, self._held_out).mean(axis=1)

    def by_discovery_cell(self, genes: pd.Index) -> np.ndarray:
        """Discovery cells by genes: the same evidence, which may be used to shape modules."""
        return self._agreement(genes, ~self._held_out)

    def affinity(self, genes: pd.Index) -> pd.Series:
        """For every gene, a z-score of its detection where discovery cells express `genes`."""
        finding = ~self._held_out
        region = np.maximum(self._around @ self._residuals(genes).sum(axis=1), 0)
        region = (region - np.average(region[finding], weights=self._depth[finding])) * finding
        spread = np.sqrt(
            (finding @ self._detected.astype(np.float32) + 1) * np.mean(region[finding] ** 2)
        )
        return pd.Series(region @ self._detected / np.maximum(spread, 1e-9), self._genes)


def distinct_genes(genes: pd.Index, own: Evidence, other: Evidence) -> pd.Index:
    """Those of `genes` that follow the rest clearly more in their own condition, by discovery cells."""
    for _ in range(_PRUNING_ROUNDS):
        if len(genes) < 3:
            break
        here, there = (side.by_discovery_cell(genes).mean(axis=0) for side in (own, other))
        genes = genes[
            (here > 2 * there) & (here > np.quantile(here - np.maximum(there, 0), 0.9) / 3)
        ]
    return genes


def _counts_and_depth(condition: Condition) -> tuple[sparse.csr_matrix, np.ndarray]:
    counts = counts_of(condition.adata)
    if "counts" in condition.adata.layers and counts.data.min(initial=1) == 1:
        return counts, np.maximum(depth_of(condition.adata), 1)
    # Normalized values: a cell's least one stands for a single count.
    sizes = np.diff(counts.indptr)
    units = np.minimum.reduceat(counts.data, counts.indptr[:-1][sizes > 0]).repeat(sizes[sizes > 0])
    counts = with_values(counts, counts.data / units)
    return counts, np.maximum(cell_totals(counts), 1)


def _thinned(
    condition: Condition, other: Condition, genes: pd.Index
) -> tuple[sparse.csc_matrix, np.ndarray]:
    """Which cells detect `genes`, and their depths, once no quantile of depth is above the other's."""
    (counts, depth), (_, other_depth) = _counts_and_depth(condition), _counts_and_depth(other)
    quantile = (np.argsort(np.argsort(depth, kind="stable")) + 0.5) / len(depth)
    ceiling = np.interp(
        quantile, (np.arange(len(other_depth)) + 0.5) / len(other_depth), np.sort(other_depth)
    )
    kept = np.minimum(ceiling / depth, 1)
    counts = counts[:, condition.adata.var_names.get_indexer(genes)].sorted_indices()
    lost = (1 - kept.repeat(np.diff(counts.indptr))) ** counts.data
    survives = np.random.default_rng([condition.seed, 1]).random(counts.nnz) >= lost
    return with_values(counts, survives).tocsc(), depth * kept


def matched_evidence(
    conditions: Sequence[Condition],
    genes: pd.Index,
    settings: EmbeddingSettings,
    threads: int | None,
) -> list[Evidence]:
    """The two conditions at equal depth, for modules of `genes`."""
    return [
        Evidence(own, other, genes, coordinates(own.adata, settings), threads)
        for own, other in (conditions, conditions[::-1])
    ]


def exceeds(own: np.ndarray, other: np.ndarray) -> float:
    """The p-value that the mean of `own` is above `MARGIN` times that of `other`, and above 0.

    It is the permutation test of the cells' labels, by a saddlepoint approximation, which
    stays accurate when a few cells hold all the evidence.
    """
    values = np.concatenate([own, MARGIN * other if other.mean() > 0 else other - other.mean()])
    values = values - values.mean()
    if (largest := np.abs(values).max()) < 1e-12:
        return 1.0
    values /= largest
    share = len(own) / len(values)
    observed, odds = values[: len(own)].sum(), special.logit(share)
    z = observed / np.sqrt(share * (1 - share) * (values**2).sum())
    if z < 0.1:
        return float(special.ndtr(-z))

    def slope(tilt: float) -> float:
        return float(special.expit(odds + tilt * values) @ values) - observed

    # Nothing is rarer than the observed labelling of the cells that carry evidence.
    weighty = np.abs(values) > 0.1
    floor = share ** weighty[: len(own)].sum() * (1 - share) ** weighty[len(own) :].sum()
    if slope(1e4) <= 0:
        return max(float(floor), 1e-300)
    tilt = optimize.brentq(slope, 0, 1e4)
    chance = special.expit(odds + tilt * values)
    cumulant = np.logaddexp(np.log1p(-share), np.log(share) + tilt * values).sum()
    w = np.sqrt(2 * (tilt * observed - cumulant))
    v = tilt * np.sqrt((chance * (1 - chance)) @ values**2)
    return max(float(special.ndtr(-w - np.log(v / w) / w)), float(floor), 1e-300)
