"""The whole of DiCoLo, in one call."""

from collections.abc import Iterable
from typing import Any

from anndata import AnnData

from localgenes.differential.components import Components, compare_conditions
from localgenes.differential.selection import select_genes
from localgenes.settings import DicoloSettings, takes
from localgenes.transport.cost import cell_cost, metacell_expression
from localgenes.transport.pairs import transport_distances


@takes(DicoloSettings)
def dicolo(
    first: AnnData,
    second: AnnData,
    *,
    include: Iterable[str] = (),
    seed: int = 0,
    threads: int | None = None,
    **settings: Any,
) -> Components:
    """Find genes that co-localize in the first condition and not in the second."""
    options = DicoloSettings.of(settings)
    genes = select_genes(first, second, options, include)
    distances = []
    for adata in (first, second):
        metacell, cost = cell_cost(adata, options, seed=seed, threads=threads)
        expression = metacell_expression(adata, genes, metacell)
        distances.append(transport_distances(expression, cost, threads=threads))
    return compare_conditions(distances[0], distances[1], genes, options, threads)
