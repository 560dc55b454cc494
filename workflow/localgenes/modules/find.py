"""LMD's modules: selected genes that are expressed in the same cells."""

import logging
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import linalg

from localgenes.errors import InputError, require_known
from localgenes.markers.eligible import trusted
from localgenes.modules.alra import Denoised
from localgenes.modules.treecut import cut_tree, members_of
from localgenes.numerics.threads import in_threads, serial_blas, spans, threads_each
from localgenes.preprocessing.normalize import expression_of
from localgenes.settings import MAX_PAIRWISE_GENES, ModuleSettings, takes

log = logging.getLogger(__name__)
_CELLS_PER_BLOCK = 2048
_NAMED_GENES = 8
_DEFAULT = ModuleSettings.model_construct()


class Modules(NamedTuple):
    """Each assigned gene's module, a row per module, and the distances between all genes tried."""

    genes: pd.DataFrame
    summary: pd.DataFrame
    distances: pd.DataFrame

    def __repr__(self) -> str:
        lines = [
            f"{number:>3}  {genes}" for number, genes in self.summary["top_genes"].head(10).items()
        ]
        first = f"{len(self.summary)} modules of {len(self.genes):,} genes"
        return "\n".join([first, *lines, "Tables: .genes, .summary, .distances"])


def jaccard_index(
    products: np.ndarray, row_squares: np.ndarray, column_squares: np.ndarray
) -> np.ndarray:
    """p.q / (p.p + q.q - p.q), from inner products; 0 where both vectors are zero."""
    union = row_squares[:, None] + column_squares - products
    return np.divide(products, union, out=np.zeros_like(union), where=union > 0)


def jaccard_distances(
    block: Callable[[slice], np.ndarray],
    cells: int,
    threads: int | None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Distances between genes, each scaled to sum 1. `block` gives some cells' dense values."""

    def moments(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        values = block(rows)
        if weights is None:
            return values.T @ values, values.sum(axis=0, dtype=np.float64)
        drawn = weights[rows] > 0
        root = np.sqrt(weights[rows][drawn], dtype=np.float32)
        values = values[drawn] * root[:, None]
        return values.T @ values, root @ values

    def summed(parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
        products, totals = np.zeros(()), np.zeros(())
        for part, part_totals in parts:
            products, totals = products + part, totals + part_totals
        return products, totals

    # Each thread sums some blocks itself, so that little is left to add in turn.
    blocks = spans(cells, _CELLS_PER_BLOCK)
    runs = spans(len(blocks), 1 + len(blocks) // 32)
    products, totals = summed(
        in_threads(lambda run: summed(map(moments, blocks[run])), runs, threads, ahead=1)
    )
    totals[totals == 0] = 1
    products /= totals * totals[:, None]
    distances = np.clip(1 - jaccard_index(products, products.diagonal(), products.diagonal()), 0, 1)
    np.fill_diagonal(distances, 0)
    return distances


def group_genes(distances: np.ndarray, settings: ModuleSettings) -> list[np.ndarray]:
    """Cut the tree, and drop the genes that load weakly on their module's first eigenvector."""
    modules = []
    for members in members_of(
        cut_tree(distances, min_size=settings.min_size, deep_split=settings.deep_split)
    ):
        last = len(members) - 1
        value, vector = linalg.eigh(
            1 - distances[np.ix_(members, members)], subset_by_index=(last, last)
        )
        kept = members[np.abs(vector[:, 0]) * np.sqrt(value[0]) >= settings.min_loading]
        if len(kept) >= settings.min_size:
            modules.append(kept)
    return sorted(modules, key=min)


def _stability(modules: list[np.ndarray], again: list[np.ndarray], genes: int) -> np.ndarray:
    """For each module, its largest Jaccard overlap with a module of another run."""
    first, second = (
        np.array([np.isin(np.arange(genes), m) for m in run], float).reshape(-1, genes)
        for run in (modules, again)
    )
    return jaccard_index(first @ second.T, first.sum(axis=1), second.sum(axis=1)).max(
        axis=1, initial=0
    )


def _chosen_genes(adata: AnnData, markers: pd.DataFrame, top: int | None) -> pd.Index:
    ranked = markers.sort_values("rank", kind="stable") if "rank" in markers else markers
    ranked = ranked[trusted(ranked)]
    genes = ranked.index[:top] if top else ranked.index[ranked["selected"].to_numpy(bool)]
    require_known("the table of markers", genes, adata.var_names)
    if len(genes) > MAX_PAIRWISE_GENES:
        raise InputError(
            f"{len(genes):,} genes are selected, and modules take up to {MAX_PAIRWISE_GENES:,}. Set `top`."
        )
    return genes.rename("gene")


def named_few(genes: pd.Index) -> str:
    """A module's first few genes, for a table's cell."""
    return ", ".join(genes[:_NAMED_GENES])


@takes(ModuleSettings)
@serial_blas
def find_modules_in_detail(
    adata: AnnData,
    markers: pd.DataFrame,
    *,
    seed: int = 0,
    threads: int | None = None,
    top: int | None = None,
    denoise: bool = _DEFAULT.denoise,
    min_size: int = _DEFAULT.min_size,
    deep_split: int = _DEFAULT.deep_split,
    min_loading: float = _DEFAULT.min_loading,
    resamples: int = _DEFAULT.resamples,
) -> Modules:
    """As `find_modules`, with a summary of each module and the distances between genes.

    `coherence` is the mean Jaccard index between a module's genes. `stability` is its mean
    best overlap with the modules of bootstrap resamples of the cells, from 0 to 1.
    """
    options = ModuleSettings.among(locals())
    expression, genes = expression_of(adata), _chosen_genes(adata, markers, options.top)
    columns, cells = adata.var_names.get_indexer(genes), adata.n_obs
    if options.denoise and len(genes) > options.min_size:
        block = Denoised(expression, columns, seed=seed, threads=threads).block
    else:
        observed = expression[:, columns]

        def block(cells: slice) -> np.ndarray:
            return observed[cells].toarray()

    distances = jaccard_distances(block, cells, threads)
    modules = group_genes(distances, options)
    log.info(f"{len(modules)} modules hold {sum(map(len, modules)):,} of {len(genes):,} genes")

    spare = threads_each(threads, options.resamples)

    def overlap(resample: int) -> np.ndarray:
        draws = np.random.default_rng([seed, resample]).integers(cells, size=cells)
        again = jaccard_distances(block, cells, spare, np.bincount(draws, minlength=cells))
        return _stability(modules, group_genes(again, options), len(genes))

    sizes = np.array(list(map(len, modules)), np.int64)
    within = np.array([distances[np.ix_(members, members)].sum() for members in modules])
    summary = pd.DataFrame(
        {"n_genes": sizes, "coherence": 1 - within / (sizes * (sizes - 1))},
        pd.RangeIndex(1, len(modules) + 1, name="module"),
    )
    if options.resamples:
        overlaps = in_threads(overlap, range(options.resamples if modules else 0), threads)
        summary["stability"] = sum(overlaps, np.zeros(len(modules))) / options.resamples
    summary["top_genes"] = [named_few(genes[members]) for members in modules]
    assigned = pd.DataFrame(
        {"module": summary.index.repeat(sizes)}, genes[np.concatenate([sizes[:0], *modules])]
    )
    return Modules(assigned, summary, pd.DataFrame(distances, genes, genes))


@takes(ModuleSettings)
def find_modules(
    adata: AnnData,
    markers: pd.DataFrame,
    *,
    seed: int = 0,
    threads: int | None = None,
    top: int | None = None,
    denoise: bool = _DEFAULT.denoise,
    min_size: int = _DEFAULT.min_size,
    deep_split: int = _DEFAULT.deep_split,
    min_loading: float = _DEFAULT.min_loading,
    resamples: int = 0,
) -> pd.DataFrame:
    """Group the genes that `lmd` selected into modules, with no clustering of cells.

    Housekeeping genes, and genes that fail their test, are left out.
    Expression is denoised by ALRA, and the genes' tree is cut by the hybrid dynamic method.
    For two genes' values p and q over the cells:

        distance = 1 - p.q / (p.p + q.q - p.q)

    Parameters
    ----------
    adata : AnnData, shape (n_cells, n_genes)
        From `preprocess`.
    markers : DataFrame, a row per scored gene
        From `lmd`.

    Returns
    -------
    DataFrame, shape (n_assigned_genes, 1)
    A row per assigned gene, with its `module`. Modules are numbered from 1 by their best
    gene. Genes that fit no module have no row. If `resamples` is given, a column has each
    module's `stability`.

    References
    ----------
    Li et al. (2025). Communications Biology. doi:10.1038/s42003-025-08485-y
    """
    settings = ModuleSettings.among(locals()).model_dump()
    found = find_modules_in_detail(adata, markers, seed=seed, threads=threads, **settings)
    return found.genes.join(found.summary.filter(["stability"]), on="module")
