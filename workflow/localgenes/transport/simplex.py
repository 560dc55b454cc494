"""A network simplex for the transportation problem whose pivots chase no pointers.

The basis is a spanning tree over sources and sinks, kept as an Euler tour laid on a
circle of unsigned integers. An edge holds the two places where the tour crosses it, and
a node one place where the tour stands on it. A node lies on the sink's side of an edge
exactly when its place is between the edge's two, and exchanging one edge for another
permutes four arcs of the circle. So the cycle, the ratio test, the flows, the potentials
and the tour itself are all branch-free passes over short arrays.

Costs and masses are integers. The code is generic in their width.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import LANES, first_true, load, padded, smallest, splat, store, where

_LAST_PLACE = 0xFFFF
_ROWS_PER_PIVOT = 3  # more rows find better pivots, but not by enough to pay for the search


class Tree(NamedTuple):
    """One thread's working arrays. Sinks are nodes 0, 1, ...; sources start at `width`."""

    place: np.ndarray  # by node
    potential: np.ndarray
    mass: np.ndarray
    penalty: np.ndarray  # by sink: keeps spent sinks out of the first tree
    forward: np.ndarray  # by edge: where the tour goes from source to sink
    backward: np.ndarray
    flow: np.ndarray
    source: np.ndarray
    sink: np.ndarray
    leaf: np.ndarray  # by edge: the node that it hangs on the first tree
    span: np.ndarray  # by node: the length of its part of the first tour


def empty_tree(locations: int, dtype: type) -> Tree:
    """Working arrays for genes on up to `locations` locations; at most 16,384."""
    size = 2 * (locations + LANES)
    narrow = {"place", "forward", "backward"}
    return Tree(*(padded(size, np.uint16 if name in narrow else dtype) for name in Tree._fields))


@njit(inline="always")
def _least(row: np.ndarray, start: int, offsets: np.ndarray, width: int) -> int:
    best = load(row, start) + load(offsets, 0)
    for at in range(LANES, width, LANES):
        value = load(row, start + at) + load(offsets, at)
        best = where(value < best, value, best)
    return smallest(best)


@njit(inline="always")
def _position_of(value: int, row: np.ndarray, start: int, offsets: np.ndarray) -> int:
    at = 0
    while True:
        lane = first_true(load(row, start + at) + load(offsets, at) == value)
        if lane < LANES:
            return at + lane
        at += LANES


@kernel
def _plant(tree: Tree, cost: np.ndarray, rows: np.ndarray, sinks: int, width: int) -> None:
    """The first tree: each source in turn fills its nearest sinks that still have room."""
    place, potential, mass, penalty, forward, backward, flow, source, sink, leaf, span = tree
    sources = len(rows)
    edges = sources + sinks - 1
    far = np.iinfo(cost.dtype).max // 2
    for node in range(width + sources):
        span[node] = 0
        potential[node] = 0
        penalty[node] = 0 if node < sinks else far
    i, j, open_sinks = 0, 0, sinks
    for edge in range(edges):
        start = rows[i] * width
        j = _position_of(_least(cost, start, penalty, width), cost, start, penalty)
        node = width + i
        source[edge], sink[edge] = i, j
        if open_sinks == 1 or (i < sources - 1 and mass[node] <= mass[j]):
            spent, other = node, j
            i += 1
        else:
            spent, other = j, node
            penalty[j] = far
            open_sinks -= 1
        leaf[edge] = spent
        flow[edge] = mass[spent]
        mass[other] -= mass[spent]
        span[other] += span[spent] + 2
    # From the root down; `place` moves past each child, and ends on the way back up.
    place[j] = 0
    for edge in range(edges - 1, -1, -1):
        child, from_source = leaf[edge], leaf[edge] >= width
        parent = sink[edge] if from_source else width + source[edge]
        down = place[parent]
        up = down + span[child] + 1
        place[child], place[parent] = down + 1, up + 1
        forward[edge], backward[edge] = (up, down) if from_source else (down, up)
        step = cost[rows[source[edge]] * width + sink[edge]]
        potential[child] = potential[parent] + (step if from_source else -step)
    # Padding sinks stand with the first one; padding edges have no sink side.
    for node in range(width + sources - 1, -1, -1):
        potential[node] -= potential[0]
    for node in range(sinks, width):
        place[node], potential[node] = place[0], 0
    for edge in range(edges, edges + LANES):
        forward[edge] = backward[edge] = 0


@njit(inline="always")
def _cycle(tree: Tree, at: int, source_place: int, sink_place: int) -> tuple:
    """Which edges lose flow, and which gain it, when the entering edge carries more."""
    begin = load(tree.forward, at)
    length = load(tree.backward, at) - begin
    to_source = splat(tree.place, source_place - 1) - begin
    to_sink = splat(tree.place, sink_place - 1) - begin
    return (to_sink < length) & (to_source >= length), (to_source < length) & (to_sink >= length)


@njit(inline="always")
def _rearranged(turned: np.ndarray, sink_at: int, cut: int, source_at: int) -> np.ndarray:
    """Rotate each side of the cut tour so that it starts at its end of the entering edge."""
    sink_side = where(turned < sink_at, turned + (cut - sink_at), turned - sink_at)
    source_side = where(
        turned < source_at, turned - (source_at + 1), turned - (source_at - cut - 1)
    )
    return where(turned <= cut, sink_side, source_side)


@njit(inline="always")
def _pivot(tree: Tree, i: int, j: int, gain: int, edges: int, width: int, nodes: int) -> None:
    """Bring in the edge from source `i` to sink `j`, whose reduced cost is `gain`."""
    place, potential, flow = tree.place, tree.potential, tree.flow
    forward, backward = tree.forward, tree.backward
    source_place, sink_place = place[width + i], place[j]

    least = splat(flow, np.iinfo(flow.dtype).max)
    for at in range(0, edges, LANES):
        loses, _ = _cycle(tree, at, source_place, sink_place)
        value = load(flow, at)
        least = where(loses & (value < least), value, least)
    moved = smallest(least)

    leaving = 0
    for at in range(0, edges, LANES):
        loses, gains = _cycle(tree, at, source_place, sink_place)
        value = load(flow, at)
        lane = first_true(loses & (value == moved))
        leaving = at + lane if lane < LANES else leaving
        store(flow, at, where(loses, value - moved, where(gains, value + moved, value)))

    origin = forward[leaving] + 1
    cut = (backward[leaving] - origin) & _LAST_PLACE
    sink_at, source_at = (sink_place - origin) & _LAST_PLACE, (source_place - origin) & _LAST_PLACE
    # The first sink's side keeps its potentials, so that they cannot drift and overflow.
    source_shift = gain if (place[0] - origin) & _LAST_PLACE <= cut else 0
    for at in range(0, edges, LANES):
        store(forward, at, _rearranged(load(forward, at) - origin, sink_at, cut, source_at))
        store(backward, at, _rearranged(load(backward, at) - origin, sink_at, cut, source_at))
    for at in range(0, nodes, LANES):
        turned, value = load(place, at) - origin, load(potential, at)
        store(place, at, _rearranged(turned, sink_at, cut, source_at))
        store(
            potential, at, where(turned <= cut, value + (source_shift - gain), value + source_shift)
        )
    forward[leaving], backward[leaving] = _LAST_PLACE, cut
    flow[leaving], tree.source[leaving], tree.sink[leaving] = moved, i, j


@njit(inline="always")
def _in_range(potential: np.ndarray, sinks: int, width: int, sources: int) -> bool:
    """Whether the potentials are small enough that no reduced cost has wrapped around."""
    largest = 0
    for node in range(width + sources):
        if node < sinks or node >= width:
            largest = max(largest, abs(potential[node]))
    return largest < np.iinfo(potential.dtype).max // 16


@kernel
def solve(
    tree: Tree, cost: np.ndarray, rows: np.ndarray, sinks: int, width: int, max_pivots: int
) -> bool:
    """Find the cheapest flow for the masses in `tree.mass`; return whether it is proved so.

    Source `i` pays `cost[rows[i] * width + j]` to reach sink `j`. Real costs are at most a
    128th of their type's range; the padding up to `width` is a quarter of it.
    """
    _plant(tree, cost, rows, sinks, width)
    potential = tree.potential
    sources = len(rows)
    i = 0
    for _ in range(max_pivots):
        gain, entering = 0, -1
        for seen in range(sources):
            reduced = _least(cost, rows[i] * width, potential, width) - potential[width + i]
            if reduced < gain:
                gain, entering = reduced, i
            i = i + 1 if i + 1 < sources else 0
            if seen + 1 >= _ROWS_PER_PIVOT and entering >= 0:
                break
        if entering < 0:
            return _in_range(potential, sinks, width, sources)
        j = _position_of(
            gain + potential[width + entering], cost, rows[entering] * width, potential
        )
        _pivot(tree, entering, j, gain, sources + sinks - 1, width, width + sources)
    return False
