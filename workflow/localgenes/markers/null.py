"""What score a gene would have if its counts followed only each cell's depth.

Real genes are shuffled among cells of nearly equal depth, and scored. A regression on
those scores gives the mean and the spread to expect of any gene, and its residuals the
shape of the null.
"""

import logging
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from localgenes.multiple_testing import benjamini_hochberg

log = logging.getLogger(__name__)
_WINDOW_SHARE, _NARROWEST_WINDOW = 0.02, 20


class DepthNull:
    """Shuffles that keep the depth of a gene's cells, and the traits that its score depends on."""

    def __init__(self, depth: np.ndarray, seed: int) -> None:
        # Ties are broken at random: the order of cells in a file often follows their type.
        self._by_depth = np.lexsort([np.random.default_rng(seed).random(len(depth)), depth])
        self._quantile = np.argsort(self._by_depth) / len(depth)
        self._seed = seed

    def shuffled(self, genes: sparse.csc_matrix, draw: int) -> sparse.csc_matrix:
        """`genes` with each cell's values moved to a cell of about the same depth."""
        cells = len(self._by_depth)
        window = max(_WINDOW_SHARE * cells, _NARROWEST_WINDOW)
        jitter = np.random.default_rng([self._seed, draw]).random(cells) * window
        destination = np.empty(cells, genes.indices.dtype)
        destination[self._by_depth] = self._by_depth[np.argsort(np.arange(cells) + jitter)]
        return sparse.csc_matrix(
            (genes.data, destination[genes.indices], genes.indptr), genes.shape
        )

    def traits(self, mass: sparse.csc_matrix) -> np.ndarray:
        """Per gene of sum 1: the log of its cell count, its cells' depth, and its unevenness."""
        starts, log_cells = mass.indptr[:-1], np.log(np.diff(mass.indptr))
        depth = np.add.reduceat(mass.data * self._quantile[mass.indices], starts)
        entropy = -np.add.reduceat(mass.data * np.log(mass.data), starts, dtype=np.float64)
        return np.column_stack([log_cells, depth, log_cells - entropy])


def _regression(
    traits: np.ndarray, target: np.ndarray, degree: int
) -> Callable[[np.ndarray], np.ndarray]:
    """A polynomial in the first trait, on which the effects of the others depend."""
    low, high = traits.min(axis=0), traits.max(axis=0)
    centre, scale = traits.mean(axis=0), np.maximum(traits.std(axis=0), 1e-3)

    def design(rows: np.ndarray) -> np.ndarray:
        size, *others = ((np.clip(rows, low, high) - centre) / scale).T
        terms = [
            term for other in others for term in (other, other * size, other * size**2, other**2)
        ]
        return np.column_stack([np.vander(size, degree + 1), *terms])

    coefficients = np.linalg.lstsq(design(traits), target, rcond=1e-8)[0]
    return lambda rows: design(rows) @ coefficients


def significance(
    scores: np.ndarray, traits: np.ndarray, null_scores: np.ndarray, null_traits: np.ndarray
) -> pd.DataFrame:
    """`excess` (the expected score less the observed), `p_value` and `q_value`."""
    expected = _regression(null_traits, null_scores, degree=5)
    null_excess = expected(null_traits) - null_scores
    log_variance = _regression(null_traits[:, :2], np.log(null_excess**2 + 1e-12), degree=2)
    null = np.sort(null_excess / np.exp(log_variance(null_traits[:, :2]) / 2))
    excess = expected(traits) - scores
    as_extreme = len(null) - np.searchsorted(null, excess / np.exp(log_variance(traits[:, :2]) / 2))
    p_values = (1 + as_extreme) / (1 + len(null))
    q_values = benjamini_hochberg(p_values)
    log.info(
        f"{np.count_nonzero(q_values < 0.05):,} genes have q < 0.05, against {len(null):,} shuffled ones"
    )
    return pd.DataFrame({"excess": excess, "p_value": p_values, "q_value": q_values})
