"""The LMD score: how long a gene takes to spread over the cell graph."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from localgenes.graph.build import cell_graph, checked_graph, embedding_of
from localgenes.graph.join import join_at_median_weight
from localgenes.markers.diffusion import Diffusion
from localgenes.markers.eligible import COMMON, is_housekeeping, scored_genes
from localgenes.markers.null import (
    DepthNull,
    Measured,
    Standardized,
    graphs_without,
    standardize,
    tail_chances,
)
from localgenes.numerics.knee import knee_index
from localgenes.numerics.matrices import as_expression, gene_sums
from localgenes.numerics.multiple_testing import SIGNIFICANT, benjamini_hochberg
from localgenes.numerics.progress import tracked
from localgenes.numerics.simd import LANES
from localgenes.numerics.slices import gene_columns
from localgenes.numerics.threads import in_threads, serial_blas, spans
from localgenes.preprocessing.normalize import depth_of, expression_of
from localgenes.preprocessing.pipeline import has_our_components
from localgenes.preprocessing.unlisted import Unlisted
from localgenes.settings import LmdSettings, takes

log = logging.getLogger(__name__)
_ENTRIES_PER_PASS = 2**27
_DEFAULT = LmdSettings.model_construct()


class Markers(NamedTuple):
    """LMD's table of genes, and each gene's share of the score at each diffusion time."""

    genes: pd.DataFrame
    profiles: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"{len(self.genes):,} scored genes, of which {self.genes['selected'].sum():,} are "
            f"selected. The best are {', '.join(self.genes.index[:5])}.\nTables: .genes, .profiles"
        )


def as_masses(expression: sparse.csc_matrix) -> sparse.csc_matrix:
    """Each gene scaled to sum 1."""
    starts = expression.indptr
    totals = np.add.reduceat(expression.data, starts[:-1], dtype=np.float64)
    mass = np.maximum(expression.data / np.repeat(totals, np.diff(starts)), 1e-30).astype(
        np.float32
    )
    return sparse.csc_matrix((mass, expression.indices, starts), expression.shape)


class _Scorer:
    """A matrix's genes, real or shuffled, on any graph."""

    def __init__(
        self, expression: sparse.csr_matrix, depth: np.ndarray, seed: int, threads: int | None
    ) -> None:
        self._expression, self._null = expression, DepthNull(depth, seed)
        self._seed, self._threads = seed, threads
        self.detected = gene_sums(expression, threads=threads).detected

    def _blocks(self, genes: np.ndarray) -> Iterator[tuple[int, sparse.csc_matrix, np.ndarray]]:
        """Each block's start, and where its genes are. Only some are held by column at a time."""
        passes = 1 + int(self.detected[genes].sum()) // _ENTRIES_PER_PASS
        for part in spans(len(genes), LANES * -(-len(genes) // (passes * LANES))):
            distinct, place = np.unique(genes[part], return_inverse=True)
            columns = gene_columns(self._expression, distinct, self._threads)
            for span in spans(len(place), LANES):
                yield part.start + span.start, columns, place[span]

    def measure(self, diffusion: Diffusion, genes: np.ndarray, shuffle: bool = False) -> Measured:
        """KL(rho || P^t rho) / KL(rho || uniform) by gene and time, and the genes' traits."""

        def measured(
            block: tuple[int, sparse.csc_matrix, np.ndarray],
        ) -> tuple[np.ndarray, np.ndarray]:
            start, columns, place = block
            mass = as_masses(columns[:, place])
            mass = self._null.shuffled(mass, start) if shuffle else mass
            divergence, traits = diffusion.divergences(mass), self._null.traits(mass)
            limit = np.log(diffusion.cells) - traits[:, :1] + traits[:, 2:]
            # A gene that is uniform from the start is as far from localized as a gene can be.
            return np.divide(
                divergence, limit, out=np.ones_like(divergence), where=limit > 1e-5
            ), traits

        sizes = [span.stop - span.start for span in spans(len(genes), LANES)]
        results = in_threads(measured, self._blocks(genes), self._threads)
        parts = tracked(results, sizes, "shuffled genes" if shuffle else "genes")
        return Measured(*map(np.vstack, zip(*parts, strict=True)))

    def against_shuffles(
        self, diffusion: Diffusion, genes: np.ndarray, real: Measured, count: int
    ) -> Standardized:
        """Compare `genes`, measured as `real`, with `count` shuffled ones.

        Common genes get shuffles of their own: they are too few to steer one regression for all.
        """
        common = self.detected[genes] >= COMMON * diffusion.cells
        excess, z, nulls = np.zeros(len(genes)), np.zeros(len(genes)), []
        for kind, shuffles in ((~common, count), (common, count if common.all() else count // 4)):
            if kind.any():
                order = np.random.default_rng(self._seed).permutation(genes[kind])
                shuffled = self.measure(diffusion, np.resize(order, shuffles), shuffle=True)
                own = Measured(real.profiles[kind], real.traits[kind])
                if kind is common:
                    own, shuffled = (m.as_common(diffusion.cells) for m in (own, shuffled))
                excess[kind], z[kind], null = standardize(own, shuffled)
                nulls.append(null)
        return Standardized(excess, z, np.concatenate(nulls))


def score_expression(
    expression: sparse.csr_matrix,
    names: pd.Index,
    graph: sparse.csr_matrix,
    depth: np.ndarray,
    options: LmdSettings,
    seed: int,
    threads: int | None,
    independent: Iterable[tuple[np.ndarray, sparse.csr_matrix]] = (),
    left_out: np.ndarray | bool = False,
) -> Markers:
    """LMD on checked arrays: log-normalized expression, a joined graph, and each cell's depth.

    `independent` pairs genes with a graph that they had no part in. They must stand out on both.
    `left_out` marks genes that are not to be scored.
    """
    scorer = _Scorer(expression, depth, seed, threads)
    scored = scored_genes(np.where(left_out, 0, scorer.detected), expression.shape[0], options)
    diffusion = Diffusion(graph, threads)
    real = scorer.measure(diffusion, scored)
    scores = real.profiles.sum(axis=1)
    order = np.argsort(scores, kind="stable")
    rank = np.argsort(order) + 1
    selected = rank <= knee_index(scores[order]) + 1
    log.info(f"{selected.sum():,} genes are selected by the knee")
    table = pd.DataFrame(
        {"score": scores, "rank": rank, "selected": selected, "n_cells": scorer.detected[scored]}
    )
    table["housekeeping"] = is_housekeeping(
        expression, scored, names, scorer.detected, graph, threads
    )

    if options.permutations:
        nulls, z, share = [], np.full(len(scored), np.inf), options.permutations // 4
        for genes, other_graph in independent:
            if (tested := np.isin(scored, genes)).any():
                other, own = Diffusion(other_graph, threads), scored[tested]
                _, z[tested], null = scorer.against_shuffles(
                    other, own, scorer.measure(other, own), share
                )
                nulls.append(null)
        main = scorer.against_shuffles(
            diffusion, scored, real, options.permutations - share * len(nulls)
        )
        p_values = tail_chances(np.minimum(z, main.z), np.concatenate([main.null, *nulls]))
        p_values = np.maximum(p_values, 1 / (options.permutations + 1))
        table = table.assign(
            excess=main.excess, p_value=p_values, q_value=benjamini_hochberg(p_values)
        )
        log.info(f"{(table['q_value'] < SIGNIFICANT).sum():,} genes have q < {SIGNIFICANT}")
    ranked = names[scored[order]].rename("gene")
    return Markers(
        table.iloc[order].set_axis(ranked),
        pd.DataFrame(real.profiles[order], ranked, diffusion.times),
    )


def _usable_graph(adata: AnnData, graph: Any, threads: int | None) -> sparse.csr_matrix:
    if graph is None:
        return cell_graph(adata, threads=threads)
    graph = checked_graph(graph, adata.n_obs)
    if connected_components(graph, directed=False, return_labels=False) > 1:
        return join_at_median_weight(graph, embedding_of(adata, "X_pca"), threads)
    return graph


def _is_our_graph(adata: AnnData, graph: Any, threads: int | None) -> bool:
    """Whether the graph is known to come from the variable genes alone."""
    if not has_our_components(adata):
        return False
    return (
        graph is None or (sparse.csr_matrix(graph) != cell_graph(adata, threads=threads)).nnz == 0
    )


@serial_blas
def score_any_values(
    adata: AnnData, *, graph: Any = None, seed: int = 0, threads: int | None = None, **settings: Any
) -> Markers:
    """`lmd_with_profiles` for any non-negative `X`, such as the benchmarks' sums and binary values."""
    options = LmdSettings.of(settings)
    expression, usable = as_expression(adata.X), _usable_graph(adata, graph, threads)
    independent: Iterable[tuple[np.ndarray, sparse.csr_matrix]] = ()
    if options.cross_fit and options.permutations:
        independent = graphs_without(adata, not _is_our_graph(adata, graph, threads), seed, threads)
    depth, in_doubt = depth_of(adata), Unlisted.of(adata.var, adata.obs).in_doubt(expression)
    return score_expression(
        expression, adata.var_names, usable, depth, options, seed, threads, independent, in_doubt
    )


@takes(LmdSettings)
def lmd_with_profiles(
    adata: AnnData,
    *,
    graph: Any = None,
    seed: int = 0,
    threads: int | None = None,
    min_cells: int = _DEFAULT.min_cells,
    max_share: float = _DEFAULT.max_share,
    include_bounds: bool = _DEFAULT.include_bounds,
    permutations: int = _DEFAULT.permutations,
    cross_fit: bool = _DEFAULT.cross_fit,
) -> Markers:
    """As `lmd`, but also return the profiles: genes by diffusion times, summing to `score`."""
    settings = LmdSettings.among(locals()).model_dump()
    expression_of(adata)
    return score_any_values(adata, graph=graph, seed=seed, threads=threads, **settings)


@takes(LmdSettings)
def lmd(
    adata: AnnData,
    *,
    graph: Any = None,
    seed: int = 0,
    threads: int | None = None,
    min_cells: int = _DEFAULT.min_cells,
    max_share: float = _DEFAULT.max_share,
    include_bounds: bool = _DEFAULT.include_bounds,
    permutations: int = _DEFAULT.permutations,
    cross_fit: bool = _DEFAULT.cross_fit,
) -> pd.DataFrame:
    """Rank genes by how tightly they localize on the cell graph (Li et al. 2025).

    With rho a gene's expression scaled to sum 1, and P the cell graph made doubly stochastic:

        score = sum over t = 2, 4, 8, ... of KL(rho || P^t rho) / KL(rho || uniform)

    Parameters
    ----------
    adata : AnnData, shape (n_cells, n_genes)
        Log-normalized expression in `X`, and `obsm["X_pca"]`, as `preprocess` returns.
    graph : sparse matrix, shape (n_cells, n_cells), optional
        Affinities between cells, from `cell_graph` or your own. By default, the 5 nearest
        neighbours in all columns of `obsm["X_pca"]`.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    DataFrame, shape (n_scored_genes, 8)
    A row per gene, best first: `score` (lower is more localized), `rank` (from 1),
    `selected` (up to the knee of the scores), `n_cells` (the cells that detect it) and
    `housekeeping` (in most cells, at much the same level; modules leave these out).
    Unless `permutations` is 0, also `excess` (how far the score is below that of a gene
    that follows only the cells' depth), and its `p_value` and `q_value`.

    References
    ----------
    Li et al. (2025). Communications Biology. doi:10.1038/s42003-025-08485-y
    """
    settings = LmdSettings.among(locals()).model_dump()
    return lmd_with_profiles(adata, graph=graph, seed=seed, threads=threads, **settings).genes
