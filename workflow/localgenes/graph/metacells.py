"""Metacells, and the mean number of hops between their members."""

import warnings

import numpy as np
from numba import njit
from scipy import sparse
from scipy.cluster.vq import kmeans2

from localgenes.parallel import for_each, serial_blas, spans
from localgenes.simd import count_bits

_KMEANS_STEPS = 15


@serial_blas
def assign_metacells(points: np.ndarray, count: int | None, seed: int) -> np.ndarray:
    """Each cell's metacell, numbered from 0, by k-means. Few enough cells stay single.

    Centres start on random cells, which gives metacells of similar size, as a cost
    counted in hops calls for.
    """
    if count is None or len(points) <= count:
        return np.arange(len(points))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "One of the clusters is empty")
        _, labels = kmeans2(points, count, _KMEANS_STEPS, minit="points", rng=seed)
    return np.unique(labels, return_inverse=True)[1]


def membership(labels: np.ndarray) -> sparse.csr_matrix:
    """Groups by cells, 1 where the cell is in the group."""
    return sparse.csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))


@njit(nogil=True, cache=True)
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


def mean_hops(graph: sparse.csr_matrix, labels: np.ndarray, threads: int | None) -> np.ndarray:
    """Groups by groups: the mean shortest path between members, in a connected graph."""
    members = membership(labels)
    sizes = np.diff(members.indptr)
    neighbors = graph.indices.astype(np.uint32)
    cost = np.zeros((len(sizes), len(sizes)))

    def fill(groups: slice) -> None:
        for group in range(groups.start, groups.stop):
            cells = members.indices[members.indptr[group] : members.indptr[group + 1]]
            for span in spans(len(cells), 64):
                _add_hops(graph.indptr, neighbors, labels, cells[span], cost[group])
            cost[group] /= sizes * float(sizes[group])

    for_each(fill, spans(len(sizes), 16), threads)
    return cost
