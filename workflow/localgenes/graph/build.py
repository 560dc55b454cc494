"""The cell graphs of the LMD paper. Each is symmetric, in one piece, and has self-loops."""

import logging
from typing import Any, Literal

import numpy as np
from anndata import AnnData
from scipy import sparse
from scipy.spatial import KDTree

from localgenes.errors import InputError, listing
from localgenes.graph.join import bridges, join_at_median_weight, with_edges
from localgenes.graph.neighbors import Neighbors, nearest_neighbors
from localgenes.numerics.threads import in_threads, spans
from localgenes.settings import GraphSettings, takes

log = logging.getLogger(__name__)
_WEAKEST_GAUSSIAN_EDGE = 1e-3
_DEFAULT = GraphSettings.model_construct()


def embedding_of(adata: AnnData, key: str) -> np.ndarray:
    """The cells' coordinates in `obsm[key]`, checked."""
    if key not in adata.obsm:
        remedy = "Run preprocess first" if key == "X_pca" else "Set `embedding` to one of them"
        raise InputError(
            f"there is no embedding '{key}'; the data have {listing(adata.obsm)}. {remedy}."
        )
    stored = adata.obsm[key]
    points = np.asarray(stored.toarray() if sparse.issparse(stored) else stored, np.float64)
    points = points.reshape(adata.n_obs, -1)
    if missing := np.count_nonzero(~np.isfinite(points).all(axis=1)):
        raise InputError(
            f"embedding '{key}' has non-finite coordinates for {missing:,} cells. "
            "Remove those cells, or compute the embedding again."
        )
    if not np.ptp(points, axis=0).any():
        raise InputError(f"all cells are at one point in embedding '{key}'. Choose another.")
    return points


def checked_neighbors(
    points: np.ndarray, count: int, threads: int | None, among: np.ndarray | None = None
) -> Neighbors:
    """`nearest_neighbors`, refusing a sample too small to have so many."""
    if len(points) <= count:
        raise InputError(
            f"too few cells: {len(points)} cells cannot each have {count} neighbours. "
            "Supply more cells, or lower `neighbors`."
        )
    return nearest_neighbors(points, count, among=among, threads=threads)


def _directed(index: np.ndarray) -> sparse.csr_matrix:
    """Each cell's edges to its neighbours and to itself."""
    cells, count = index.shape
    edges = sparse.csr_matrix(
        (np.ones(index.size), (np.arange(cells).repeat(count), index.ravel())), (cells, cells)
    )
    return edges + sparse.identity(cells, format="csr")


def knn_graph(points: np.ndarray, neighbors: int, threads: int | None) -> sparse.csr_matrix:
    """Weight 1 wherever either cell is among the other's nearest."""
    directed = _directed(checked_neighbors(points, neighbors, threads).cell)
    graph = directed.maximum(directed.T)
    return with_edges(graph, bridges(graph, points, threads), 1.0)


def snn_graph(points: np.ndarray, neighbors: int, threads: int | None) -> sparse.csr_matrix:
    """The Jaccard overlap of the sets {cell and its neighbours}."""
    members = _directed(checked_neighbors(points, neighbors, threads).cell)
    graph = (members @ members.T).tocsr()
    size = neighbors + 1
    graph.data /= 2 * size - graph.data
    # A bridge's ends share nothing, until each joins the other's set.
    return with_edges(graph, bridges(graph, points, threads), 2 / (2 * (size + 1) - 2))


def gaussian_graph(
    points: np.ndarray, neighbors: int, alpha: float, threads: int | None
) -> sparse.csr_matrix:
    """exp(-(distance / sigma)^alpha), where sigma is the distance to the last neighbour."""
    width = checked_neighbors(points, neighbors, threads).distance[:, -1]
    reach = width * (-np.log(_WEAKEST_GAUSSIAN_EDGE)) ** (1 / alpha)
    tree = KDTree(points)

    def rows(cells: slice) -> sparse.csr_matrix:
        near = tree.query_ball_point(points[cells], reach[cells], return_sorted=True)
        row, other = np.repeat(np.arange(len(near)), list(map(len, near))), np.concatenate(near)
        distance = np.linalg.norm(points[cells][row] - points[other], axis=1)
        ratio = np.divide(distance, width[cells][row], out=np.zeros(len(row)), where=distance > 0)
        return sparse.csr_matrix((np.exp(-(ratio**alpha)), (row, other)), (len(near), len(points)))

    kernel = sparse.vstack(list(in_threads(rows, spans(len(points), 256), threads)), "csr")
    return join_at_median_weight((kernel + kernel.T) / 2, points, threads)


def checked_graph(graph: Any, cells: int) -> sparse.csr_matrix:
    """A user's affinities made symmetric. A cell with no self-loop gets its strongest edge's weight."""
    graph = sparse.csr_matrix(graph, dtype=np.float64)
    if graph.shape != (cells, cells):
        raise InputError(
            f"the graph is {graph.shape[0]:,} by {graph.shape[1]:,}, but there are {cells:,} cells. "
            "Build it on the same cells."
        )
    if not (np.isfinite(graph.data).all() and (graph.data >= 0).all() and graph.data.any()):
        raise InputError(
            "the graph's weights must be finite, non-negative and not all zero. "
            "Supply affinities, such as scanpy's 'connectivities'."
        )
    graph = (graph + graph.T) / 2
    strongest = graph.max(axis=1).toarray().ravel()
    strongest[strongest == 0] = strongest.max()
    return (graph + sparse.diags(np.where(graph.diagonal() == 0, strongest, 0))).tocsr()


@takes(GraphSettings)
def cell_graph(
    adata: AnnData,
    *,
    threads: int | None = None,
    kind: Literal["knn", "snn", "gaussian", "precomputed"] = _DEFAULT.kind,
    neighbors: int = _DEFAULT.neighbors,
    embedding: str = _DEFAULT.embedding,
    alpha: float = _DEFAULT.alpha,
    key: str = _DEFAULT.key,
) -> sparse.csr_matrix:
    """Build the cell graph that `lmd` diffuses genes on.

    Components are joined by the shortest edges between them, so no cell is dropped.

    Returns
    -------
    Symmetric sparse affinities, cells by cells, with self-loops.
    """
    options = GraphSettings.among(locals())
    points = embedding_of(adata, options.embedding)
    if options.kind == "knn":
        graph = knn_graph(points, options.neighbors, threads)
    elif options.kind == "snn":
        graph = snn_graph(points, options.neighbors, threads)
    elif options.kind == "gaussian":
        graph = gaussian_graph(points, options.neighbors, options.alpha, threads)
    elif options.key not in adata.obsp:
        raise InputError(
            f"there is no graph '{options.key}'; the data have {listing(adata.obsp)}. "
            "Set `key` to one of them, or choose another `kind`."
        )
    else:
        graph = checked_graph(adata.obsp[options.key], adata.n_obs)
        graph = join_at_median_weight(graph, points, threads)
    graph.sort_indices()
    log.info(
        f"{options.kind} graph: {adata.n_obs:,} cells, {(graph.nnz - adata.n_obs) // 2:,} edges"
    )
    return graph
