"""The ground that genes are moved over: one condition's metacells and the cost between them."""

import logging
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from localgenes.graph.build import embedding_of, knn_graph
from localgenes.graph.diffusion_map import diffusion_map
from localgenes.graph.metacells import assign_metacells, mean_hops
from localgenes.settings import CellCostSettings, EmbeddingSettings

log = logging.getLogger(__name__)


class CellCost(NamedTuple):
    """Each cell's metacell, and the mean hop count between metacells."""

    metacell: np.ndarray
    cost: np.ndarray

    @classmethod
    def load(cls, path: str) -> "CellCost":
        """Read the two arrays from an .npz file."""
        with np.load(path) as stored:
            return cls(**stored)


def coordinates(adata: AnnData, settings: EmbeddingSettings) -> np.ndarray:
    """The leading principal components, or the whole of another embedding."""
    points = embedding_of(adata, settings.embedding)
    return points[:, : settings.pcs] if settings.embedding in ("X_pca", "X_pca_input") else points


def cell_cost(
    adata: AnnData, settings: CellCostSettings, *, seed: int = 0, threads: int | None = None
) -> CellCost:
    """Hop counts on the neighbour graph of the cells' diffusion map, averaged over metacells."""
    settings.require_room_for(adata.n_obs)
    points = coordinates(adata, settings)
    if settings.diffusion_components:
        # The authors count a cell among its own neighbours when they set the kernel's width.
        points = diffusion_map(
            points, settings.diffusion_components, settings.neighbors - 1, threads=threads
        )
    metacell = assign_metacells(points, settings.metacells, seed, threads)
    cost = mean_hops(knn_graph(points, settings.neighbors, threads), metacell, threads)
    log.info(f"{adata.n_obs:,} cells in {len(cost):,} locations, up to {cost.max():.0f} hops apart")
    return CellCost(metacell, cost)
