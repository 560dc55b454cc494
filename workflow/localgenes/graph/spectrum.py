"""Leading eigenpairs of a graph's operator, by Chebyshev-filtered subspace iteration.

A block method finds repeated eigenvalues, which graphs of weakly joined clusters nearly
have and Lanczos can miss, and its work divides between threads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import eigsh

from localgenes.errors import InputError
from localgenes.graph.chebyshev import polynomial_times, recurrence_on
from localgenes.numerics.simd import LANES
from localgenes.numerics.slices import row_block
from localgenes.numerics.threads import for_each, in_threads, spans, threads_each

_GROWTH_PER_ROUND = 1e5  # more would make the filtered vectors nearly dependent
_MAX_DEGREE = 4000
_MAX_ROUNDS = 200
_ROWS_PER_BLOCK = 2048


class Eigenpairs(NamedTuple):
    """Estimates, largest first, with the norm of each one's residual."""

    values: np.ndarray
    vectors: np.ndarray
    residuals: np.ndarray


def lower_bound(matrix: sparse.csr_matrix) -> float:
    """A value a little below the least eigenvalue of a matrix whose spectrum is in (-1, 1]."""
    shifted = matrix + sparse.identity(matrix.shape[0], format="csr")
    least = eigsh(shifted, 1, which="SA", tol=0.02, rng=0, return_eigenvectors=False)[0]
    return 0.9 * float(least) - 1


def _rayleigh_ritz(
    matrix: sparse.csr_matrix, known: np.ndarray, basis: np.ndarray, threads: int | None
) -> Eigenpairs:
    """The best estimates within the span of `basis`, less `known`. Overwrites `basis`."""
    blocks = spans(len(basis), _ROWS_PER_BLOCK)
    overlap = sum(in_threads(lambda rows: known[rows] @ basis[rows], blocks, threads), np.zeros(1))
    for_each(
        lambda rows: np.subtract(basis[rows], np.outer(known[rows], overlap), out=basis[rows]),
        blocks,
        threads,
    )
    # 1 - lambda is what long diffusion times depend on, so it is what gets computed.
    decay = np.empty_like(basis)

    def project(rows: slice) -> np.ndarray:
        decay[rows] = basis[rows] - row_block(matrix, rows) @ basis
        return np.stack([basis[rows].T @ decay[rows], basis[rows].T @ basis[rows]])

    stiffness, gram = sum(in_threads(project, blocks, threads), np.zeros((2, 1, 1)))
    gaps, rotation = linalg.eigh(stiffness, gram)

    def rotate(rows: slice) -> np.ndarray:
        basis[rows] = basis[rows] @ rotation
        residual = decay[rows] @ rotation - basis[rows] * gaps
        return np.einsum("ij,ij->j", residual, residual)

    return Eigenpairs(1 - gaps, basis, np.sqrt(sum(in_threads(rotate, blocks, threads))))


def _amplify(
    matrix: sparse.csr_matrix, basis: np.ndarray, low: float, high: float, threads: int | None
) -> None:
    """Grow, in place, the parts of `basis` whose eigenvalues are above `high`."""
    growth_per_degree = np.arccosh(1 + 2 * max(1 - high, 1e-15) / (high - low))
    degree = int(np.clip(np.arccosh(_GROWTH_PER_ROUND) / growth_per_degree, 1, _MAX_DEGREE))
    step = recurrence_on(matrix, low, high, np.float64)
    panels = spans(basis.shape[1], LANES)
    spare = threads_each(threads, len(panels))

    def amplify(columns: slice) -> None:
        basis[:, columns] = polynomial_times(step, basis[:, columns], degree, spare)

    for_each(amplify, panels, threads)


def refine_eigenpairs(
    matrix: sparse.csr_matrix, known: np.ndarray, count: int, low: float, threads: int | None
) -> Iterator[Eigenpairs]:
    """Yield ever better estimates of the `count` largest eigenpairs after the first.

    `known` is the unit eigenvector of eigenvalue 1, and `low` is below the spectrum. The
    caller stops when the estimates are good enough; each round reuses the last one's memory.
    """
    basis = np.random.default_rng(0).uniform(-1, 1, (len(known), min(count, len(known) - 1)))
    for _ in range(_MAX_ROUNDS):
        estimates = _rayleigh_ritz(matrix, known, basis, threads)
        yield estimates
        _amplify(matrix, basis, low, max(estimates.values[-1], low + 0.05), threads)
    raise InputError(
        "the cell graph is too weakly connected for its spectrum to be found. "
        "Raise `neighbors`, or remove duplicated cells."
    )
