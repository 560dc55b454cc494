"""Finding genes worth testing that are not among the most variable.

LMD names the genes that localize in a condition. DiCoLo on approximate distances then
shortlists those that do so together, and not in the other condition. A scan of
neighbourhoods adds groups of genes that are too rare for either.
"""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from localgenes.differential.coexpression import (
    Evidence,
    distinct_genes,
    gains,
    matched_evidence,
    strength,
)
from localgenes.differential.condition import Condition
from localgenes.differential.paper.operators import normalized_kernel
from localgenes.differential.scan import gathered_groups
from localgenes.graph.build import embedding_of, knn_graph
from localgenes.markers.score import score_expression
from localgenes.numerics.matrices import oriented
from localgenes.numerics.threads import in_threads, serial_blas
from localgenes.preprocessing.normalize import depth_of
from localgenes.settings import GeneSelectionSettings, GraphSettings, LmdSettings, OperatorSettings
from localgenes.transport.approximate import approximate_distances
from localgenes.transport.cost import CellCost

log = logging.getLogger(__name__)
_COMPONENTS, _GENES_PER_COMPONENT = 15, 30
_FEWEST_GROUPS, _MOST_GROUPS, _FEWEST_GENES = 2, 4, 5
_BEYOND_CHANCE = 40  # the strength of chance groups reaches about 20
_FEWEST_CELLS = 5
_SHUFFLES = 1000
_REGULARIZER = 0.05  # near the knee of real operators, and saves finding their whole spectrum


def _excess(
    condition: Condition, settings: GeneSelectionSettings, threads: int | None
) -> pd.Series:
    """LMD's `excess` in the discovery cells, for the genes within the limits of detection."""
    kept, adata = ~condition.held_out, condition.adata
    graph = knn_graph(
        embedding_of(adata, settings.embedding)[kept], GraphSettings().neighbors, threads
    )
    least = max(_FEWEST_CELLS, int(settings.min_share * kept.sum()))
    options = LmdSettings(min_cells=least, max_share=settings.max_share, permutations=_SHUFFLES)
    markers = score_expression(
        condition.discovery,
        adata.var_names,
        graph,
        depth_of(adata)[kept],
        options,
        condition.seed,
        threads,
    )
    return markers.genes["excess"]


def _candidates(own: pd.Series, other: pd.Series, count: int) -> pd.Index:
    """The genes that gain most excess over the other condition, then those that have most.

    In a whole tissue, the markers of its cell types would fill the second list alone.
    """
    gain = own - other.reindex(own.index, fill_value=0).clip(lower=0)
    return gain.nlargest(count * 2 // 5).index.append(own.nlargest(count).index).unique()[:count]


def _leading_groups(
    genes: pd.Index,
    own: tuple[Condition, CellCost],
    other: tuple[Condition, CellCost],
    threads: int | None,
) -> list[pd.Index]:
    """The genes that load most on each leading component of an approximate DiCoLo."""
    if len(genes) <= 2 * _GENES_PER_COMPONENT:
        return [genes]
    neighbors = OperatorSettings().gene_neighbors
    first, second = (
        normalized_kernel(
            approximate_distances(
                condition.on_metacells(genes, cells.metacell),
                cells.cost,
                seed=condition.seed,
                threads=threads,
            ).distances,
            neighbors,
        )
        for condition, cells in (own, other)
    )
    # The differential operator has the eigenvalues of L1 against L2 + cI, which Cholesky separates.
    regularizer = _REGULARIZER - min(eigsh(second, 1, which="SA", tol=0.05, rng=0)[0][0], 0)
    second[np.diag_indices(len(genes))] += regularizer
    root = linalg.cholesky(second, check_finite=False)

    def whitened(vector: np.ndarray) -> np.ndarray:
        inner = linalg.solve_triangular(root, vector, check_finite=False)
        return linalg.solve_triangular(root, first @ inner, trans="T", check_finite=False)

    vectors = eigsh(
        LinearOperator(first.shape, whitened, dtype=first.dtype), _COMPONENTS, tol=1e-3, rng=0
    )[1]
    loadings = oriented(linalg.solve_triangular(root, vectors)).T[::-1]
    return [
        genes[np.argsort(-loading, kind="stable")[:_GENES_PER_COMPONENT]] for loading in loadings
    ]


def _best_groups(
    proposed: list[pd.Index], own: Evidence, other: Evidence, threads: int | None
) -> list[pd.Index]:
    """The strongest groups, pruned, each with the genes that are expressed in the same places."""
    pruned = in_threads(lambda group: distinct_genes(group, own, other), proposed, threads)
    groups = [group for group in pruned if len(group) >= _FEWEST_GENES]
    strengths = np.array(
        list(in_threads(lambda group: strength(group, own, other), groups, threads))
    )
    # A chance group that is listed competes with the real ones in the exact step.
    kept = np.clip(np.count_nonzero(strengths > _BEYOND_CHANCE), _FEWEST_GROUPS, _MOST_GROUPS)

    def grown(group: pd.Index) -> pd.Index:
        nearest = gains(group, own.genes, own, other).nlargest(_GENES_PER_COMPONENT)
        return group.union(nearest.index[nearest > 0])

    best = (groups[k] for k in np.argsort(-strengths, kind="stable")[:kept])
    return list(in_threads(grown, best, threads))


@serial_blas
def shortlist(
    conditions: Sequence[Condition],
    costs: Sequence[CellCost],
    shared: pd.Index,
    settings: GeneSelectionSettings,
    threads: int | None,
) -> pd.Index:
    """For each condition, the few leading groups that its discovery cells bear out best."""
    sides = list(zip(conditions, costs, strict=True))
    excess = [_excess(condition, settings, threads) for condition in conditions]
    candidates = [
        _candidates(own[own.index.isin(shared)], other, settings.screened_genes)
        for own, other in (excess, excess[::-1])
    ]
    evidence = matched_evidence(conditions, shared, settings, threads)
    listed = shared[:0]
    gathered = gathered_groups(evidence, conditions[0].seed, threads)
    for genes, scanned, step in zip(candidates, gathered, (1, -1), strict=True):
        (own, other), judges = sides[::step], evidence[::step]
        proposed = [*_leading_groups(genes, own, other, threads), *scanned]
        listed = listed.append(_best_groups(proposed, judges[0], judges[1], threads))
    listed = listed.unique()
    log.info(f"The screen shortlists {len(listed):,} genes")
    return listed
