"""Exact nearest neighbours, with ties broken by cell order.

Cells are split at medians into leaves. A leaf is skipped when its bounding box is too
far, and otherwise measured whole with vector instructions. In the 10 to 50 dimensions of
single-cell data, where a k-d tree prunes little, the wide leaves are what make this fast.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from localgenes.parallel import for_each, spans
from localgenes.simd import LANES, first_true, load, padded, splat, store

_LEAF = 4 * LANES


class Neighbors(NamedTuple):
    """Per cell, nearest first. Where there are too few, the cell is -1 and the distance infinite."""

    cell: np.ndarray
    distance: np.ndarray


def spatial_order(points: np.ndarray) -> np.ndarray:
    """An order of the points in which each run of a leaf's length is compact in space."""
    order = np.arange(len(points))
    pending = [order]
    while pending:
        part = pending.pop()
        if len(part) > _LEAF:
            coordinates = points[part]
            part[:] = part[
                np.argsort(coordinates[:, coordinates.var(axis=0).argmax()], kind="stable")
            ]
            half = -(-len(part) // (2 * _LEAF)) * _LEAF
            pending += [part[:half], part[half:]]
    return order


@njit(inline="always")
def _offer(index: np.ndarray, squares: np.ndarray, cell: int, square: float) -> None:
    """Insert a candidate into a sorted list of neighbours, if it belongs there."""
    slot = len(index)
    while slot > 0 and (square, cell) < (squares[slot - 1], index[slot - 1]):
        if slot < len(index):
            index[slot], squares[slot] = index[slot - 1], squares[slot - 1]
        slot -= 1
    if slot < len(index):
        index[slot], squares[slot] = cell, square


@njit(inline="always", fastmath=True)
def _box_gap(
    low: np.ndarray, high: np.ndarray, other_low: np.ndarray, other_high: np.ndarray
) -> float:
    square = 0.0
    for axis in range(len(low)):
        gap = max(low[axis] - other_high[axis], other_low[axis] - high[axis], 0.0)
        square += gap * gap
    return square * (1 - 1e-12)  # rounding must not hide a tie


@njit(nogil=True, cache=True)
def _search(
    home: int,
    points: np.ndarray,
    leaves: np.ndarray,
    boxes: np.ndarray,
    order: np.ndarray,
    group: np.ndarray,
    leaf_group: np.ndarray,
    index: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Find the neighbours of the cells in leaf `home`, visiting nearer leaves first."""
    low, high = boxes[0], boxes[1]
    dimensions = points.shape[1]
    gaps = np.empty(len(low))
    for leaf in range(len(low)):
        gaps[leaf] = _box_gap(low[home], high[home], low[leaf], high[leaf])
    gaps[home] = -1
    scratch = np.empty(LANES)
    cells = order[home * _LEAF : (home + 1) * _LEAF]
    for leaf in np.argsort(gaps):
        if leaf_group[leaf] >= 0 and leaf_group[leaf] == leaf_group[home]:
            continue
        reach = 0.0
        for cell in cells:
            point, limit = points[cell], squares[cell, -1]
            reach = max(reach, limit)
            if gaps[leaf] > limit or _box_gap(point, point, low[leaf], high[leaf]) > limit:
                continue
            for first in range(leaf * _LEAF, min((leaf + 1) * _LEAF, len(order)), LANES):
                square = splat(leaves, 0)
                for axis in range(dimensions):
                    step = load(leaves, first * dimensions + axis * LANES) - point[axis]
                    square = square + step * step
                nearest = first_true(square <= limit)
                if nearest < LANES:
                    store(scratch, 0, square)
                    for lane in range(nearest, min(LANES, len(order) - first)):
                        other = order[first + lane]
                        if scratch[lane] <= limit and group[other] != group[cell]:
                            _offer(index[cell], squares[cell], other, scratch[lane])
                            limit = squares[cell, -1]
        if gaps[leaf] > reach:
            break


def nearest_neighbors(
    points: np.ndarray, count: int, *, groups: np.ndarray | None = None, threads: int | None = None
) -> Neighbors:
    """Each point's `count` nearest other points; with `groups`, the nearest in other groups."""
    points = np.ascontiguousarray(points, np.float64)
    cells, dimensions = points.shape
    group = np.arange(cells) if groups is None else groups.astype(np.int64)
    order = spatial_order(points)
    filled = np.pad(order, (0, -cells % _LEAF), mode="edge")
    ordered = points[filled]
    leaves = padded(ordered.size, np.float64)
    leaves[:] = ordered.reshape(-1, LANES, dimensions).transpose(0, 2, 1).ravel()
    by_leaf = ordered.reshape(-1, _LEAF, dimensions)
    boxes = np.stack([by_leaf.min(axis=1), by_leaf.max(axis=1)])
    members = group[filled].reshape(-1, _LEAF)
    leaf_group = np.where(np.ptp(members, axis=1) == 0, members[:, 0], -1)
    index, squares = np.full((cells, count), -1), np.full((cells, count), np.inf)

    def search(homes: slice) -> None:
        for home in range(homes.start, homes.stop):
            _search(home, points, leaves, boxes, order, group, leaf_group, index, squares)

    for_each(search, spans(len(by_leaf), 4), threads)
    return Neighbors(index, np.sqrt(squares))
