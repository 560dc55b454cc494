"""The methods as their formulas read: the oracles of the tests and the peers of the speed benchmark."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse


def dense_lmd_profiles(graph: sparse.csr_matrix, expression: sparse.csr_matrix) -> np.ndarray:
    """Genes by times 2, 4, ..., by squaring a dense float64 operator, as the LMD paper does."""
    cells = graph.shape[0]
    scale = np.ones(cells)
    while np.abs((sums := scale * (graph @ scale)) - 1).max() > 1e-14:
        scale /= np.sqrt(sums)
    operator = graph.toarray() * scale * scale[:, None]
    start = expression.T.toarray().astype(np.float64)
    start /= start.sum(axis=1, keepdims=True)
    gene, cell = np.nonzero(start)
    mass = start[gene, cell]
    divergences: list[np.ndarray] = []
    while not divergences or np.abs(cells * operator.diagonal() - 1).max() >= 0.01:
        operator = operator @ operator
        divergences.append(np.bincount(gene, mass * np.log(mass / (start @ operator)[gene, cell])))
    return np.transpose(divergences) / np.bincount(gene, mass * np.log(mass * cells))[:, None]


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
