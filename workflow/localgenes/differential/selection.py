"""The genes that a contrast compares by transport."""

import logging
from collections.abc import Iterable, Sequence

import pandas as pd

from localgenes.differential.condition import Condition
from localgenes.differential.paper.genes import variable_genes
from localgenes.errors import InputError, listing, require_known
from localgenes.preprocessing.normalize import counts_of
from localgenes.settings import MAX_PAIRWISE_GENES, GeneSelectionSettings

log = logging.getLogger(__name__)
MIN_GENES = 20


def _require_size(genes: pd.Index, shared: pd.Index) -> None:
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


def shared_detected(conditions: Sequence[Condition]) -> pd.Index:
    """The genes that both conditions detect. Others have no place in one of them."""
    return conditions[0].detected.intersection(conditions[1].detected)


def included_genes(conditions: Sequence[Condition], include: Iterable[str]) -> pd.Index:
    """Those of `include` that can be compared. Unknown names, or conditions too unlike, are refused."""
    wanted = pd.Index([include] if isinstance(include, str) else list(include), dtype=object)
    first, second = (condition.adata.var_names for condition in conditions)
    require_known("`include`", wanted, first.union(second))
    shared = shared_detected(conditions)
    _require_size(shared[:MIN_GENES].union(wanted.intersection(shared)), shared)
    if len(lost := wanted.difference(shared)):
        log.warning(f"Not detected in one condition, so with no place to compare: {listing(lost)}")
    return wanted.intersection(shared)


def select_genes(
    conditions: Sequence[Condition],
    settings: GeneSelectionSettings,
    included: Iterable[str] = (),
    screened: Iterable[str] = (),
) -> pd.DataFrame:
    """By gene, whether it is `variable` in either condition, `screened` or `included`.

    The genes are sorted, so the result does not depend on which condition comes first.
    """
    first, second = (
        own.adata.var_names[variable_genes(counts_of(own.adata), settings)] for own in conditions
    )
    sources = {"variable": [*first, *second], "screened": [*screened], "included": [*included]}
    shared = shared_detected(conditions)
    genes = shared[shared.isin(set().union(*sources.values()))].sort_values()
    _require_size(genes, shared)
    log.info(f"Comparing {len(genes):,} of the {len(shared):,} genes detected in both conditions")
    return pd.DataFrame(
        {name: genes.isin(source) for name, source in sources.items()}, genes.rename("gene")
    )
