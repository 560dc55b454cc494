"""Diffusion of genes over the cell graph at t = 2, 4, 8, ..., with no cells-by-cells matrix.

LMD needs P^t rho only in the cells where rho is not zero. Short times come from one
Chebyshev recurrence, and long times from the leading eigenpairs of P.
"""

import logging

import numpy as np
from numba import njit
from scipy import fft, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from localgenes.errors import InputError
from localgenes.graph.chebyshev import add_series_on_support, recurrence_on
from localgenes.graph.spectrum import Eigenpairs, lower_bound, refine_eigenpairs
from localgenes.markers.sinkhorn import doubly_stochastic
from localgenes.parallel import in_threads, spans
from localgenes.simd import LANES, load, padded, splat, store, total

log = logging.getLogger(__name__)
_TOLERANCE = 3e-5
_EIGENPAIRS = 4 * LANES - 1  # with the constant vector, a whole number of vectors
_MIXED = 0.01  # diffusion stops once every n * diag(P^t) is this close to 1
_SLOWEST_CELLS = 8 * LANES
_ALL_TIMES = 2 ** np.arange(1, 45)


def _power_series(times: np.ndarray, low: float, tolerance: np.ndarray | float) -> np.ndarray:
    """Chebyshev coefficients of x^t on [low, 1], a row per time, cut where they stop mattering."""
    nodes = 16 + int(8 * np.sqrt(times.max(initial=1)))
    x = low + (1 - low) * (np.cos(np.pi * (np.arange(nodes) + 0.5) / nodes) + 1) / 2
    series = fft.dct(x ** times[:, None]) / nodes
    series[:, 0] /= 2
    matters = np.cumsum(np.abs(series[:, ::-1]), axis=1)[:, ::-1] > tolerance
    return np.ascontiguousarray((series * matters)[:, : matters.any(axis=0).sum()], np.float32)


def _unresolved(pairs: Eigenpairs, low: float) -> float:
    """The largest magnitude of an eigenvalue that `pairs` leaves out."""
    if len(pairs.values) == len(pairs.vectors) - 1:
        return 0.0
    return min(max(pairs.values[-1], -low, 0.0), 1.0)


def _tolerances(pairs: Eigenpairs) -> np.ndarray:
    """Per time, how far the power of an eigenvalue beyond `pairs` may be off.

    The errors of eigenvalues that crowd together add up on the diagonal of P^t, so the
    more of them there are for each one that is known, the less each may err.
    """
    values, half = pairs.values, len(pairs.values) // 2
    per_unit = half / max(values[half] - values[-1], 1e-12)
    crowd = np.minimum(len(pairs.vectors), per_unit / _ALL_TIMES)
    trace = 1 + (np.minimum(np.abs(values), 1)[:, None] ** _ALL_TIMES).sum(axis=0)
    return _TOLERANCE / np.maximum(1, crowd / (10 * trace))


def _short_times(pairs: Eigenpairs, low: float) -> int:
    """How many of the times are too short for the eigenpairs alone."""
    return int(np.count_nonzero(_unresolved(pairs, low) ** _ALL_TIMES > _tolerances(pairs)))


def _leading_pairs(operator: sparse.csr_matrix, low: float, threads: int | None) -> Eigenpairs:
    """Eigenpairs, each as exact as its weight at the long times requires."""
    uniform = np.full(operator.shape[0], operator.shape[0] ** -0.5)
    last_gap = np.inf
    for pairs in refine_eigenpairs(operator, uniform, _EIGENPAIRS, low, threads):
        values, _, residuals = pairs
        edge = _unresolved(pairs, low)
        settled, last_gap = 1 - values[-1] > 0.9 * last_gap, 1 - values[-1]
        first_long = 2.0 ** (1 + _short_times(pairs, low))
        angle = residuals / np.maximum(values - values[-1], residuals + 1e-300)
        weight = np.abs(values) ** first_long
        vectors_hold = angle * weight <= _TOLERANCE
        values_hold = residuals * angle * weight <= _TOLERANCE * (1 - values) + 1e-15
        if edge == 0 or (settled and vectors_hold.all() and values_hold.all()):
            break
    return pairs


@njit(nogil=True, cache=True)
def _long_times(
    starts: np.ndarray,
    cells: np.ndarray,
    mass: np.ndarray,
    vectors: np.ndarray,
    powers: np.ndarray,
    ranks: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[t, entry] = sum over k of lambda_k^t (v_k . rho) v_k[cell]."""
    width = vectors.shape[1]
    overlap, weighted = np.empty(width, np.float32), np.empty_like(powers)
    for gene in range(len(starts) - 1):
        overlap[:] = 0
        for entry in range(starts[gene], starts[gene + 1]):
            for at in range(0, width, LANES):
                term = load(vectors, cells[entry] * width + at) * mass[entry]
                store(overlap, at, load(overlap, at) + term)
        for time in range(len(ranks)):
            for at in range(0, ranks[time], LANES):
                store(
                    weighted, time * width + at, load(powers, time * width + at) * load(overlap, at)
                )
        for entry in range(starts[gene], starts[gene + 1]):
            row = cells[entry] * width
            for time in range(len(ranks)):
                value = splat(vectors, 0)
                for at in range(0, ranks[time], LANES):
                    value = value + load(vectors, row + at) * load(weighted, time * width + at)
                out[time, entry] = total(value)


class Diffusion:
    """A cell graph, made ready to diffuse any number of genes.

    Attributes
    ----------
    times
        2, 4, ..., up to the first time at which the graph has mixed.
    """

    def __init__(self, graph: sparse.csr_matrix, threads: int | None = None) -> None:
        self.cells = graph.shape[0]
        # Neighbours that are close in memory keep the recurrence in the cache.
        order = reverse_cuthill_mckee(graph, symmetric_mode=True)
        self._position = np.argsort(order).astype(np.int32)
        operator = doubly_stochastic(graph[order][:, order].sorted_indices())
        self._low = lower_bound(operator)
        self._step = recurrence_on(operator, self._low, 1.0, np.float32)
        pairs = _leading_pairs(operator, self._low, threads)
        edge = _unresolved(pairs, self._low)
        self.times = _ALL_TIMES[: self._count_times(pairs, edge, threads)]

        short = self.times[: _short_times(pairs, self._low)]
        self._series = _power_series(short, self._low, _tolerances(pairs)[: len(short), None])
        rank = len(pairs.values) + 1
        width = -(-rank // LANES) * LANES
        self._vectors = padded(self.cells * width, np.float32).reshape(self.cells, width)
        self._vectors[:, 0], self._vectors[:, 1:rank] = self.cells**-0.5, pairs.vectors
        values = np.pad(np.append(1.0, pairs.values), (0, width - rank))
        powers = values ** self.times[len(short) :, None]
        matters = powers > _TOLERANCE / 100
        self._powers = np.where(matters, powers, 0).astype(np.float32)
        self._ranks = width - matters[:, ::-1].argmax(axis=1)
        log.info(
            f"Diffusing to t = {self.times[-1]:,}: {len(short)} short times by a polynomial of degree "
            f"{max(self._series.shape[1] - 1, 0)}, {len(powers)} long times by {rank} eigenpairs"
        )

    def _count_times(self, pairs: Eigenpairs, edge: float, threads: int | None) -> int:
        if 1 - max(pairs.values[0], edge) < 1e-12:
            raise InputError(
                "the graph never mixes: its parts hang together by vanishing weights, or its "
                "self-loops vanish. Remove edges and self-loops of negligible weight."
            )
        powers = pairs.values[:, None] ** _ALL_TIMES
        blocks = spans(self.cells, 4096)
        excess = self.cells * np.vstack([pairs.vectors[rows] ** 2 @ powers for rows in blocks])
        for count, time in enumerate(_ALL_TIMES, start=1):
            # The eigenpairs left out can only add to the diagonal, and by at most this much.
            at_least, doubt = excess[:, count - 1], self.cells * edge**time
            if at_least.max() + doubt < _MIXED:
                return count
            if at_least.max() < _MIXED:
                slowest = np.argsort(-at_least, kind="stable")[:_SLOWEST_CELLS]
                if self._largest_return(slowest, int(time), threads) * self.cells - 1 < _MIXED:
                    return count
        return len(_ALL_TIMES)

    def _largest_return(self, cells: np.ndarray, time: int, threads: int | None) -> float:
        """The largest diagonal entry of P^t among `cells`."""
        series = _power_series(np.array([time]), self._low, 1e-5 / self.cells)
        units = sparse.identity(self.cells, np.float32, format="csc")[:, cells]

        def largest(columns: slice) -> float:
            returned = np.zeros((1, columns.stop - columns.start), np.float32)
            add_series_on_support(self._step, series, units[:, columns], returned)
            return float(returned.max())

        return max(in_threads(largest, spans(len(cells), LANES), threads))

    def spread(self, mass: sparse.csc_matrix) -> np.ndarray:
        """P^t times each of up to `LANES` columns, at its own non-zeros: (times, non-zeros)."""
        moved = sparse.csc_matrix(
            (mass.data, self._position[mass.indices], mass.indptr), mass.shape
        )
        out = np.zeros((len(self.times), mass.nnz), np.float32)
        short = len(self._series)
        add_series_on_support(self._step, self._series, moved, out[:short])
        _long_times(
            moved.indptr,
            moved.indices,
            moved.data,
            self._vectors,
            self._powers,
            self._ranks,
            out[short:],
        )
        # An even power keeps at least 1/n of a cell's own mass in it; rounding might not.
        return np.maximum(out, mass.data / np.float32(self.cells), out=out)
