"""The DiCoLo paper's simulation: a module of genes planted in one neighbourhood of real cells."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from localgenes.errors import InputError
from localgenes.numerics.matrices import as_expression, gene_sums, with_values
from localgenes.preprocessing.cells import SAMPLE_COLUMN
from localgenes.preprocessing.pipeline import preprocess
from localgenes.preprocessing.pooling import pool

_MAX_BACKGROUND = 0.3
_SIX_MODULES = {  # genes, share of the cells, and the conditions that have it
    "first a": (25, 0.1, [0]),
    "first b": (15, 0.06, [0]),
    "second a": (25, 0.1, [1]),
    "second b": (15, 0.06, [1]),
    "common a": (15, 0.06, [0, 1]),
    "common b": (20, 0.08, [0, 1]),
}


class Planted(NamedTuple):
    """The altered counts, the module's genes, and which cells are in its neighbourhood."""

    raw: AnnData
    genes: pd.Index
    cells: np.ndarray


def random_halves(raw: AnnData, seed: int) -> tuple[AnnData, AnnData]:
    """Two disjoint halves of the cells, which differ by chance alone."""
    in_first = np.random.default_rng(seed).permutation(raw.n_obs) < raw.n_obs // 2
    return raw[in_first].copy(), raw[~in_first].copy()


def a_third(raw: AnnData, seed: int) -> AnnData:
    """A random third of the cells."""
    return raw[np.random.default_rng(seed).permutation(raw.n_obs) < raw.n_obs // 3].copy()


def some_cells(raw: AnnData, count: int, seed: int) -> AnnData:
    """So many random cells, or all if there are fewer."""
    return raw[np.random.default_rng([seed, count]).permutation(raw.n_obs) < count].copy()


def ten_to_one(raw: AnnData, seed: int) -> tuple[AnnData, AnnData]:
    """Two random parts of the cells, the first ten times the second."""
    in_second = np.random.default_rng(seed).permutation(raw.n_obs) < raw.n_obs // 11
    return raw[~in_second].copy(), raw[in_second].copy()


def partly_fractional(raw: AnnData, seed: int) -> AnnData:
    """As after the removal of ambient RNA: a twentieth of the counts lose part of a molecule."""
    counts, rng = as_expression(raw.X), np.random.default_rng(seed)
    lost = rng.random(counts.nnz) * (rng.random(counts.nnz) < 0.05)
    return AnnData(
        as_expression(with_values(counts, counts.data - lost)), raw.obs.copy(), raw.var.copy()
    )


def thinned(raw: AnnData, share: float, seed: int) -> AnnData:
    """The cells as if sequenced less deeply: each count is kept with chance `share`."""
    counts = as_expression(raw.X)
    kept = np.random.default_rng(seed).binomial(np.rint(counts.data).astype(np.int64), share)
    return AnnData(as_expression(with_values(counts, kept)), raw.obs.copy(), raw.var.copy())


def _draw_genes(raw: AnnData, other: AnnData, count: int, rng: np.random.Generator) -> pd.Index:
    sums, cells = gene_sums(as_expression(raw.X)), raw.n_obs
    mean, variance = sums.mean_and_variance(cells)
    elsewhere = other.var_names[gene_sums(as_expression(other.X)).detected > 0]
    fits = (sums.detected > 0.005 * cells) & (sums.detected < 0.5 * cells) & (variance > mean)
    candidates = np.flatnonzero(fits & raw.var_names.isin(elsewhere))
    if len(candidates) < count:
        raise InputError(
            f"only {len(candidates)} genes can carry a module of {count}. Plant fewer."
        )
    return raw.var_names[rng.choice(candidates, count, replace=False)]


def _around(points: np.ndarray, core: np.ndarray, share: float) -> np.ndarray:
    nearest = np.argsort(np.linalg.norm(points - core, axis=1), kind="stable")
    return np.isin(np.arange(len(points)), nearest[: max(int(share * len(points)), 1)])


def _with_module(
    raw: AnnData,
    genes: pd.Index,
    inside: np.ndarray,
    dropout: float,
    quantile: float,
    rng: np.random.Generator,
) -> AnnData:
    counts, cells, size = as_expression(raw.X), raw.n_obs, inside.sum()
    mean, variance = gene_sums(counts).mean_and_variance(cells)
    dispersed = variance > mean
    # The authors use this overdispersion as the negative binomial's size, and so do we.
    theta = np.median((variance - mean)[dispersed] / mean[dispersed] ** 2)
    level = np.where(inside, np.quantile(mean, quantile), np.median(mean))
    present = (1 - dropout) * np.where(inside, 1, min(_MAX_BACKGROUND, size / max(cells - size, 1)))
    module = np.zeros((cells, len(genes)))
    while (redraw := ~module[inside].any(axis=0)).any():
        shape = (redraw.sum(), cells)
        draws = rng.negative_binomial(theta, theta / (theta + level), shape)
        module[:, redraw] = (draws * (rng.random(shape) < present)).T

    columns = np.arange(raw.n_vars)
    columns[raw.var_names.get_indexer(genes)] = raw.n_vars + np.arange(len(genes))
    altered = as_expression(sparse.hstack([counts, sparse.csr_matrix(module)], "csr")[:, columns])
    return AnnData(altered, raw.obs.copy(), raw.var.copy())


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
        The module's size, and the share of each pooled sample's cells that express it.
    dropout
        The chance that a simulated count is lost.
    signal_quantile
        The quantile of the genes' means that the module has in its cells.
    """
    rng = np.random.default_rng(seed)
    chosen = _draw_genes(raw, other, genes, rng)
    points = preprocess(raw, pcs=10).obsm["X_pca"]
    core, inside = points[rng.integers(raw.n_obs)], np.zeros(raw.n_obs, bool)
    samples = np.broadcast_to(raw.obs.get(SAMPLE_COLUMN, ""), raw.n_obs)
    for own in (samples == name for name in set(samples)):
        inside[own] = _around(points[own], core, share)
    return Planted(_with_module(raw, chosen, inside, dropout, signal_quantile, rng), chosen, inside)


def six_modules(
    first: AnnData, second: AnnData, seed: int = 0
) -> tuple[list[AnnData], dict[str, pd.Index]]:
    """The paper's demonstration: two modules in each condition alone, and two in both.

    The altered conditions have a column of `obs` for each of their modules' neighbourhoods.
    """
    rng, conditions = np.random.default_rng(seed), [first, second]
    points = preprocess(pool({"first": first, "second": second}), pcs=10).obsm["X_pca"]
    by_condition = np.split(points, [first.n_obs])
    sizes = [genes for genes, _, _ in _SIX_MODULES.values()]
    drawn = np.split(_draw_genes(first, second, sum(sizes), rng).to_numpy(), np.cumsum(sizes)[:-1])
    modules = dict(zip(_SIX_MODULES, map(pd.Index, drawn), strict=True))
    taken = np.zeros(len(points), int)
    for name, (_, share, sides) in _SIX_MODULES.items():
        # Of some random cores, the one whose neighbourhood overlaps the earlier ones least.
        cores = points[rng.integers(len(points), size=200)]
        core = min(cores, key=lambda core: taken @ _around(points, core, share))
        taken += _around(points, core, share)
        for side in sides:
            inside = _around(by_condition[side], core, share)
            conditions[side] = _with_module(conditions[side], modules[name], inside, 0.4, 0.9, rng)
            conditions[side].obs[name] = inside
    return conditions, modules
