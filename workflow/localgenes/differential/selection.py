"""The genes that a contrast tests."""

import logging
from collections.abc import Iterable

import numpy as np
import pandas as pd
from anndata import AnnData

from localgenes.errors import InputError, listing, suggestion
from localgenes.matrices import as_expression, gene_sums
from localgenes.preprocessing.normalize import counts_of
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import MAX_PAIRWISE_GENES, GeneSelectionSettings

log = logging.getLogger(__name__)
MIN_GENES = 20


def _candidates(adata: AnnData, settings: GeneSelectionSettings) -> tuple[pd.Index, pd.Index]:
    """A condition's variable genes, and all the genes that it detects."""
    if not adata.var_names.is_unique:
        repeated = adata.var_names[adata.var_names.duplicated()]
        raise InputError(f"gene names repeat: {listing(repeated)}. Call var_names_make_unique().")
    share = gene_sums(as_expression(adata.X)).detected / adata.n_obs
    eligible = np.flatnonzero((share > settings.min_share) & (share < settings.max_share))
    # As in the authors' code, the trend of variance on mean is fitted to these genes alone.
    if settings.variable_genes < len(eligible):
        variance = standardized_variance(counts_of(adata)[:, eligible])
        eligible = eligible[most_variable(variance, settings.variable_genes)]
    return adata.var_names[eligible], adata.var_names[share > 0]


def select_genes(
    first: AnnData, second: AnnData, settings: GeneSelectionSettings, include: Iterable[str] = ()
) -> pd.Index:
    """Both conditions' variable genes and `include`, less those that either does not detect.

    The result is sorted, so that it does not depend on which condition comes first.
    """
    wanted = pd.Index([include] if isinstance(include, str) else list(include), dtype=object)
    known = first.var_names.union(second.var_names)
    if len(unknown := wanted.difference(known)):
        raise InputError(
            f"`include` names genes that neither condition has: {listing(unknown)}. "
            + suggestion(str(unknown[0]), known)
        )
    (variable, detected), (other_variable, other_detected) = (
        _candidates(adata, settings) for adata in (first, second)
    )
    shared = detected.intersection(other_detected)
    if len(lost := wanted.difference(shared)):
        log.warning(f"Not detected in one condition, so with no place to compare: {listing(lost)}")
    genes = variable.union(other_variable).union(wanted).intersection(shared).unique().sort_values()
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
    return genes.rename("gene")
