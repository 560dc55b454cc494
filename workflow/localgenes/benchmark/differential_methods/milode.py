"""miloDE (Missarova et al. 2024), written from the method, on a Harmony embedding."""

import edgepython as edger
import harmonypy
import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.benchmark.differential import Pair, Ranker
from localgenes.benchmark.pseudobulk import design_of, quasi_likelihood_test
from localgenes.graph.neighbors import nearest_neighbors
from localgenes.numerics.multiple_testing import benjamini_hochberg

LABEL = "miloDE (our implementation)"
_DIMENSIONS, _NEIGHBORS, _SAMPLED, _FEWEST_CELLS, _FEWEST_GENES = 30, 25, 0.2, 3, 10


def neighborhoods(near: np.ndarray, rng: np.random.Generator) -> sparse.csr_matrix:
    """Neighbourhoods by cells: two steps around index cells, thinned by a greedy set cover."""
    cells, count = near.shape
    graph = sparse.csr_matrix(
        (np.ones(near.size), near.ravel(), np.arange(cells + 1) * count), (cells, cells)
    )
    graph = graph.maximum(graph.T).sorted_indices()

    def most_enclosed(cell: int) -> int:
        around = graph[cell].indices
        among = graph[around][:, around].toarray()
        return around[(among @ among * among).sum(axis=1).argmax()]

    index = np.unique(
        list(map(most_enclosed, rng.choice(cells, int(_SAMPLED * cells), replace=False)))
    )
    candidates = (graph[index] + graph[index] @ graph).sign()
    uncovered, chosen = np.ones(cells), []
    while (gains := candidates @ uncovered).any():
        chosen.append(gains.argmax())
        uncovered[candidates[chosen[-1]].indices] = 0
    return candidates[chosen]


def _test(counts: sparse.csr_matrix, replicate: np.ndarray, genes: pd.Index) -> pd.DataFrame | None:
    present = np.flatnonzero(np.bincount(replicate) >= _FEWEST_CELLS)
    sums = ((replicate == present[:, None]).astype(float) @ counts).T
    if len(present) < 3 or not sums.any(axis=0).all():
        return None
    kept = edger.filter_by_expr(sums, group=present, min_count=3, min_total_count=4)
    sizes = sums[kept].sum(axis=0)
    if kept.sum() < _FEWEST_GENES or not sizes.all():
        return None
    offsets = np.log(sizes * edger.calc_norm_factors(sums[kept]))
    p_values, change = quasi_likelihood_test(sums[kept], design_of(present), offsets)
    return pd.DataFrame({"q": -benjamini_hochberg(p_values), "change": np.abs(change)}, genes[kept])


def rank(pair: Pair, _: pd.Index) -> Ranker:
    adata = pair.pooled(pcs=_DIMENSIONS)
    points = harmonypy.run_harmony(
        adata.obsm["X_pca"], adata.obs, "condition", verbose=False, random_state=pair.seed
    ).Z_corr.T
    near, replicate = (
        nearest_neighbors(points, _NEIGHBORS, threads=pair.threads).cell,
        adata.obs["replicate"].to_numpy(),
    )
    if (mixed := np.mean(replicate[near[:, :20]] // 2 != replicate[:, None] // 2)) < 0.05:
        raise RuntimeError(
            f"the conditions do not mix: {mixed:.1%} of neighbours are from the other"
        )
    regions = neighborhoods(near, np.random.default_rng(pair.seed))

    def ranker(given: pd.Index | None) -> pd.DataFrame:
        genes = pair.detected if given is None else given
        counts = adata[:, genes].layers["counts"]
        tests = pd.concat(
            _test(counts[cells.indices], replicate[cells.indices], genes) for cells in regions
        )
        return tests.sort_values(["q", "change"]).groupby(level=0).last()

    return ranker
