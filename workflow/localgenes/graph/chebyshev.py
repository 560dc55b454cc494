"""Chebyshev polynomials of a sparse symmetric matrix, applied to `LANES` vectors at a time."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES, load, padded, prefetch, splat, store
from localgenes.numerics.threads import for_each, spans

_TILE = 1024
_LOOKAHEAD = 48
_HELD_TERMS = 10
_ENTRIES_PER_THREAD = 250_000  # fewer do not repay a thread's start


class Recurrence(NamedTuple):
    """Twice the matrix, once an interval of its spectrum is mapped onto [-1, 1]."""

    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


def recurrence_on(matrix: sparse.csr_matrix, low: float, high: float, dtype: type) -> Recurrence:
    """The recurrence whose polynomials stay within [-1, 1] for eigenvalues from `low` to `high`."""
    centre = sparse.identity(matrix.shape[0], format="csr") * ((high + low) / 2)
    mapped = (matrix - centre) * (4 / (high - low))
    columns = np.pad(mapped.indices.astype(np.uint32), (0, _LOOKAHEAD))
    return Recurrence(mapped.indptr.astype(np.uint64), columns, mapped.data.astype(dtype))


@kernel
def _advance(
    step: Recurrence, current: np.ndarray, previous: np.ndarray, degree: int, first: int, last: int
) -> None:
    """Overwrite some rows of `previous` with the polynomial of `degree`; for degree 1 it must be zero."""
    starts, columns, weights = step
    for row in range(np.uintp(first), np.uintp(last)):
        value = splat(previous, 0) - load(previous, row * np.uintp(LANES))
        for entry in range(starts[row], starts[row + np.uintp(1)]):
            prefetch(current, columns[entry + np.uintp(_LOOKAHEAD)] * LANES)
            value = value + load(current, columns[entry] * LANES) * weights[entry]
        store(previous, row * np.uintp(LANES), value * 0.5 if degree == 1 else value)


def polynomial_times(
    step: Recurrence, vectors: np.ndarray, degree: int, threads: int
) -> np.ndarray:
    """The Chebyshev polynomial of `degree` times up to `LANES` column vectors."""
    rows, count = vectors.shape
    pair = [padded(rows * LANES, np.float64).reshape(rows, LANES) for _ in range(2)]
    pair[0][:, :count] = vectors
    parts = spans(rows, -(-rows // min(threads, 1 + len(step.weights) // _ENTRIES_PER_THREAD)))
    for order in range(1, degree + 1):
        calls = [(step, *pair, order, part.start, part.stop) for part in parts]
        for_each(lambda arguments: _advance(*arguments), calls, len(parts))
        pair.reverse()
    return pair[0][:, :count]


class Tiles(NamedTuple):
    """Up to `LANES` sparse columns, ordered by tile of rows and then by column.

    Whatever is held by row is then read from the cache, and a column's run is still long.
    """

    starts: np.ndarray  # of the run of column `lane` in a tile, at tile * LANES + lane
    rows: np.ndarray
    values: np.ndarray


@kernel
def tiled(starts: np.ndarray, rows: np.ndarray, values: np.ndarray, position: np.ndarray) -> Tiles:
    """The arrays of a CSC matrix as `Tiles`, with each row moved to its `position`."""
    moved = position[rows]
    free = np.zeros(-(-len(position) // _TILE) * LANES + 1, np.uintp)
    for lane in range(len(starts) - 1):
        for row in moved[starts[lane] : starts[lane + 1]]:
            free[row // _TILE * LANES + lane + 1] += 1
    free = np.cumsum(free)
    tiles = Tiles(free.copy(), np.empty(len(rows), np.uint32), np.empty(len(rows), np.float32))
    for lane in range(len(starts) - 1):
        for entry in range(starts[lane], starts[lane + 1]):
            run = moved[entry] // _TILE * LANES + lane
            tiles.rows[free[run]], tiles.values[free[run]] = moved[entry], values[entry]
            free[run] += 1
    return tiles


@kernel(fastmath=True)
def _add_terms(series: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """out += series @ terms, a vector of entries at a time."""
    width = out.shape[1]
    unfinished = np.flatnonzero(np.abs(series).sum(axis=1))
    for at in range(0, width, LANES):
        for function in unfinished:
            value = load(out, function * width + at)
            for degree in range(series.shape[1]):
                value = value + load(terms, degree * width + at) * series[function, degree]
            store(out, function * width + at, value)


@kernel
def _sum_series(
    step: Recurrence,
    series: np.ndarray,
    tiles: Tiles,
    current: np.ndarray,
    previous: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    starts, rows, values = tiles
    positions = np.empty(len(rows), np.uint32)
    for run in range(len(starts) - 1):
        for entry in range(starts[run], starts[run + 1]):
            positions[entry] = rows[entry] * LANES + run % LANES
            current[positions[entry]] = values[entry]
    for degree in range(series.shape[1]):
        if degree:
            current, previous = previous, current
        term = terms[degree % len(terms)]
        for tile in range(len(starts) // LANES):
            if degree:
                last = min((tile + 1) * _TILE, len(step.starts) - 1)
                _advance(step, previous, current, degree, tile * _TILE, last)
            for entry in range(starts[tile * LANES], starts[(tile + 1) * LANES]):
                term[entry] = current[positions[entry]]
        if (degree + 1) % len(terms) == 0 or degree + 1 == series.shape[1]:
            _add_terms(series[:, degree - degree % len(terms) : degree + 1], terms, out)


def series_on_support(step: Recurrence, series: np.ndarray, tiles: Tiles) -> np.ndarray:
    """Apply each row of Chebyshev coefficients to the columns, and keep the results at their non-zeros."""
    size, width = (len(step.starts) - 1) * LANES, -(-len(tiles.rows) // LANES) * LANES
    current, previous = (padded(size, np.float32) for _ in range(2))
    terms, out = (
        padded(count * width, np.float32).reshape(count, width)
        for count in (_HELD_TERMS, len(series))
    )
    _sum_series(step, series, tiles, current, previous, terms, out)
    return out[:, : len(tiles.rows)]
