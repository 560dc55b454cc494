"""Variable genes by Seurat's variance-stabilizing transformation (Stuart et al. 2019)."""

import logging

import numpy as np
from scipy import sparse
from skmisc.loess import loess

from localgenes.errors import InputError
from localgenes.numerics.matrices import gene_sums

log = logging.getLogger(__name__)
_SPANS = (0.3, 0.5, 0.75, 1.0)


def _trend(log_mean: np.ndarray, log_variance: np.ndarray) -> np.ndarray:
    # In a small sample so many genes share one mean that a narrow window holds no curve.
    for span in _SPANS:
        model = loess(log_mean, log_variance, span=span, degree=2, trace_hat="approximate")
        try:
            model.fit()
        except ValueError:
            log.info(f"Too few distinct gene means for a trend with span {span}")
        else:
            return model.outputs.fitted_values
    raise InputError(
        "the genes' mean counts hardly differ, so variable genes cannot be told from the rest. "
        "Supply the counts of all genes, for more cells."
    )


def standardized_variance(counts: sparse.csr_matrix, threads: int | None = 1) -> np.ndarray:
    """Each gene's variance relative to genes of its mean, with z-scores capped at sqrt(cells)."""
    cells = counts.shape[0]
    mean, variance = gene_sums(counts, threads=threads).mean_and_variance(cells)
    varies = variance > 0
    if mean.any() and not varies.any():
        raise InputError("all cells are identical. Check how the file was exported.")
    if varies.sum() < 10:
        raise InputError(
            f"too few genes: only {varies.sum()} vary between cells, and at least 10 must. "
            "Supply the counts of all genes."
        )
    expected = np.ones(len(mean))
    expected[varies] = 10 ** _trend(np.log10(mean[varies]), np.log10(variance[varies]))
    capped = gene_sums(counts, mean + np.sqrt(expected * cells), threads)
    deviations = capped.squares - 2 * mean * capped.values + cells * mean**2
    return np.where(varies, deviations / (expected * (cells - 1)), 0)


def most_variable(variance: np.ndarray, count: int) -> np.ndarray:
    """The positions of up to `count` genes that vary, the most variable first."""
    order = np.argsort(-variance, kind="stable")[:count]
    return order[variance[order] > 0]
