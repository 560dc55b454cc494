"""Two dimensions to draw cells in. No result depends on them."""

import logging

import numpy as np
import pandas as pd
from anndata import AnnData
from numba import njit

from localgenes.graph.build import checked_neighbors, embedding_of
from localgenes.numerics.compiled import kernel

log = logging.getLogger(__name__)
_STORED_LAYOUTS = {"X_umap": "UMAP", "X_tsne": "t-SNE", "spatial": "position"}
_NEIGHBORS = 12
_EPOCHS = 250
_REPULSIONS = 6


@njit(inline="always")
def _clipped(step: float) -> float:
    return min(max(step, -4.0), 4.0)


@kernel(fastmath=True)
def _arrange(xy: np.ndarray, neighbors: np.ndarray, state: np.uint64) -> None:
    """Stochastic descent on UMAP's loss with the kernel 1 / (1 + d^2)."""
    cells, count = neighbors.shape
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for cell in range(cells):
            x, y = xy[cell, 0], xy[cell, 1]
            for slot in range(count):
                # Farther neighbours pull less often.
                if (epoch + cell) % (1 + slot // 2):
                    continue
                other = neighbors[cell, slot]
                dx, dy = x - xy[other, 0], y - xy[other, 1]
                pull = 2 * rate / (1 + dx * dx + dy * dy)
                x, y = x - pull * dx, y - pull * dy
                xy[other, 0] += pull * dx
                xy[other, 1] += pull * dy
                for _ in range(_REPULSIONS):
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    stranger = (state >> np.uint64(32)) * np.uint64(cells) >> np.uint64(32)
                    dx, dy = x - xy[stranger, 0], y - xy[stranger, 1]
                    square = dx * dx + dy * dy
                    push = 2 / ((1e-3 + square) * (1 + square))
                    x, y = x + rate * _clipped(push * dx), y + rate * _clipped(push * dy)
            xy[cell, 0], xy[cell, 1] = x, y


def neighbor_layout(points: np.ndarray, seed: int = 0, threads: int | None = None) -> np.ndarray:
    """A UMAP-like picture of `points`, started from their two main axes."""
    neighbors = checked_neighbors(points, min(_NEIGHBORS, len(points) - 1), threads).cell
    centred = points - points.mean(axis=0)
    axes = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred))[1][:, :-3:-1]
    start = np.einsum("ij,jk->ik", centred, axes)
    jitter = np.random.default_rng(seed).normal(0, 0.01, (len(points), 2))
    xy = np.ascontiguousarray(10 * start / np.abs(start).max() + jitter, np.float32)
    _arrange(xy, neighbors.astype(np.uint32), np.uint64(seed))
    return xy


def cell_layout(
    adata: AnnData, *, embedding: str = "X_pca", seed: int = 0, threads: int | None = None
) -> pd.DataFrame:
    """Where to draw each cell, as two named columns.

    A two-dimensional `embedding` is drawn as it is. Otherwise the data's own UMAP, t-SNE
    or spatial coordinates are taken, and failing those a layout is computed.
    """
    stored = [
        key
        for key in _STORED_LAYOUTS
        if key in adata.obsm and np.isfinite(np.asarray(adata.obsm[key], float)).all()
    ]
    if stored and embedding == "X_pca" and embedding not in adata.obsm:
        embedding = stored[0]
    points = embedding_of(adata, embedding)
    if points.shape[1] == 2:
        name, xy = _STORED_LAYOUTS.get(embedding, embedding), points
    elif stored:
        name, xy = _STORED_LAYOUTS[stored[0]], np.asarray(adata.obsm[stored[0]])[:, :2]
    else:
        name, xy = "layout", neighbor_layout(points, seed, threads)
    log.info(f"Cells are drawn by {name}")
    return pd.DataFrame(xy, adata.obs_names.rename("cell"), [f"{name} 1", f"{name} 2"])
