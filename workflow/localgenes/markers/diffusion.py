"""Diffusion of genes over the cell graph at t = 2, 4, 8, ..., with no cells-by-cells matrix.

LMD needs P^t rho only in the cells where rho is not zero. Short times come from one
Chebyshev recurrence, and long times from the leading eigenpairs of P.
"""

import logging

import numpy as np
from scipy import fft, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from localgenes.errors import InputError
from localgenes.graph.chebyshev import Tiles, recurrence_on, series_on_support, tiled
from localgenes.graph.spectrum import Eigenpairs, lower_bound, refine_eigenpairs
from localgenes.markers.sinkhorn import doubly_stochastic
from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES, load, padded, splat, store, total
from localgenes.numerics.threads import in_threads, spans

log = logging.getLogger(__name__)
_TOLERANCE = 3e-5
_EIGENPAIRS = 4 * LANES - 1  # with the constant vector, a whole number of vectors
_MIXED = 0.01  # diffusion stops once every n * diag(P^t) is this close to 1
_ENTRIES_AT_ONCE = 2**15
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


@kernel
def _overlaps(tiles: Tiles, vectors: np.ndarray) -> np.ndarray:
    """Genes by eigenvectors: v . rho."""
    starts, cells, mass = tiles
    width = vectors.shape[1]
    overlaps, part = np.zeros((LANES, width)), np.empty(LANES, np.float32)
    for run in range(len(starts) - 1):
        for at in range(0, width, LANES):
            value = splat(vectors, 0)
            for entry in range(starts[run], starts[run + 1]):
                value = value + load(vectors, cells[entry] * width + at) * mass[entry]
            store(part, 0, value)
            for lane in range(LANES):
                overlaps[run % LANES, at + lane] += part[lane]
    return overlaps


@kernel
def _long_times(
    starts: np.ndarray,
    cells: np.ndarray,
    vectors: np.ndarray,
    weighted: np.ndarray,
    ranks: np.ndarray,
) -> np.ndarray:
    """Times by the entries of some tiles: the sum over k of weighted[gene, time, k] v_k[cell]."""
    width = vectors.shape[1]
    out = np.empty((len(ranks), starts[-1] - starts[0]), np.float32)
    for run in range(len(starts) - 1):
        own = cells[starts[run] : starts[run + 1]]
        for time in range(len(ranks)):
            weights, target = weighted[run % LANES, time], out[time, starts[run] - starts[0] :]
            leading = load(weights, 0)
            if ranks[time] <= LANES:
                for entry in range(len(own)):
                    target[entry] = total(load(vectors, own[entry] * width) * leading)
                continue
            for entry in range(len(own)):
                value = load(vectors, own[entry] * width) * leading
                for at in range(LANES, ranks[time], LANES):
                    value = value + load(vectors, own[entry] * width + at) * load(weights, at)
                target[entry] = total(value)
    return out


@kernel(fastmath=True, error_model="numpy")
def _ratios(mass: np.ndarray, spread: np.ndarray, cells: int) -> np.ndarray:
    """Mass over each row of `spread`. An even power keeps 1/n of a cell's own mass; rounding might not."""
    out, most = np.empty(spread.shape, np.float32), np.float32(cells)
    for time in range(len(spread)):
        for entry in range(len(mass)):
            out[time, entry] = mass[entry] / max(spread[time, entry], mass[entry] / most)
    return out


@kernel(fastmath=True)
def _sums_by_gene(starts: np.ndarray, mass: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Per gene and row of `values`, the sum of mass times value over the entries of some tiles."""
    sums = np.zeros((LANES, len(values)))
    for run in range(len(starts) - 1):
        first, last = starts[run] - starts[0], starts[run + 1] - starts[0]
        weight = mass[first:last]
        for row in range(len(values)):
            value, result = values[row, first:last], np.float32(0)
            for entry in range(len(weight)):
                result += weight[entry] * value[entry]
            sums[run % LANES, row] += result
    return sums


def _fast_order(graph: sparse.csr_matrix) -> np.ndarray:
    """Neighbours close in memory, for the cache, and runs of equal degree, for branch prediction."""
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    return order[np.lexsort([np.diff(graph.indptr)[order], np.arange(len(order)) // 512])]


class Diffusion:
    """A cell graph, made ready to diffuse any number of genes.

    Attributes
    ----------
    times
        2, 4, ..., up to the first time at which the graph has mixed.
    """

    def __init__(self, graph: sparse.csr_matrix, threads: int | None = None) -> None:
        self.cells = graph.shape[0]
        order = _fast_order(graph)
        self._position = np.argsort(order).astype(np.uint32)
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
        excess = self.cells * np.vstack(
            list(in_threads(lambda rows: pairs.vectors[rows] ** 2 @ powers, blocks, threads))
        )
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
        units = sparse.identity(self.cells, np.float32, format="csc")[
            :, np.argsort(self._position)[cells]
        ]

        def largest(columns: slice) -> float:
            return float(
                series_on_support(self._step, series, self._tiled(units[:, columns])).max()
            )

        return max(in_threads(largest, spans(len(cells), LANES), threads))

    def _tiled(self, columns: sparse.csc_matrix) -> Tiles:
        return tiled(columns.indptr, columns.indices, columns.data, self._position)

    def divergences(self, genes: sparse.csc_matrix) -> np.ndarray:
        """KL(rho || P^t rho) for up to `LANES` genes of sum 1: (genes, times)."""
        tiles = self._tiled(genes)
        short = series_on_support(self._step, self._series, tiles)
        weighted = (_overlaps(tiles, self._vectors)[:, None] * self._powers).astype(np.float32)
        sums = np.zeros((LANES, len(self.times)))
        runs = len(tiles.starts) - 1
        for part in spans(runs, LANES * (1 + _ENTRIES_AT_ONCE * runs // (LANES * genes.nnz))):
            starts = tiles.starts[part.start : part.stop + 1]
            entries = slice(starts[0], starts[-1])
            mass = tiles.values[entries]
            long = _long_times(starts, tiles.rows, self._vectors, weighted, self._ranks)
            ratios = _ratios(mass, np.concatenate([short[:, entries], long]), self.cells)
            sums += _sums_by_gene(starts, mass, np.log(ratios, out=ratios))
        return sums[: genes.shape[1]]
