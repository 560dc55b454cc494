"""The whole of DiCoLo, in one call."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.differential.condition import Condition
from localgenes.differential.result import DicoloResult, find_differences
from localgenes.differential.selection import select_genes
from localgenes.errors import concerning
from localgenes.settings import DicoloSettings, takes
from localgenes.transport.cost import cell_cost
from localgenes.transport.pairs import transport_distances


def gene_distances(
    adatas: tuple[AnnData, AnnData],
    names: tuple[str, str],
    options: DicoloSettings,
    include: Iterable[str],
    seed: int,
    threads: int | None,
) -> tuple[list[Condition], list[np.ndarray], pd.DataFrame]:
    """The two conditions, each one's distances between the tested genes, and the table of those."""
    conditions, costs = [], []
    for name, adata in zip(names, adatas, strict=True):
        with concerning(f"condition '{name}'"):
            conditions.append(Condition(adata, options.holdout, seed, name))
            costs.append(cell_cost(adata, options, seed=seed, threads=threads))
    tested = select_genes(conditions, costs, options, include, threads)
    distances = [
        transport_distances(condition.on_metacells(tested.index, metacell), cost, threads=threads)
        for condition, (metacell, cost) in zip(conditions, costs, strict=True)
    ]
    return conditions, distances, tested


@takes(DicoloSettings)
def dicolo(
    first: AnnData,
    second: AnnData,
    *,
    include: Iterable[str] = (),
    names: tuple[str, str] = ("first", "second"),
    seed: int = 0,
    threads: int | None = None,
    **settings: Any,
) -> DicoloResult:
    """Find genes that co-localize in the first condition and not in the second.

    Genes are compared by optimal transport over each condition's own cell graph, so the
    conditions need no integration. Modules are found on three quarters of the cells, and
    tested on the rest.

    Parameters
    ----------
    first, second
        Each condition, preprocessed on its own. To use replicates, `pool` them first.
    include
        Genes to test whatever the selection says.
    names
        What to call the conditions in the tables.
    threads
        How many threads to use; by default, all cores. Results do not depend on it.

    Returns
    -------
    The tables `genes` and `modules`, and more; `reverse` has the same for `second`.
    """
    options = DicoloSettings.of(settings)
    conditions, distances, tested = gene_distances(
        (first, second), names, options, include, seed, threads
    )
    return find_differences(conditions, distances, tested, options, threads)
