"""Chebyshev polynomials of a sparse symmetric matrix, applied to `LANES` vectors at a time."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from localgenes.simd import LANES, load, padded, splat, store


class Recurrence(NamedTuple):
    """Twice the matrix, once an interval of its spectrum is mapped onto [-1, 1]."""

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


def recurrence_on(matrix: sparse.csr_matrix, low: float, high: float, dtype: type) -> Recurrence:
    """The recurrence whose polynomials stay within [-1, 1] for eigenvalues from `low` to `high`."""
    centre = sparse.identity(matrix.shape[0], format="csr") * ((high + low) / 2)
    mapped = (matrix - centre) * (4 / (high - low))
    return Recurrence(
        mapped.indptr.astype(np.uint64), mapped.indices.astype(np.uint32), mapped.data.astype(dtype)
    )


@njit(nogil=True, cache=True)
def _advance(step: Recurrence, current: np.ndarray, previous: np.ndarray, degree: int) -> None:
    """Overwrite `previous` with the polynomial of `degree`; for degree 1 it must be zero."""
    starts, columns, weights = step
    for row in range(len(starts) - 1):
        value = splat(previous, 0) - load(previous, row * LANES)
        for entry in range(starts[row], starts[row + 1]):
            value = value + load(current, columns[entry] * LANES) * weights[entry]
        store(previous, row * LANES, value * 0.5 if degree == 1 else value)


def polynomial_times(step: Recurrence, vectors: np.ndarray, degree: int) -> np.ndarray:
    """The Chebyshev polynomial of `degree` times up to `LANES` column vectors."""
    rows, count = vectors.shape
    current, previous = (padded(rows * LANES, np.float64).reshape(rows, LANES) for _ in range(2))
    current[:, :count] = vectors
    for order in range(1, degree + 1):
        _advance(step, current, previous, order)
        current, previous = previous, current
    return current[:, :count]


@njit(nogil=True, cache=True, fastmath=True)
def _sum_series(
    step: Recurrence,
    series: np.ndarray,
    positions: np.ndarray,
    current: np.ndarray,
    previous: np.ndarray,
    out: np.ndarray,
) -> None:
    picked = np.empty(len(positions), out.dtype)
    for degree in range(series.shape[1]):
        if degree:
            _advance(step, current, previous, degree)
            current, previous = previous, current
        for entry in range(len(positions)):
            picked[entry] = current[positions[entry]]
        for function in range(len(series)):
            coefficient, target = series[function, degree], out[function]
            if coefficient != 0:
                for entry in range(len(positions)):
                    target[entry] += coefficient * picked[entry]


def add_series_on_support(
    step: Recurrence, series: np.ndarray, vectors: sparse.csc_matrix, out: np.ndarray
) -> None:
    """Apply each row of Chebyshev coefficients to up to `LANES` sparse columns.

    Only the results at the columns' own non-zeros are formed, and added to
    `out[function, entry]`.
    """
    lanes = np.repeat(np.arange(vectors.shape[1], dtype=np.uint32), np.diff(vectors.indptr))
    positions = vectors.indices.astype(np.uint32) * np.uint32(LANES) + lanes
    current, previous = (padded(vectors.shape[0] * LANES, out.dtype) for _ in range(2))
    current[positions] = vectors.data
    _sum_series(step, series, positions, current, previous, out)
