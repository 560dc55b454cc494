"""Held-out cells, as if both conditions had been sequenced equally deeply."""

from collections.abc import Sequence

import numpy as np

from localgenes.differential.counted import Counted, kept_shares
from localgenes.numerics.matrices import as_sparse, cell_totals, with_values


def _thinned(cells: Counted, kept: np.ndarray, rng: np.random.Generator) -> Counted:
    """A fraction of a molecule, as SoupX leaves it, is a whole one with that chance."""
    counts = cells.counts
    share, whole = kept.repeat(np.diff(counts.indptr)), np.floor(counts.data)
    left = rng.binomial(whole.astype(np.int64), share)
    left += rng.random(counts.nnz) < share * (counts.data - whole)
    fewer = as_sparse(with_values(counts, left))
    of_other_genes = np.maximum(cells.depth - cell_totals(counts), 0)
    return cells._replace(counts=fewer, depth=cell_totals(fewer) + of_other_genes * kept)


def at_one_depth(cells: Sequence[Counted], seed: Sequence[int]) -> list[Counted]:
    """Drop molecules at random, until no quantile of either's depth is above the other's."""
    return [
        _thinned(
            own, kept_shares(own.depth, other.depth), np.random.default_rng([*seed, own.counts.nnz])
        )
        for own, other in (cells, cells[::-1])
    ]
