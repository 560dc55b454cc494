"""Exact nearest neighbours, with ties broken by cell order.

Cells are split at medians into leaves. A leaf is skipped when its bounding box is too
far, and otherwise measured whole with vector instructions. In the 10 to 50 dimensions of
single-cell data, where a k-d tree prunes little, the wide leaves are what make this fast.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES, first_true, load, padded, splat, store
from localgenes.numerics.threads import for_each, in_threads, spans

_LEAF = 4 * LANES


class Neighbors(NamedTuple):
    """Per cell, nearest first. Where there are too few, the cell is -1 and the distance infinite."""

    cell: np.ndarray
    distance: np.ndarray


@kernel
def _halve(
    points: np.ndarray, order: np.ndarray, start: int, stop: int, longest: int
) -> list[tuple[int, int]]:
    """Sort a piece of `order` along its widest axis and cut it, until none is above `longest`."""
    pending, pieces = [(start, stop)], []
    while pending:
        start, stop = pending.pop()
        if stop - start <= max(longest, _LEAF):
            pieces.append((start, stop))
            continue
        part = order[start:stop]
        sums, squares = np.zeros((2, points.shape[1]))
        for cell in part:
            for axis in range(points.shape[1]):
                value = points[cell, axis] - points[part[0], axis]
                sums[axis] += value
                squares[axis] += value * value
        widest = points[:, np.argmax(squares - sums**2 / len(part))]
        part[:] = part[np.argsort(widest[part], kind="mergesort")]
        middle = start + -(-len(part) // (2 * _LEAF)) * _LEAF
        pending += [(start, middle), (middle, stop)]
    return pieces


def spatial_order(points: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """An order of the points in which each run of a leaf's length is compact in space."""
    points, order = np.ascontiguousarray(points, np.float64), np.arange(len(points))
    pieces = [(0, len(order))]
    # The first cuts make pieces for the threads to share.
    for longest in (len(order) * 2 // 3, len(order) // 6, len(order) // 24, 0):
        cut = in_threads(
            lambda piece: _halve(points, order, *piece), [(*p, longest) for p in pieces], threads
        )
        pieces = [piece for part in cut for piece in part]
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


class _Leaves(NamedTuple):
    """Some cells in spatial order, with each leaf's bounding box and its one group, or -1."""

    cells: np.ndarray
    coordinates: np.ndarray  # by vector of cells, then by axis
    low: np.ndarray
    high: np.ndarray
    group: np.ndarray


def _leaves_of(
    points: np.ndarray, cells: np.ndarray, group: np.ndarray, threads: int | None
) -> _Leaves:
    cells, dimensions = cells[spatial_order(points[cells], threads)], points.shape[1]
    filled = np.pad(cells, (0, -len(cells) % _LEAF), mode="edge")
    by_leaf, members = (
        points[filled].reshape(-1, _LEAF, dimensions),
        group[filled].reshape(-1, _LEAF),
    )
    coordinates = padded(by_leaf.size, np.float64)
    coordinates[:] = by_leaf.reshape(-1, LANES, dimensions).transpose(0, 2, 1).ravel()
    alone = np.where(np.ptp(members, axis=1) == 0, members[:, 0], -1)
    return _Leaves(cells, coordinates, by_leaf.min(axis=1), by_leaf.max(axis=1), alone)


@kernel
def _search(
    home: int,
    asking: _Leaves,
    offered: _Leaves,
    points: np.ndarray,
    group: np.ndarray,
    index: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Find the neighbours of the cells in leaf `home` of `asking`, visiting nearer leaves first."""
    order, leaves, low, high, leaf_group = offered
    home_low, home_high, dimensions = asking.low[home], asking.high[home], points.shape[1]
    gaps, apart = np.empty((2, len(low)))
    for leaf in range(len(low)):
        gaps[leaf] = _box_gap(home_low, home_high, low[leaf], high[leaf])
        # Boxes that touch are ordered by how far the home box sticks out of them.
        apart[leaf] = gaps[leaf] or -1 / (1 + _box_gap(home_high, home_low, low[leaf], high[leaf]))
    scratch = np.empty(LANES)
    cells = asking.cells[home * _LEAF : (home + 1) * _LEAF]
    for leaf in np.argsort(apart):
        if leaf_group[leaf] >= 0 and leaf_group[leaf] == asking.group[home]:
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
    points: np.ndarray,
    count: int,
    *,
    groups: np.ndarray | None = None,
    of: np.ndarray | None = None,
    among: np.ndarray | None = None,
    threads: int | None = None,
) -> Neighbors:
    """Each point's `count` nearest other points; with `groups`, the nearest in other groups.

    The masks `of` and `among` limit which points get neighbours, and which can be one.
    """
    points = np.ascontiguousarray(points, np.float64)
    cells = np.arange(len(points))
    group = cells if groups is None else groups.astype(np.int64)
    offered = _leaves_of(points, cells if among is None else cells[among], group, threads)
    asking = (
        offered
        if of is among
        else _leaves_of(points, cells if of is None else cells[of], group, threads)
    )
    index, squares = np.full((len(points), count), -1), np.full((len(points), count), np.inf)

    def search(homes: slice) -> None:
        for home in range(homes.start, homes.stop):
            _search(home, asking, offered, points, group, index, squares)

    for_each(search, spans(len(asking.group), 4), threads)
    return Neighbors(index, np.sqrt(squares, out=squares))
