"""Joining a graph's components, so that no cell is dropped and diffusion reaches every cell."""

import logging

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse.csgraph import connected_components

from localgenes.graph.neighbors import nearest_neighbors

log = logging.getLogger(__name__)


def bridges(graph: sparse.csr_matrix, points: np.ndarray, threads: int | None) -> np.ndarray:
    """The shortest edges that join the components along a minimum spanning tree, as (edges, 2).

    Boruvka's algorithm: every component takes its shortest edge out, until one is left.
    """
    count, component = connected_components(graph, directed=False)
    if count > 1:
        log.info(f"Joining {count:,} components by the shortest edges between them")
    joined = DisjointSet(range(count))
    edges = []
    while joined.n_subsets > 1:
        group = np.array([joined[part] for part in range(count)])[component]
        # The largest is left to be found by the others, which spares most of the search.
        smaller = group != np.bincount(group).argmax()
        outside = nearest_neighbors(points, 1, groups=group, of=smaller, threads=threads)
        by_length = np.argsort(outside.distance[:, 0], kind="stable")[: smaller.sum()]
        shortest_of_each = np.sort(np.unique(group[by_length], return_index=True)[1])
        for cell in by_length[shortest_of_each]:
            other = outside.cell[cell, 0]
            if joined.merge(component[cell], component[other]):
                edges.append(sorted((cell, other)))
    return np.array(edges, np.int64).reshape(-1, 2)


def with_edges(
    graph: sparse.csr_matrix, edges: np.ndarray, weights: np.ndarray | float
) -> sparse.csr_matrix:
    """`graph` with new undirected `edges`."""
    added = sparse.csr_matrix((np.broadcast_to(weights, len(edges)), tuple(edges.T)), graph.shape)
    return graph + added + added.T


def join_at_median_weight(
    graph: sparse.csr_matrix, points: np.ndarray, threads: int | None
) -> sparse.csr_matrix:
    """`graph` in one piece; each new edge weighs as much as the median old one."""
    edges = bridges(graph, points, threads)
    if len(edges) == 0:
        return graph
    weights = sparse.triu(graph, 1).data
    return with_edges(graph, edges, float(np.median(weights)) if len(weights) else 1.0)
