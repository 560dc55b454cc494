"""A diffusion map from an adaptive Gaussian kernel that is never held dense."""

import numpy as np
from numba import njit
from scipy import sparse

from localgenes.graph.build import checked_neighbors
from localgenes.graph.join import join_at_median_weight
from localgenes.graph.neighbors import spatial_order
from localgenes.graph.spectrum import lower_bound, refine_eigenpairs
from localgenes.matrices import sparsified
from localgenes.parallel import in_threads, serial_blas, spans
from localgenes.simd import LANES

_NEGLIGIBLE = 1e-9
_ENTRIES = 8_000_000  # the whole kernel of up to 2,800 cells
_MIN_ENTRIES_PER_CELL = 200
_ROWS_PER_BLOCK = 32
_RESIDUAL = 1e-7


def kernel_widths(distances: np.ndarray) -> np.ndarray:
    """Distances to serve as kernel widths. A zero, from duplicates, becomes the least other one."""
    positive = distances[distances > 0]
    return np.where(distances > 0, distances, positive.min() if len(positive) else 1.0)


@njit(nogil=True, cache=True, fastmath=True)
def _thin(weights: np.ndarray, budget: int) -> None:
    """Leave about `budget` non-zeros in each row, keeping its sum.

    Weights above a threshold stay. Lighter ones are collected along the row, and set down
    as one entry each time that they add up to the threshold.
    """
    for row in weights:
        threshold = row.sum() / budget if len(row) > budget else 0.0
        for _ in range(4 if threshold else 0):
            heavy, light = 0, 0.0
            for weight in row:
                heavy += weight >= threshold
                light += weight if weight < threshold else 0.0
            threshold = min(threshold, light / max(budget - heavy, 1))
        threshold = max(threshold, _NEGLIGIBLE)
        carried = threshold / 2
        for column, weight in enumerate(row):
            if weight < threshold:
                carried += weight
                row[column] = threshold if carried >= threshold else 0.0
                carried -= row[column]


class _Kernel:
    """exp(-d^2 / sigma^2) with the row's sigma, formed a few rows at a time."""

    def __init__(self, points: np.ndarray, neighbors: int, threads: int | None) -> None:
        widths = kernel_widths(checked_neighbors(points, neighbors, threads).distance[:, -1])
        norms, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points))
        # Their product is minus the squared distance over the squared width.
        self._left = np.column_stack([2 * points, -norms, -ones]) / widths[:, None] ** 2
        self._right = np.vstack([points.T, ones, norms])
        self._threads = threads

    def _rows(self, cells: slice) -> np.ndarray:
        weights = self._left[cells] @ self._right
        return np.exp(np.clip(weights, -100, 0, out=weights), out=weights)

    def thinned(self, budget: int) -> sparse.csr_matrix:
        """The symmetric kernel, with about `budget` entries per row before averaging."""

        def rows(cells: slice) -> sparse.csr_matrix:
            weights = self._rows(cells)
            _thin(weights, budget)
            return sparsified(weights, np.float64)

        blocks = spans(len(self._left), _ROWS_PER_BLOCK)
        kernel = sparse.vstack(list(in_threads(rows, blocks, self._threads)), "csr")
        return (kernel + kernel.T) / 2

    def average(self, values: np.ndarray) -> np.ndarray:
        """One step of the random walk on the whole symmetric kernel, applied to columns."""
        values = np.column_stack([values, np.ones(len(values))])

        def product(part: slice) -> np.ndarray:
            result = np.zeros_like(values)
            for start in range(part.start, part.stop, _ROWS_PER_BLOCK):
                cells = slice(start, min(start + _ROWS_PER_BLOCK, part.stop))
                weights = self._rows(cells)
                result[cells] += weights @ values
                result += weights.T @ values[cells]
            return result

        parts = spans(len(values), -(-len(values) // 64))
        sums = sum(in_threads(product, parts, self._threads), np.zeros_like(values))
        return sums[:, :-1] / sums[:, -1:]


@serial_blas
def diffusion_map(
    points: np.ndarray,
    components: int,
    neighbors: int,
    *,
    entries: int = _ENTRIES,
    threads: int | None = None,
) -> np.ndarray:
    """Coordinates lambda D^-1/2 u, from the eigenpairs of D^-1/2 K D^-1/2 after the first.

    K is exp(-d^2 / sigma^2) averaged with its transpose, and sigma is the distance to the
    last of `neighbors`. About `entries` of K's values are held, and at least 200 per cell.
    """
    # In this order the light weights that are merged belong to cells near each other.
    order = spatial_order(points)
    budget = max(entries // len(points), _MIN_ENTRIES_PER_CELL)
    points = points[order] - points.mean(axis=0)
    whole = _Kernel(points, neighbors, threads)
    kernel = join_at_median_weight(whole.thinned(budget), points, threads)
    root = np.sqrt(kernel @ np.ones(len(points)))
    operator = (sparse.diags(1 / root) @ kernel @ sparse.diags(1 / root)).tocsr()
    block = LANES * -(-(components + 10) // LANES)
    stationary = root / np.linalg.norm(root)
    for pairs in refine_eigenpairs(operator, stationary, block, lower_bound(operator), threads):
        if pairs.residuals[:components].max() < _RESIDUAL:
            break
    # A step on the whole kernel multiplies by lambda, and smooths away the thinning's noise.
    return whole.average(pairs.vectors[:, :components] / root[:, None])[np.argsort(order)]
