"""The LMD score: how long a gene takes to spread over the cell graph."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from numba import njit
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from localgenes.errors import InputError
from localgenes.graph.build import cell_graph, checked_graph, embedding_of
from localgenes.graph.join import join_at_median_weight
from localgenes.knee import knee_index
from localgenes.markers.diffusion import Diffusion
from localgenes.matrices import as_expression, gene_sums
from localgenes.parallel import in_threads, serial_blas, spans
from localgenes.progress import tracked
from localgenes.settings import LmdSettings, takes
from localgenes.simd import LANES

log = logging.getLogger(__name__)


class Markers(NamedTuple):
    """LMD's table of genes, and each gene's share of the score at each diffusion time."""

    genes: pd.DataFrame
    profiles: pd.DataFrame


@njit(nogil=True, cache=True, fastmath=True)
def _weighted_sums(starts: np.ndarray, weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Per gene and row of `values`, the sum of weight times value over the gene's entries."""
    sums = np.empty((len(starts) - 1, len(values)))
    for gene in range(len(sums)):
        weight = weights[starts[gene] : starts[gene + 1]]
        for row in range(len(values)):
            value, result = values[row, starts[gene] : starts[gene + 1]], 0.0
            for entry in range(len(weight)):
                result += np.float64(weight[entry]) * value[entry]
            sums[gene, row] = result
    return sums


def block_profiles(diffusion: Diffusion, expression: sparse.csc_matrix) -> np.ndarray:
    """KL(rho || P^t rho) / KL(rho || uniform) for up to `LANES` genes: (genes, times)."""
    starts = expression.indptr
    totals = np.add.reduceat(expression.data, starts[:-1], dtype=np.float64)
    mass = (expression.data / np.repeat(totals, np.diff(starts))).astype(np.float32)
    mass = np.maximum(mass, np.float32(1e-30))
    ratios = diffusion.spread(
        sparse.csc_matrix((mass, expression.indices, starts), expression.shape)
    )
    divergence = _weighted_sums(
        starts, mass, np.log(np.divide(mass, ratios, out=ratios), out=ratios)
    )
    limit = _weighted_sums(starts, mass, np.log(mass * np.float32(diffusion.cells))[None])
    # A gene that is uniform from the start is as far from localized as a gene can be.
    return np.divide(divergence, limit, out=np.ones_like(divergence), where=limit > 1e-5)


def diffusion_profiles(
    diffusion: Diffusion, expression: sparse.csc_matrix, genes: np.ndarray, threads: int | None
) -> np.ndarray:
    """`block_profiles` for any number of the columns of `expression`."""
    blocks = [genes[span] for span in spans(len(genes), LANES)]
    profiles = in_threads(
        lambda block: block_profiles(diffusion, expression[:, block]), blocks, threads
    )
    return np.vstack(list(tracked(profiles, list(map(len, blocks)), "genes")))


def _scored_genes(detected: np.ndarray, cells: int, options: LmdSettings) -> np.ndarray:
    below = np.less_equal if options.include_bounds else np.less
    passes = below(options.min_cells, detected) & below(detected, options.max_share * cells)
    genes = np.flatnonzero(passes & (detected > 0))
    log.info(f"Scoring {len(genes):,} of {len(detected):,} genes, by the cells that detect them")
    if len(genes) == 0:
        raise InputError(
            f"too few cells or genes: no gene is detected in more than {options.min_cells} and "
            f"less than {options.max_share:.0%} of the {cells:,} cells. "
            "Supply more cells, lower `min_cells` or raise `max_share`."
        )
    return genes


def _usable_graph(adata: AnnData, graph: Any, threads: int | None) -> sparse.csr_matrix:
    if graph is None:
        return cell_graph(adata, threads=threads)
    graph = checked_graph(graph, adata.n_obs)
    if connected_components(graph, directed=False, return_labels=False) > 1:
        return join_at_median_weight(graph, embedding_of(adata, "X_pca"), threads)
    return graph


@takes(LmdSettings)
@serial_blas
def lmd_with_profiles(
    adata: AnnData, *, graph: Any = None, threads: int | None = None, **settings: Any
) -> Markers:
    """As `lmd`, but also return the profiles: genes by diffusion times, summing to `score`."""
    options = LmdSettings.of(settings)
    expression = as_expression(adata.X)
    detected = gene_sums(expression).detected
    scored = _scored_genes(detected, adata.n_obs, options)
    diffusion = Diffusion(_usable_graph(adata, graph, threads), threads)
    profiles = diffusion_profiles(diffusion, expression.tocsc(), scored, threads)

    scores = profiles.sum(axis=1)
    order = np.argsort(scores, kind="stable")
    names = adata.var_names[scored[order]].rename("gene")
    rank = np.arange(1, len(order) + 1)
    genes = pd.DataFrame(
        {
            "score": scores[order],
            "rank": rank,
            "selected": rank <= knee_index(scores[order]) + 1,
            "n_cells": detected[scored[order]],
        },
        index=names,
    )
    log.info(f"{genes['selected'].sum():,} genes are selected by the knee")
    return Markers(genes, pd.DataFrame(profiles[order], names, diffusion.times))


@takes(LmdSettings)
def lmd(
    adata: AnnData, *, graph: Any = None, threads: int | None = None, **settings: Any
) -> pd.DataFrame:
    """Rank genes by how tightly they localize on the cell graph (Li et al. 2025).

    The score is the sum over t = 2, 4, 8, ... of KL(rho || P^t rho) / KL(rho || uniform),
    where rho is the gene's expression scaled to sum 1 and P is the doubly stochastic graph.

    Parameters
    ----------
    adata
        Log-normalized expression in `X`, and `obsm["X_pca"]`, as `preprocess` returns.
    graph
        Affinities between cells, from `cell_graph` or your own. By default, the 5 nearest
        neighbours in all columns of `obsm["X_pca"]`.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    A row per gene, best first: `score` (lower is more localized), `rank` (from 1),
    `selected` (up to the knee of the scores) and `n_cells` (the cells that detect it).
    """
    return lmd_with_profiles(adata, graph=graph, threads=threads, **settings).genes
