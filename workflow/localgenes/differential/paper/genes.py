"""The genes that the paper compares."""

import numpy as np
from scipy import sparse

from localgenes.numerics.matrices import gene_sums
from localgenes.preprocessing.variable import most_variable, standardized_variance
from localgenes.settings import GeneSelectionSettings


def variable_genes(counts: sparse.csr_matrix, settings: GeneSelectionSettings) -> np.ndarray:
    """The positions of the most variable of the genes within the limits of detection."""
    share = gene_sums(counts).detected / counts.shape[0]
    eligible = np.flatnonzero((share > settings.min_share) & (share < settings.max_share))
    if settings.variable_genes >= len(eligible):
        return eligible
    # As in the authors' code, the trend of variance on mean is fitted to these genes alone.
    variance = standardized_variance(counts[:, eligible])
    return eligible[most_variable(variance, settings.variable_genes)]
