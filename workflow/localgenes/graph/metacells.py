"""Metacells, and the mean number of hops between their members."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from localgenes.numerics.compiled import kernel
from localgenes.numerics.simd import count_bits
from localgenes.numerics.threads import for_each, in_threads, serial_blas, spans

_KMEANS_STEPS = 15
_MOST_ORIGINS, _FEWEST_PER_GROUP = 24_000, 8


@serial_blas
def assign_metacells(
    points: np.ndarray, count: int | None, seed: int, threads: int | None = None
) -> np.ndarray:
    """Each cell's metacell, numbered from 0, by k-means. Few enough cells stay single.

    Centres start on random cells, which gives metacells of similar size, as a cost
    counted in hops calls for.
    """
    if count is None or len(points) <= count:
        return np.arange(len(points))
    points = points - points.mean(axis=0)
    centres = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    lifted = np.column_stack([points, np.ones(len(points))])

    def nearest(centres: np.ndarray) -> np.ndarray:
        planes = np.vstack([centres.T, -(centres**2).sum(axis=1) / 2])
        parts = in_threads(
            lambda rows: (lifted[rows] @ planes).argmax(axis=1), spans(len(points), 256), threads
        )
        return np.concatenate(list(parts))

    for _ in range(_KMEANS_STEPS):
        labels = nearest(centres)
        sums = membership(labels) @ lifted
        held = np.flatnonzero(sums[:, -1])
        centres[held] = sums[held, :-1] / sums[held, -1:]
    return np.unique(labels, return_inverse=True)[1]


def membership(labels: np.ndarray) -> sparse.csr_matrix:
    """Groups by cells, 1 where the cell is in the group."""
    return sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))


@kernel
def _add_hops(
    starts: np.ndarray,
    neighbors: np.ndarray,
    labels: np.ndarray,
    origins: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out[group]` the hops from each of up to 64 origins to each of the group's cells.

    One breadth-first search carries all the origins, as the bits of a word.
    """
    cells = len(labels)
    seen, fresh, arriving = np.zeros((3, cells), np.uint64)
    frontier, reached = np.empty((2, cells + 1), np.uint32)
    size = len(origins)
    for bit, origin in enumerate(origins):
        seen[origin] = fresh[origin] = np.uint64(1) << np.uint64(bit)
        frontier[bit] = origin
    hops = 0
    while size:
        hops += 1
        count = 0
        for cell in frontier[:size]:
            for other in neighbors[starts[cell] : starts[cell + 1]]:
                new = fresh[cell] & ~seen[other]
                reached[count] = other
                count += (new != 0) & (arriving[other] == 0)
                arriving[other] |= new
        for cell in reached[:count]:
            fresh[cell] = arriving[cell]
            seen[cell] |= arriving[cell]
            out[labels[cell]] += hops * count_bits(arriving[cell])
            arriving[cell] = 0
        frontier, reached, size = reached, frontier, count


def mean_hops(
    graph: sparse.csr_matrix,
    labels: np.ndarray,
    threads: int | None,
    most_origins: int = _MOST_ORIGINS,
) -> np.ndarray:
    """Groups by groups: the mean shortest path between members, in a connected graph.

    Beyond `most_origins` cells, paths start at a sample of so many, which keeps the time linear.
    """
    members = membership(labels)
    sizes = np.diff(members.indptr)
    # A search sweeps the graph in about this order, so its memory is visited in turn.
    order = reverse_cuthill_mckee(graph, symmetric_mode=True)
    graph, labels, position = graph[order][:, order], labels[order], np.argsort(order)
    neighbors = graph.indices.astype(np.uint32)
    cost = np.zeros((len(sizes), len(sizes)))

    def fill(groups: slice) -> None:
        for group in range(groups.start, groups.stop):
            cells = members.indices[members.indptr[group] : members.indptr[group + 1]]
            count = max(-(-len(cells) * most_origins // len(labels)), _FEWEST_PER_GROUP)
            origins = position[np.random.default_rng(group).permutation(cells)[:count]]
            for span in spans(len(origins), 64):
                _add_hops(graph.indptr, neighbors, labels, origins[span], cost[group])
            cost[group] /= sizes * float(len(origins))

    for_each(fill, spans(len(sizes), 8), threads)
    return (cost + cost.T) / 2
