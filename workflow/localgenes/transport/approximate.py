"""Approximate transport distances, for the pairs of genes that are not solved.

Several discrepancies between two genes take only matrix products. A regression of the
exact distance on them is fitted to a sample of pairs, and judged on another.
"""

import logging
from typing import NamedTuple

import numpy as np
from scipy import sparse

from localgenes.numerics.matrices import as_sparse
from localgenes.numerics.products import times_dense
from localgenes.transport.pairs import Transport

log = logging.getLogger(__name__)
_KERNEL_WIDTHS = (0.7, 2.0, 6.0)  # hops
_FITTED_PAIRS, _JUDGED_PAIRS, _NEAR = 1200, 300, 20


class Approximation(NamedTuple):
    """Genes by genes, and the relative errors on pairs that were solved but not fitted."""

    distances: np.ndarray
    errors: np.ndarray


def _log_discrepancies(
    mass: sparse.csr_matrix, cost: np.ndarray, threads: int | None
) -> list[np.ndarray]:
    """The mean cost between two genes and within each, the energy distance, and kernel distances."""

    def products(between_locations: np.ndarray) -> np.ndarray:
        return times_dense(mass, times_dense(mass, between_locations, threads).T, threads)

    def logged(values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values, 1e-6, out=values), out=values)

    across = products(cost)
    within = across.diagonal() + across.diagonal()[:, None]
    features = [logged(2 * across - within), logged(within + 1), logged(across)]
    for width in _KERNEL_WIDTHS:
        shared = products(np.exp(-cost / width))
        own = shared.diagonal() + shared.diagonal()[:, None]
        features.append(logged(own - 2 * shared))
    return features


def approximate_distances(
    expression: sparse.csr_matrix, cost: np.ndarray, *, threads: int | None = None
) -> Approximation:
    """As `transport_distances`, to within a few percent."""
    transport = Transport(expression, cost)
    features = _log_discrepancies(as_sparse(transport.mass), cost, threads)

    # Half the pairs are near ones, since those are what a gene graph is made of.
    rng, genes, count = np.random.default_rng(0), transport.genes, _FITTED_PAIRS + _JUDGED_PAIRS
    first = rng.integers(genes, size=count)
    second = (first + rng.integers(1, genes, count)) % genes
    nearest = features[0][first[::2]]
    nearest[np.arange(len(nearest)), first[::2]] = np.inf
    near = min(_NEAR, genes - 1)
    second[::2] = np.argpartition(nearest, near - 1)[
        np.arange(len(nearest)), rng.integers(near, size=len(nearest))
    ]
    exact = np.maximum(transport.distances(np.column_stack([first, second]), threads), 1e-3)

    design = np.column_stack([*(feature[first, second] for feature in features), np.ones(count)])
    *weights, level = np.linalg.lstsq(design[:_FITTED_PAIRS], np.log(exact[:_FITTED_PAIRS]))[
        0
    ].tolist()
    distances = np.exp(
        sum((weight * feature for weight, feature in zip(weights, features, strict=True)), level)
    )
    distances = (distances + distances.T) / 2
    np.fill_diagonal(distances, 0)
    errors = np.abs(distances[first, second] / exact - 1)[_FITTED_PAIRS:]
    log.info(
        f"Approximate distances between {genes:,} genes: against {len(errors)} exact pairs, the median "
        f"error is {np.median(errors):.1%} and the 95th percentile {np.quantile(errors, 0.95):.1%}"
    )
    return Approximation(distances, errors)
