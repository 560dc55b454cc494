"""A diffusion map from an adaptive Gaussian kernel that is never held dense."""

import numpy as np
from scipy import sparse

from localgenes.graph.build import checked_neighbors
from localgenes.graph.join import join_at_median_weight
from localgenes.graph.neighbors import spatial_order
from localgenes.graph.spectrum import lower_bound, refine_eigenpairs
from localgenes.numerics.compiled import kernel
from localgenes.numerics.matrices import sparsified
from localgenes.numerics.simd import LANES
from localgenes.numerics.threads import in_threads, serial_blas, spans

_NEGLIGIBLE = 1e-9
_ENTRIES = 8_000_000  # the whole kernel of up to 2,800 cells
_MIN_ENTRIES_PER_CELL = 200
_MOST_LANDMARKS = 12_000
_ROWS_PER_BLOCK = 16
_RESIDUAL = 1e-7


def kernel_widths(distances: np.ndarray) -> np.ndarray:
    """Distances to serve as kernel widths. A zero, from duplicates, becomes the least other one."""
    positive = distances[distances > 0]
    return np.where(distances > 0, distances, positive.min() if len(positive) else 1.0)


@kernel(fastmath=True)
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
    """exp(-d^2 / sigma^2) between cells and landmarks, formed a few rows at a time."""

    def __init__(self, points: np.ndarray, widths: np.ndarray, landmarks: np.ndarray) -> None:
        norms, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points))
        # Their product is minus the squared distance.
        self._left = np.column_stack([2 * points, -norms, -ones])
        self._right = np.vstack([points.T, ones, norms])[:, landmarks]
        self._scale, self._landmarks = widths**-2, landmarks

    def _weights(self, cells: np.ndarray | slice, own_width: bool) -> np.ndarray:
        weights = self._left[cells] @ self._right
        weights *= self._scale[cells, None] if own_width else self._scale[self._landmarks]
        return np.exp(np.clip(weights, -100, 0, out=weights), out=weights)

    def thinned(self, budget: int, threads: int | None) -> sparse.csr_matrix:
        """The symmetric kernel of the landmarks, with about `budget` entries per row before averaging."""

        def rows(span: slice) -> sparse.csr_matrix:
            weights = self._weights(self._landmarks[span], own_width=True)
            _thin(weights, budget)
            return sparsified(weights, np.float64)

        blocks = spans(len(self._landmarks), _ROWS_PER_BLOCK)
        kernel = sparse.vstack(list(in_threads(rows, blocks, threads)), "csr")
        return (kernel + kernel.T) / 2

    def average(self, values: np.ndarray, threads: int | None) -> np.ndarray:
        """For each cell, one step of the random walk onto the landmarks' `values`."""
        values = np.column_stack([values, np.ones(len(values))])

        def rows(cells: slice) -> np.ndarray:
            return self._weights(cells, True) @ values + self._weights(cells, False) @ values

        sums = np.vstack(list(in_threads(rows, spans(len(self._left), _ROWS_PER_BLOCK), threads)))
        return sums[:, :-1] / sums[:, -1:]


@serial_blas
def diffusion_map(
    points: np.ndarray,
    components: int,
    neighbors: int,
    *,
    entries: int = _ENTRIES,
    most_landmarks: int = _MOST_LANDMARKS,
    threads: int | None = None,
) -> np.ndarray:
    """Coordinates lambda D^-1/2 u, from the eigenpairs of D^-1/2 K D^-1/2 after the first.

    K is exp(-d^2 / sigma^2) averaged with its transpose, and sigma is the distance to the
    last of `neighbors`. About `entries` of K's values are held, and at least 200 per cell.
    Beyond `most_landmarks` cells, the map is that of so many, extended to the rest.
    """
    # In this order the light weights that are merged belong to cells near each other, and
    # evenly spaced landmarks give every population its share.
    order = spatial_order(points, threads)
    points = points[order] - points.mean(axis=0)
    landmarks = (
        np.linspace(0, len(points) - 1, min(len(points), most_landmarks)).round().astype(int)
    )
    among = np.isin(np.arange(len(points)), landmarks) if len(landmarks) < len(points) else None
    widths = kernel_widths(checked_neighbors(points, neighbors, threads, among).distance[:, -1])
    whole = _Kernel(points, widths, landmarks)
    budget = max(entries // len(landmarks), _MIN_ENTRIES_PER_CELL)
    kernel = join_at_median_weight(whole.thinned(budget, threads), points[landmarks], threads)
    root = np.sqrt(kernel @ np.ones(len(landmarks)))
    operator = (sparse.diags(1 / root) @ kernel @ sparse.diags(1 / root)).tocsr()
    block = LANES * -(-(components + 10) // LANES)
    stationary = root / np.linalg.norm(root)
    for pairs in refine_eigenpairs(operator, stationary, block, lower_bound(operator), threads):
        if pairs.residuals[:components].max() < _RESIDUAL:
            break
    # A step on the whole kernel multiplies by lambda, and smooths away the thinning's noise.
    return whole.average(pairs.vectors[:, :components] / root[:, None], threads)[np.argsort(order)]
