"""The genes that a contrast tests."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from localgenes.differential.condition import Condition
from localgenes.differential.screen import shortlist
from localgenes.errors import InputError, listing, require_known
from localgenes.numerics.matrices import gene_sums
from localgenes.preprocessing.normalize import counts_of
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import MAX_PAIRWISE_GENES, GeneSelectionSettings
from localgenes.transport.cost import CellCost

log = logging.getLogger(__name__)
MIN_GENES = 20


def variable_genes(condition: Condition, settings: GeneSelectionSettings) -> pd.Index:
    """The most variable of the genes within the limits of detection, in the discovery cells."""
    share = gene_sums(condition.discovery).detected / condition.discovery.shape[0]
    eligible = np.flatnonzero((share > settings.min_share) & (share < settings.max_share))
    # As in the authors' code, the trend of variance on mean is fitted to these genes alone.
    if settings.variable_genes < len(eligible):
        variance = standardized_variance(
            counts_of(condition.adata)[:, eligible][~condition.held_out]
        )
        eligible = eligible[most_variable(variance, settings.variable_genes)]
    return condition.adata.var_names[eligible]


def select_genes(
    conditions: Sequence[Condition],
    costs: Sequence[CellCost],
    settings: GeneSelectionSettings,
    include: Iterable[str] = (),
    threads: int | None = None,
) -> pd.DataFrame:
    """The two conditions' variable and shortlisted genes and `include`, if both detect them.

    By gene, which of `variable`, `screened` and `included` it is. The genes are sorted, so
    the result does not depend on which condition comes first. Only the screen needs `costs`.
    """
    wanted = pd.Index([include] if isinstance(include, str) else list(include), dtype=object)
    first, second = conditions
    require_known("`include`", wanted, first.adata.var_names.union(second.adata.var_names))
    shared = first.detected.intersection(second.detected)
    if len(lost := wanted.difference(shared)):
        log.warning(f"Not detected in one condition, so with no place to compare: {listing(lost)}")
    variable = variable_genes(first, settings).union(variable_genes(second, settings))
    screens = settings.screened_genes and len(shared) >= MIN_GENES
    screened = shortlist(conditions, costs, shared, settings, threads) if screens else shared[:0]
    genes = variable.union(screened).union(wanted).intersection(shared).unique().sort_values()
    if len(genes) < MIN_GENES:
        raise InputError(
            f"too few genes: {len(genes)} can be tested, of {len(shared):,} detected in both "
            f"conditions, and at least {MIN_GENES} are needed. Check that the conditions name "
            "genes alike, or raise `variable_genes`."
        )
    if len(genes) > MAX_PAIRWISE_GENES:
        raise InputError(
            f"{len(genes):,} genes would be tested, and the limit is {MAX_PAIRWISE_GENES:,}. "
            "Shorten `include`, or lower `variable_genes`."
        )
    log.info(f"Testing {len(genes):,} of the {len(shared):,} genes detected in both conditions")
    sources = {"variable": variable, "screened": screened, "included": wanted}
    return pd.DataFrame(
        {name: genes.isin(source) for name, source in sources.items()}, genes.rename("gene")
    )
