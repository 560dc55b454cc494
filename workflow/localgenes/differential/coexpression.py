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
from localgenes.matrices import cell_totals, gene_columns, some_genes, times_dense, with_values
from localgenes.parallel import for_each, spans
from localgenes.preprocessing.normalize import counts_of, depth_of
from localgenes.settings import EmbeddingSettings
from localgenes.transport.cost import coordinates

# Batches change how well genes are captured, and so how well they correlate. A
# difference must exceed this factor to count.
MARGIN = 1.5
CHANCE_Z = 3.5  # among thousands of genes, a few reach this in any region
_SHARES_OF_CELLS = (0.04, 0.1, 0.2)
_PRUNING_ROUNDS = 2
_BROAD = 1e-4


class Evidence:
    """One condition's thinned cells, ready to judge any module. `detected` is `genes` by cells."""

    def __init__(
        self,
        detected: sparse.csr_matrix,
        genes: pd.Index,
        depth: np.ndarray,
        points: np.ndarray,
        held_out: np.ndarray,
        threads: int | None,
    ) -> None:
        self.detected, self.genes, self.depth = detected, genes, depth / depth.mean()
        self.points, self.held_out = points, held_out
        finding = int(np.count_nonzero(~held_out))
        step = 1 + finding // 4000
        self._typical_depths = np.sort(self.depth[~held_out])[step // 2 :: step]
        count = min(int(np.clip(finding // 25, 10, 100)), finding - 1)
        # Every cell's neighbours are discovery cells, so no held-out cell predicts another.
        near = nearest_neighbors(points, count, among=~held_out, threads=threads).cell
        starts = np.arange(len(near) + 1) * count
        self._around = sparse.csr_matrix(
            (np.ones(near.size, np.float32), near.ravel(), starts), (len(near),) * 2
        )

    def _residuals(self, genes: pd.Index) -> np.ndarray:
        """Detection less its chance at the cell's depth, scaled as the discovery cells say."""
        seen = self.detected[self.genes.get_indexer(genes)].toarray().T
        finding = ~self.held_out
        depth, found = self._typical_depths[:, None], seen[finding].mean(axis=0)
        share = np.clip(found, 1e-9, 1 - 1e-9)
        rate = -np.log1p(-share)
        for _ in range(6):  # Newton's method, until the expected share is the observed one
            missed = np.exp(-depth * rate)
            rate += (share - 1 + missed.mean(axis=0)) / np.maximum(
                (depth * missed).mean(axis=0), 1e-6
            )
        residuals = seen + np.expm1(-self.depth[:, None] * rate)
        spread = np.sqrt(np.maximum((residuals[finding] ** 2).mean(axis=0), 1e-12))
        return residuals * (found == share) / spread

    def _agreement(self, genes: pd.Index, cells: np.ndarray) -> np.ndarray:
        residuals = self._residuals(genes)
        nearby = times_dense(self._around, residuals, 1)[cells].astype(np.float64)
        predicted = nearby.sum(axis=1, keepdims=True) - nearby
        # Only the module's region counts: agreeing that it is absent supports nothing.
        predicted = np.maximum(predicted - predicted.mean(axis=0), 0)
        return residuals[cells] * predicted / max(np.sqrt(np.mean(predicted**2)), 1e-9)

    def by_held_out_cell(self, genes: pd.Index) -> np.ndarray:
        """Each held-out cell's evidence that `genes` co-localize."""
        return self._agreement(genes, self.held_out).mean(axis=1)

    def by_discovery_cell(self, genes: pd.Index) -> np.ndarray:
        """Discovery cells by genes: the same evidence, which may be used to shape modules."""
        return self._agreement(genes, ~self.held_out)

    def affinity(self, module: pd.Index, genes: pd.Index) -> pd.Series:
        """For each of `genes`, its `enrichment` in the discovery cells that are amid `module`."""
        amid = self._around @ self._residuals(module).sum(axis=1, dtype=np.float32)
        rank = np.argsort(np.where(self.held_out, np.inf, -amid), kind="stable").argsort()
        detected = (
            self.detected if genes is self.genes else self.detected[self.genes.get_indexer(genes)]
        )
        return pd.Series(
            enrichment(detected, self.depth * ~self.held_out, rank[None], 1).max(axis=0), genes
        )


def enrichment(
    detected: sparse.csr_matrix, depth: np.ndarray, ranks: np.ndarray, threads: int | None
) -> np.ndarray:
    """Regions by genes: a z-score of detection in the region, beyond its share of the depth.

    Each row of `ranks` orders the cells, and gives a region of each size. Cells of depth 0 are
    ranked last and do not count. The score is the signed root of the binomial deviance, which
    stays near normal for genes in few cells.
    """
    counted = depth > 0
    regions = np.vstack([ranks < share * counted.sum() for share in _SHARES_OF_CELLS])
    sums = np.ascontiguousarray(times_dense(detected, np.vstack([regions, counted]).T, threads).T)
    inside, total = sums[:-1], sums[-1]
    expected = np.outer((regions @ depth / depth.sum()).astype(np.float32), total)

    def term(seen: np.ndarray, chance: np.ndarray) -> np.ndarray:
        return seen * np.log(np.maximum(seen, 0.5) / np.maximum(chance, 1e-6))

    deviance = 2 * (term(inside, expected) + term(total - inside, total - expected))
    return np.sign(inside - expected) * np.sqrt(np.maximum(deviance, 0))


def gains(module: pd.Index, genes: pd.Index, own: Evidence, other: Evidence) -> pd.Series:
    """How far each gene's affinity to `module` is above chance, and above the other condition's."""
    there = other.affinity(module, genes)
    return own.affinity(module, genes) - np.maximum(MARGIN * there, CHANCE_Z)


def strength(module: pd.Index, own: Evidence, other: Evidence) -> float:
    """How well the discovery cells bear a module out. It is no test: the same cells chose it."""
    # A few odd cells share many genes, but are too few for any test to confirm.
    chance = exceeds(*(side.by_discovery_cell(module).mean(axis=1) for side in (own, other)))
    breadth = min(np.log(chance) / np.log(_BROAD), 1) ** 2
    return float(breadth * (gains(module, module, own, other) - 0.5).clip(lower=0).sum())


def distinct_genes(genes: pd.Index, own: Evidence, other: Evidence) -> pd.Index:
    """Those of `genes` that follow the rest clearly more in their own condition, by discovery cells."""
    for _ in range(_PRUNING_ROUNDS):
        if len(genes) < 3:
            break
        here, there = (side.by_discovery_cell(genes).mean(axis=0) for side in (own, other))
        strong = here > np.quantile(here - np.maximum(there, 0), 0.9) / 3
        genes = genes[strong & (here > 2 * there) & (own.affinity(genes, genes) > CHANCE_Z)]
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
    counts: sparse.csr_matrix,
    depth: np.ndarray,
    other_depth: np.ndarray,
    seed: int,
    threads: int | None,
) -> tuple[sparse.csr_matrix, np.ndarray]:
    """What each cell detects, and its depth, once no quantile of depth is above the other's."""
    quantile = (np.argsort(np.argsort(depth, kind="stable")) + 0.5) / len(depth)
    ceiling = np.interp(
        quantile, (np.arange(len(other_depth)) + 0.5) / len(other_depth), np.sort(other_depth)
    )
    kept = np.minimum(ceiling / depth, 1)
    survives = np.empty(counts.nnz, np.uint8)

    def thin(cells: slice) -> None:
        starts = counts.indptr[cells.start : cells.stop + 1]
        entries = slice(starts[0], starts[-1])
        lost = (1 - kept[cells].repeat(np.diff(starts))) ** counts.data[entries]
        stream = np.random.PCG64([seed, 1]).advance(int(starts[0]))
        survives[entries] = np.random.Generator(stream).random(len(lost)) >= lost

    for_each(thin, spans(len(depth), 1024), threads)
    return with_values(counts, survives), depth * kept


def matched_evidence(
    conditions: Sequence[Condition],
    genes: pd.Index,
    settings: EmbeddingSettings,
    threads: int | None,
) -> list[Evidence]:
    """The two conditions at equal depth, for modules of `genes`."""
    counted = [_counts_and_depth(condition) for condition in conditions]

    def evidence(side: int) -> Evidence:
        own, (counts, depth) = conditions[side], counted[side]
        counts = some_genes(counts, own.adata.var_names.get_indexer(genes), threads)
        counts.sort_indices()
        detected, depth = _thinned(counts, depth, counted[1 - side][1], own.seed, threads)
        by_gene = gene_columns(detected, np.arange(len(genes)), threads).T
        points = coordinates(own.adata, settings)
        return Evidence(by_gene, genes, depth, points, own.held_out, threads)

    return [evidence(0), evidence(1)]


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
