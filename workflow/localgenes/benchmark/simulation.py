"""The DiCoLo paper's simulation: a module of genes planted in one neighbourhood of real cells."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError
from localgenes.matrices import as_expression, gene_sums, with_values
from localgenes.preprocessing.pipeline import preprocess

_MAX_BACKGROUND = 0.3


class Planted(NamedTuple):
    """The altered counts, the module's genes, and which cells are in its neighbourhood."""

    raw: AnnData
    genes: pd.Index
    cells: np.ndarray


def random_halves(raw: AnnData, seed: int) -> tuple[AnnData, AnnData]:
    """Two disjoint halves of the cells, which differ by chance alone."""
    in_first = np.random.default_rng(seed).permutation(raw.n_obs) < raw.n_obs // 2
    return raw[in_first].copy(), raw[~in_first].copy()


def thinned(raw: AnnData, share: float, seed: int) -> AnnData:
    """The cells as if sequenced less deeply: each count is kept with chance `share`."""
    counts = as_expression(raw.X)
    kept = np.random.default_rng(seed).binomial(np.rint(counts.data).astype(np.int64), share)
    return AnnData(as_expression(with_values(counts, kept)), raw.obs.copy(), raw.var.copy())


def plant_module(
    raw: AnnData,
    other: AnnData,
    *,
    genes: int = 15,
    share: float = 0.1,
    dropout: float = 0.4,
    signal_quantile: float = 0.95,
    seed: int = 0,
) -> Planted:
    """Replace some genes' counts by high ones around a random cell and noise elsewhere.

    Parameters
    ----------
    raw
        The counts that receive the module. They are not changed.
    other
        The condition to compare with. Only genes that it detects are chosen.
    genes, share
        The module's size, and the share of the cells that express it.
    dropout
        The chance that a simulated count is lost.
    signal_quantile
        The quantile of the genes' means that the module has in its cells.
    """
    rng = np.random.default_rng(seed)
    counts, cells = as_expression(raw.X), raw.n_obs
    sums = gene_sums(counts)
    mean, variance = sums.mean_and_variance(cells)
    dispersed = variance > mean
    elsewhere = other.var_names[gene_sums(as_expression(other.X)).detected > 0]
    fits = (sums.detected > 0.005 * cells) & (sums.detected < 0.5 * cells) & dispersed
    candidates = np.flatnonzero(fits & raw.var_names.isin(elsewhere))
    if len(candidates) < genes:
        raise InputError(
            f"only {len(candidates)} genes can carry a module of {genes}. Plant fewer."
        )
    chosen = rng.choice(candidates, genes, replace=False)

    points = preprocess(raw, pcs=10).obsm["X_pca"]
    distances = np.linalg.norm(points - points[rng.integers(cells)], axis=1)
    size = max(int(share * cells), 1)
    inside = np.isin(np.arange(cells), np.argsort(distances, kind="stable")[:size])

    # The authors use this overdispersion as the negative binomial's size, and so do we.
    theta = np.median((variance - mean)[dispersed] / mean[dispersed] ** 2)
    level = np.where(inside, np.quantile(mean, signal_quantile), np.median(mean))
    present = (1 - dropout) * np.where(inside, 1, min(_MAX_BACKGROUND, size / max(cells - size, 1)))
    module = np.zeros((cells, genes))
    while (redraw := ~module[inside].any(axis=0)).any():
        shape = (redraw.sum(), cells)
        draws = rng.negative_binomial(theta, theta / (theta + level), shape)
        module[:, redraw] = (draws * (rng.random(shape) < present)).T

    columns = np.arange(raw.n_vars)
    columns[chosen] = raw.n_vars + np.arange(genes)
    altered = as_expression(sparse.hstack([counts, sparse.csr_matrix(module)], "csr")[:, columns])
    return Planted(AnnData(altered, raw.obs.copy(), raw.var.copy()), raw.var_names[chosen], inside)
