"""What a matrix's values are: counts, log values or scaled ones."""

import enum

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.numerics.matrices import cell_totals, gene_sums

LARGEST_LOG = 25  # log2 of a million is 20; real counts go far higher
# Each cell's total in a file of estimated counts. A few such cells, with no high count among them,
# look like log values; while they still have these totals, they are what the whole file was.
LINEAR_TOTAL_COLUMN = "localgenes_linear_total"
_VALUES_AT_ONCE = 200_000
_CLIPPED = 0.002


class Kind(enum.StrEnum):
    """What a matrix's values are. `preprocess` normalizes all but the last two."""

    COUNTS = "counts"
    ESTIMATED = "estimated counts"
    PER_CELL = "counts scaled per cell"
    LOG = "log-normalized"
    SCALED = "scaled"


def are_counts(values: np.ndarray) -> bool:
    """Whether all values are whole numbers, and none is negative."""
    blocks = (values[at : at + _VALUES_AT_ONCE] for at in range(0, len(values), _VALUES_AT_ONCE))
    return all((block == np.rint(block)).all() and block.min() >= 0 for block in blocks)


def _was_linear(matrix: sparse.csr_matrix, obs: pd.DataFrame | None) -> bool:
    if obs is None or LINEAR_TOTAL_COLUMN not in obs:
        return False
    noted = obs[LINEAR_TOTAL_COLUMN].to_numpy(float)
    return bool(np.isclose(cell_totals(matrix), noted, rtol=1e-6)[noted > 0].any())


def _is_scaled(matrix: sparse.csr_matrix, top: float) -> bool:
    """Whether genes were scaled without centring, which leaves them non-negative."""
    sums, cells = gene_sums(matrix), max(matrix.shape[0], 2)
    # Scanpy divides by the standard deviation, and Seurat by the root mean square.
    spreads = sums.mean_and_variance(cells)[1], sums.squares / (cells - 1)
    if max(np.mean(np.abs(own[sums.detected > 0] - 1) < 0.002) for own in spreads) > 0.25:
        return True
    # Clipping, mostly at 10, leaves few variances at 1 but many values at one round number.
    return top == np.rint(top) and np.sum(matrix.data == top) > _CLIPPED * matrix.nnz + 10


def kind_of(matrix: sparse.csr_matrix, obs: pd.DataFrame | None = None) -> Kind:
    """Tell from its values, and from what `read` noted of its cells, what a matrix holds."""
    if are_counts(matrix.data):
        return Kind.COUNTS
    if matrix.data.min() < 0:
        return Kind.SCALED
    if not _was_linear(matrix, obs):
        top = matrix.data.max()
        if _is_scaled(matrix, top):
            return Kind.SCALED
        if top <= LARGEST_LOG:
            return Kind.LOG
    totals = cell_totals(matrix)
    low, high = np.quantile(totals[totals > 0], [0.1, 0.9])
    return Kind.PER_CELL if high < 1.02 * low else Kind.ESTIMATED
