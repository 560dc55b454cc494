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
from scipy import sparse

from localgenes.differential.condition import Condition
from localgenes.differential.margin import MARGIN, exceeds
from localgenes.differential.thinning import thinned_to
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.numerics.products import times_dense
from localgenes.numerics.slices import gene_columns, some_genes
from localgenes.preprocessing.normalize import molecules_of
from localgenes.settings import EmbeddingSettings
from localgenes.transport.cost import coordinates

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


def matched_evidence(
    conditions: Sequence[Condition],
    genes: pd.Index,
    settings: EmbeddingSettings,
    threads: int | None,
) -> list[Evidence]:
    """The two conditions at equal depth, for modules of `genes`."""
    counted = [molecules_of(condition.adata) for condition in conditions]

    def evidence(side: int) -> Evidence:
        own, (counts, depth) = conditions[side], counted[side]
        counts = some_genes(counts, own.adata.var_names.get_indexer(genes), threads)
        counts.sort_indices()
        detected, depth = thinned_to(counts, depth, counted[1 - side][1], own.seed, threads)
        by_gene = gene_columns(detected, np.arange(len(genes)), threads).T
        points = coordinates(own.adata, settings)
        return Evidence(by_gene, genes, depth, points, own.held_out, threads)

    return [evidence(0), evidence(1)]
