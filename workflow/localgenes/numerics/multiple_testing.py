"""False discovery rates."""

import numpy as np

SIGNIFICANT = 0.05


def benjamini_hochberg(p_values: np.ndarray, tests: int | None = None) -> np.ndarray:
    """q-values. `tests` counts all that were made, if those with a p of 1 are not listed."""
    order = np.argsort(p_values, kind="stable")
    scaled = p_values[order] * (tests or len(order)) / np.arange(1, len(order) + 1)
    return np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1)[np.argsort(order)]
