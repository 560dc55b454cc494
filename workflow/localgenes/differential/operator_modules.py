"""The differential operator of one direction, and its modules beside those that the search found."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from localgenes.differential.activity import chance_of_on, whereabouts
from localgenes.differential.condition import Condition, counted
from localgenes.differential.discovery import constants
from localgenes.differential.discovery.scan import Scan, Seed
from localgenes.differential.discovery.search import (
    cells_for_discovery,
    discovery_cells,
    gene_gains,
)
from localgenes.numerics.matrices import gene_sums
from localgenes.settings import ComparisonSettings

_FEWEST_GENES = 10


def compared_genes(condition: Condition, tested: pd.DataFrame, min_cells: int) -> np.ndarray:
    """Genes in a handful of cells coincide by chance, and would lead the spectrum."""
    positions = condition.adata.var_names.get_indexer(tested.index)
    common = gene_sums(condition.expression).detected[positions] >= min_cells
    compared = common | (tested["screened"] | tested["included"]).to_numpy()
    return compared if compared.sum() >= _FEWEST_GENES else np.ones(len(tested), bool)


def _pruned(
    groups: Sequence[pd.Index],
    conditions: Sequence[Condition],
    tested: pd.Index,
    settings: ComparisonSettings,
    seed: int,
    threads: int | None,
) -> list[pd.Index]:
    """Pruning looks within samples, where it would find nothing of a module that is all of one donor's."""
    names, cells = counted(conditions, settings.embedding)
    scan = Scan(
        discovery_cells(cells_for_discovery(cells), threads), names.get_indexer(tested), len(tested)
    )
    on = chance_of_on(conditions, dict(enumerate(groups)), seed, threads)
    pruned = []
    for genes, donor in zip(groups, whereabouts(on, conditions[0])["private_to"], strict=True):
        positions = names.get_indexer(genes)
        gain = gene_gains(Seed(positions), 0, scan, prune=True)[0][positions]
        pruned.append(genes if donor else genes[gain > constants.LEAST_Z])
    return pruned


def further_modules(
    groups: Sequence[pd.Index],
    found: Sequence[pd.Index],
    conditions: Sequence[Condition],
    tested: pd.Index,
    settings: ComparisonSettings,
    seed: int,
    threads: int | None,
) -> list[pd.Index]:
    """The operator's `groups`, less the genes of the modules already `found`, if most are left."""
    taken = [gene for genes in found for gene in genes]
    groups = [genes[~genes.isin(taken)] for genes in groups if genes.isin(taken).mean() < 0.5]
    if settings.prune and groups:
        groups = _pruned(groups, conditions, tested, settings, seed, threads)
    return [genes for genes in groups if len(genes) >= settings.min_size]
