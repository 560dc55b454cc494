"""What cells would show if all had been sequenced to one depth."""

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.design.model import FEWEST_CELLS
from localgenes.numerics.matrices import gene_sums, with_values

_SHALLOW_QUANTILE = 0.1
_LEAST_OF_MEDIAN = 1 / 3  # so that a few failed cells do not set the depth of a whole study
# An abundant gene is read at a still lower depth, at which the cells that express it keep this
# many molecules. Otherwise every cell would detect Ins2 or HBB, from ambient RNA alone.
_MOLECULES_WHERE_ON = 4


def common_depth(depth: np.ndarray, samples: np.ndarray) -> float:
    """The depth that nine cells in ten reach, in the shallowest sample."""
    by_sample = pd.Series(depth).groupby(samples)
    large = by_sample.size() >= min(FEWEST_CELLS, by_sample.size().max())
    reached = np.maximum(
        by_sample.quantile(_SHALLOW_QUANTILE), _LEAST_OF_MEDIAN * by_sample.median()
    )
    return float(reached[large].min())


def rates_where_on(counts: sparse.csr_matrix, depth: np.ndarray) -> np.ndarray:
    """Each gene's share of a cell's molecules, in the cell of its typical molecule.

    This is E[rate^2] / E[rate], with the noise of counting taken out of the square.
    """
    totals = depth.astype(np.float32).repeat(np.diff(counts.indptr))
    rates = counts.data / totals
    squares = rates * np.maximum(counts.data - 1, 0) / totals
    first, second = (gene_sums(with_values(counts, own)).values for own in (rates, squares))
    return second / np.maximum(first, 1e-30)


def detection_chances(
    counts: sparse.csr_matrix, depth: np.ndarray, target: float
) -> sparse.csr_matrix:
    """The chance that each cell still detects each gene, once thinned to `target` molecules.

    Its expectation is the same at any depth above `target`, which no log of counts can offer.
    """
    by_gene = _MOLECULES_WHERE_ON / np.maximum(
        rates_where_on(counts, depth), _MOLECULES_WHERE_ON / target
    )
    totals = depth.astype(np.float32).repeat(np.diff(counts.indptr))
    kept = np.minimum(by_gene.astype(np.float32)[counts.indices] / totals, 1)
    return with_values(counts, 1 - (1 - kept) ** counts.data)
