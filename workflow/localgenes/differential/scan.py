"""Genes that gather in one neighbourhood of a condition, and in no like one of the other.

A gene in ten cells says too little for LMD or transport to single it out. Several such genes
in the same neighbourhood are unmistakable, so neighbourhoods are judged by all genes at once.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from localgenes.differential.coexpression import Evidence, enrichment

_MOST_CELLS, _CENTRES = 4000, 300
_LEAST_Z, _DISCOUNT = 3.0, 1.25
_MOST_PER_GENE = 1.5  # so that many weak genes outweigh a few strong ones
_GROUPS, _GENES_PER_GROUP = 6, 30


def _enrichment(side: Evidence, seed: int, threads: int | None) -> np.ndarray:
    """Neighbourhoods of random discovery cells, by genes."""
    cells = np.random.default_rng(seed).permutation(np.flatnonzero(~side.held_out))[:_MOST_CELLS]
    ranks = (
        cdist(side.points[cells[:_CENTRES]], side.points[cells]).argsort(kind="stable").argsort()
    )
    return enrichment(side.detected[:, cells], side.depth[cells], ranks, threads)


def _leading(own: np.ndarray, other: np.ndarray, genes: pd.Index) -> list[pd.Index]:
    # The conditions share no coordinates, so neighbourhoods are matched by their genes.
    alike = (own @ other.T / np.maximum(np.linalg.norm(other, axis=1), 1e-6)).argmax(axis=1)
    gain = own - _DISCOUNT * np.maximum(other[alike], 0) - _LEAST_Z
    votes = np.clip(gain, 0, _MOST_PER_GENE)
    totals, groups = votes.sum(axis=1), []
    for _ in range(_GROUPS):
        best = totals.argmax()
        members = np.flatnonzero(votes[best])
        members = members[np.argsort(-gain[best, members], kind="stable")[:_GENES_PER_GROUP]]
        groups.append(genes[members])
        totals -= votes[:, members].sum(axis=1)
        votes[:, members] = 0
    return groups


def gathered_groups(
    evidence: Sequence[Evidence], seed: int, threads: int | None
) -> list[list[pd.Index]]:
    """For each of the two conditions, the genes of its most distinctive neighbourhoods."""
    first, second = (_enrichment(side, seed, threads) for side in evidence)
    return [_leading(*pair, evidence[0].genes) for pair in ((first, second), (second, first))]
