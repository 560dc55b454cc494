"""The methods as their formulas read: the oracles of the tests and the peers of the speed benchmark."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse, special

from localgenes.graph.spectrum import refine_eigenpairs


def _operator(graph: sparse.csr_matrix) -> sparse.csr_matrix:
    scale = np.ones(graph.shape[0])
    while np.abs((sums := scale * (graph @ scale)) - 1).max() > 1e-14:
        scale /= np.sqrt(sums)
    return (sparse.diags(scale) @ graph @ sparse.diags(scale)).tocsr()


def sparse_lmd_profiles(graph: sparse.csr_matrix, expression: np.ndarray, times: int) -> np.ndarray:
    """A few genes by the first of the times 2, 4, ..., by one sparse float64 product per step."""
    operator, start = _operator(graph), expression / expression.sum(axis=0, dtype=np.float64)
    state, divergences = start, []
    for step in range(1, 2**times + 1):
        state = operator @ state
        if step > 1 and step.bit_count() == 1:
            divergences.append(special.rel_entr(start, state).sum(axis=0))
    return np.transpose(divergences) / special.rel_entr(start, 1 / len(start)).sum(axis=0)[:, None]


def mixing_time(graph: sparse.csr_matrix, threads: int | None) -> int:
    """LMD's last time, from 16 eigenpairs whose residuals are below 1e-10. The graph must mix slowly."""
    operator, cells = _operator(graph), graph.shape[0]
    for pairs in refine_eigenpairs(operator, np.full(cells, cells**-0.5), 32, -1, threads):
        if pairs.residuals[:16].max() < 1e-10:
            break
    time = 2
    while cells * (pairs.vectors[:, :16] ** 2 @ pairs.values[:16] ** time).max() >= 0.01:
        time *= 2
    return time


def dense_lmd_profiles(graph: sparse.csr_matrix, expression: sparse.csr_matrix) -> np.ndarray:
    """Genes by times 2, 4, ..., by squaring a dense float64 operator, as the LMD paper does."""
    cells = graph.shape[0]
    operator = _operator(graph).toarray()
    start = expression.T.toarray().astype(np.float64)
    start /= start.sum(axis=1, keepdims=True)
    gene, cell = np.nonzero(start)
    mass = start[gene, cell]
    divergences: list[np.ndarray] = []
    while not divergences or np.abs(cells * operator.diagonal() - 1).max() >= 0.01:
        operator = operator @ operator
        divergences.append(np.bincount(gene, mass * np.log(mass / (start @ operator)[gene, cell])))
    return np.transpose(divergences) / np.bincount(gene, mass * np.log(mass * cells))[:, None]


def gene_trajectory_distances(
    expression: np.ndarray, cost: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Each pair's cost by the gene-trajectory package, on one thread."""
    from gene_trajectory.gene_distance_shared import cal_ot_mat

    # It takes a number of workers only if that is a float.
    matrix = cal_ot_mat(
        cost, expression.T, list(map(tuple, pairs)), show_progress_bar=False, processes=1.0
    )
    return matrix[pairs[:, 0], pairs[:, 1]]


def pot_distances(
    expression: np.ndarray, cost: np.ndarray, pairs: Iterable[np.ndarray]
) -> np.ndarray:
    """POT's network simplex for each pair, on the two genes' supports and with no input checks."""
    import ot

    supports = [np.flatnonzero(gene) for gene in expression]
    masses = [gene[at] / gene[at].sum() for gene, at in zip(expression, supports, strict=True)]
    return np.array(
        [
            ot.emd2(
                masses[i],
                masses[j],
                cost[np.ix_(supports[i], supports[j])],
                numItermax=10**8,
                check_marginals=False,
            )
            for i, j in pairs
        ]
    )
