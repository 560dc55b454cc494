"""The stages of DiCoLo. The rules call them one by one, and `dicolo` calls them in turn."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.differential.activity import cell_index
from localgenes.differential.condition import Condition, counted, spelled_alike
from localgenes.differential.confirmation.crossfit import Confirmation, confirm_on_fold
from localgenes.differential.confirmation.tables import KEYS, tabulated
from localgenes.differential.counted import Counted
from localgenes.differential.discovery.search import cells_for_discovery, discover
from localgenes.differential.folds import split_cells
from localgenes.differential.operator_modules import compared_genes, further_modules
from localgenes.differential.paper.components import compare_conditions
from localgenes.differential.paper.modules import selected_modules
from localgenes.differential.result import DicoloResult, Search, tabulate
from localgenes.differential.selection import included_genes, select_genes
from localgenes.errors import concerning
from localgenes.numerics.threads import in_threads, serial_blas, thread_count, threads_each
from localgenes.settings import ComparisonSettings, DicoloSettings, SearchSettings, takes
from localgenes.transport.cost import cell_cost
from localgenes.transport.pairs import Transport
from localgenes.transport.plan import TransportPlan

log = logging.getLogger(__name__)
_FOLDS_AT_ONCE = 4  # each holds several copies of its cells' counts
_DEFAULT = DicoloSettings.model_construct()


def fold_table(conditions: Sequence[Condition], holdout: float, seed: int) -> pd.DataFrame:
    """Each cell's `fold`, from 1, or 0 if none is held out. The first condition's cells come first."""
    folds = np.concatenate(split_cells(conditions, holdout, seed)) + 1 if holdout else 0
    return pd.DataFrame({"fold": folds}, cell_index(conditions))


def _confirm(
    modules: Sequence[Sequence[np.ndarray]],
    cells: Sequence[Counted],
    folds: np.ndarray,
    included: np.ndarray,
    settings: SearchSettings,
    seed: int,
    threads: int | None,
) -> list[list[Confirmation]]:
    sizes, count = [len(own.depth) for own in cells], int(folds.max())
    masks = [np.split(folds == fold, sizes[:1]) for fold in range(1, count + 1)]

    at_once = min(thread_count(threads), _FOLDS_AT_ONCE)
    each = threads_each(threads, at_once)

    def on_fold(fold: int) -> list[Any]:
        discovery = discover(cells_for_discovery(cells, masks[fold]), included, settings, each)
        held = [own.take(mask) for own, mask in zip(cells, masks[fold], strict=True)]
        return confirm_on_fold(modules, discovery, held, [seed, fold])

    confirmations = [
        [Confirmation.of(sizes[::step], count) for _ in own]
        for own, step in zip(modules, (1, -1), strict=True)
    ]
    for held, judged in zip(masks, in_threads(on_fold, range(count), at_once), strict=True):
        for side, module, evidence, share in judged:
            confirmations[side][module].add([held[side], held[1 - side]], evidence, share)
    return confirmations


@serial_blas
def search_modules(
    conditions: Sequence[Condition],
    folds: pd.DataFrame,
    include: Iterable[str],
    settings: SearchSettings,
    seed: int,
    threads: int | None,
) -> Search:
    """Find both conditions' modules, test them on the `folds`, and choose the genes to compare."""
    included = included_genes(conditions, include)
    members: list[tuple[int, int, str]] = []
    confirmations: list[list[Confirmation]] = [[], []]
    if settings.holdout or settings.screened_genes:
        names, cells = counted(conditions, settings.embedding)
        told = np.sort(names.get_indexer(included))
        candidates = discover(cells_for_discovery(cells), told, settings, threads).candidates
        modules = [[one.genes for one in own] for own in candidates]
        for side, own in enumerate(modules):
            members += [(side, k, gene) for k, genes in enumerate(own) for gene in names[genes]]
        if settings.holdout:
            fold = folds["fold"].to_numpy()
            confirmations = _confirm(modules, cells, fold, told, settings, seed, threads)
    table = pd.DataFrame(members, columns=[*KEYS, "gene"])
    genes = select_genes(conditions, settings, included, table["gene"])
    return Search(genes, table, *tabulated(conditions, confirmations))


@serial_blas
def one_direction(
    conditions: Sequence[Condition],
    distances: Sequence[np.ndarray],
    search: Search,
    side: int,
    settings: ComparisonSettings,
    seed: int,
    threads: int | None,
) -> DicoloResult:
    """The result for the condition `side`, from each one's `distances` between the search's genes."""
    conditions = conditions[side], conditions[1 - side]
    compared = compared_genes(conditions[0], search.genes, settings.min_cells)
    own, other = (distances[k][np.ix_(compared, compared)] for k in (side, 1 - side))
    names = search.genes.index[compared]
    components = compare_conditions(own, other, names, settings, threads)
    groups = selected_modules(components, pd.DataFrame(own, names, names), settings)
    found = search.modules(side)
    found += further_modules(groups, found, conditions, search.genes.index, settings, seed, threads)
    result = tabulate(
        conditions, components, found, search, side, bool(settings.holdout), seed, threads
    )
    if settings.holdout:
        significant = result.modules["significant"].sum()
        log.info(f"{conditions[0].name}: {significant} of {len(found)} modules are significant")
    return result


@takes(DicoloSettings)
def dicolo(
    first: AnnData,
    second: AnnData,
    *,
    include: Iterable[str] = (),
    names: tuple[str, str] = ("first", "second"),
    seed: int = 0,
    threads: int | None = None,
    variable_genes: int = _DEFAULT.variable_genes,
    min_share: float = _DEFAULT.min_share,
    max_share: float = _DEFAULT.max_share,
    embedding: str = _DEFAULT.embedding,
    pcs: int = _DEFAULT.pcs,
    holdout: float | None = None,
    min_size: int = _DEFAULT.min_size,
    prune: bool | None = None,
    screened_genes: int | None = None,
    diffusion_components: int = _DEFAULT.diffusion_components,
    neighbors: int = _DEFAULT.neighbors,
    metacells: int | None = _DEFAULT.metacells,
    gene_neighbors: int = _DEFAULT.gene_neighbors,
    max_fdr: float = _DEFAULT.max_fdr,
    deep_split: int = _DEFAULT.deep_split,
    min_cells: int | None = None,
    exact_pairs: Literal["near", "all"] | None = None,
    procedure: Literal["default", "paper"] = _DEFAULT.procedure,
) -> DicoloResult:
    """Find genes that co-localize in the first condition and not in the second.

    Each condition keeps its own cell graph, so the two need no integration. Modules are found
    on all cells. Each fold of the donors, or else of the cells, then tests what is found without it.
    With L1 and L2 the two conditions' normalized graphs of genes, from optimal transport, genes are
    ranked by the leading eigenvectors of:

        (L2 + cI)^(-1/2) L1 (L2 + cI)^(-1/2)

    Parameters
    ----------
    first, second : AnnData, shapes (n_cells_1, n_genes_1) and (n_cells_2, n_genes_2)
        Each condition, preprocessed on its own. To use replicates, `pool` them first.
    include
        Genes to test whatever the selection says.
    names
        What to call the conditions in the tables.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    DicoloResult
        The tables `genes` and `modules`, and more; `reverse` has the same for `second`.

    References
    ----------
    Li, Yang, Su, Jaffe, Lindenbaum and Kluger (2025). doi:10.1101/2025.11.23.689932
    """
    options = DicoloSettings.among(locals())
    conditions, costs = [], []
    for name, adata in zip(names, (first, second), strict=True):
        with concerning(f"condition '{name}'"):
            conditions.append(Condition(adata, name))
            costs.append(cell_cost(adata, options, seed=seed, threads=threads))
    conditions = spelled_alike(conditions)
    folds = fold_table(conditions, options.holdout, seed)
    search = search_modules(conditions, folds, include, options, seed, threads)
    genes, plans, distances = search.genes.index, [], []
    for condition, (metacell, cost) in zip(conditions, costs, strict=True):
        expression = condition.on_metacells(genes, metacell)
        plans.append(plan := TransportPlan.of(expression, cost, options.exact_pairs, threads))
        distances.append(plan.distances(*Transport(expression, cost).solve(plan.exact, threads)))

    def direction(side: int) -> DicoloResult:
        result = one_direction(
            conditions, distances, search, side, options, seed, threads_each(threads, 2)
        )
        result.distances = pd.DataFrame(distances[side], genes, genes)
        result.exact, result.folds = pd.DataFrame(plans[side].exact, genes, genes), folds
        return result

    forward, reverse = in_threads(direction, (0, 1), threads)
    forward.reverse, reverse.reverse = reverse, forward
    return forward
