"""The ground that genes are moved over: one condition's metacells and the cost between them."""

import logging
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.graph.build import embedding_of, knn_graph
from localgenes.graph.diffusion_map import diffusion_map
from localgenes.graph.metacells import assign_metacells, mean_hops, membership
from localgenes.matrices import as_expression
from localgenes.settings import CellCostSettings

log = logging.getLogger(__name__)


class CellCost(NamedTuple):
    """Each cell's metacell, and the mean hop count between metacells."""

    metacell: np.ndarray
    cost: np.ndarray


def cell_cost(
    adata: AnnData, settings: CellCostSettings, *, seed: int = 0, threads: int | None = None
) -> CellCost:
    """Hop counts on the neighbour graph of the cells' diffusion map, averaged over metacells."""
    settings.require_room_for(adata.n_obs)
    points = embedding_of(adata, settings.embedding)
    if settings.embedding in ("X_pca", "X_pca_input"):
        points = points[:, : settings.pcs]
    if settings.diffusion_components:
        # The authors count a cell among its own neighbours when they set the kernel's width.
        points = diffusion_map(
            points, settings.diffusion_components, settings.neighbors - 1, threads=threads
        )
    metacell = assign_metacells(points, settings.metacells, seed)
    cost = mean_hops(knn_graph(points, settings.neighbors, threads), metacell, threads)
    log.info(f"{adata.n_obs:,} cells in {len(cost):,} locations, up to {cost.max():.0f} hops apart")
    return CellCost(metacell, cost)


def metacell_expression(adata: AnnData, genes: pd.Index, metacell: np.ndarray) -> sparse.csr_matrix:
    """Genes by metacells: the sum of the members' log-normalized expression."""
    expression = as_expression(adata.X)[:, adata.var_names.get_indexer(genes)]
    return (membership(metacell) @ expression).T.tocsr()
