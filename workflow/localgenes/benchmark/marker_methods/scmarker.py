"""SCMarker (Wang et al. 2019), written from the method. It returns a set, not a ranking."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from localgenes.benchmark.datasets import Prepared
from localgenes.numerics.matrices import gene_sums, with_values
from localgenes.preprocessing.normalize import depth_of

LABEL = "SCMarker (our implementation)"
_FEWEST, _ON, _NEIGHBORS, _LEAST_COUNT = 10, 2, 300, 30
_DEPTH_OF_READS = 100_000  # cells this deep were not counted by UMI
_GRID = 512
# Stands for the original's list of human ribosomal and mitochondrial genes and their pseudogenes.
_EXCLUDED = r"MT-.+|MTRNR2L\d+|M?RP[LS]\d+[ALXY]?\d?(P\d+)?|RPLP\d|RPSA"


def count_peaks(values: sparse.csr_matrix, bandwidth: float) -> np.ndarray:
    """Per gene, the modes of a Gaussian kernel density of its non-zero values."""
    grid = np.linspace(-3 * bandwidth, values.data.max() + 3 * bandwidth, _GRID)
    bins = np.rint((values.data - grid[0]) / (grid[1] - grid[0])).astype(int)
    counts = sparse.csr_matrix(
        (np.ones(values.nnz), (values.indices, bins)), (values.shape[1], _GRID)
    )
    density = counts @ np.exp(-(((grid - grid[:, None]) / bandwidth) ** 2) / 2)
    return ((density[:, 1:-1] >= density[:, :-2]) & (density[:, 1:-1] > density[:, 2:])).sum(axis=1)


def _has_mutual_neighbor(counts: np.ndarray) -> np.ndarray:
    np.fill_diagonal(counts, 0)
    near = (rankdata(-counts, axis=1) <= _NEIGHBORS) & (counts > _LEAST_COUNT)
    return (near & near.T).any(axis=1)


def rank(data: Prepared) -> pd.Series:
    values = data.tested.X[np.diff(data.tested.X.indptr) > _FEWEST]
    on = with_values(values, (values.data >= _ON).astype(np.float32))
    # Its authors advise a width of 1 for UMI counts, and 2 otherwise.
    width = 2 if np.median(depth_of(data.tested)) > _DEPTH_OF_READS else 1
    cells = gene_sums(on).values
    # A gene that is on in too few cells to have a neighbour cannot displace another's either.
    kept = (
        (cells > _LEAST_COUNT) & (cells < 0.8 * on.shape[0]) & (count_peaks(values, width / 4) > 1)
    )
    kept &= ~data.genes.str.fullmatch(_EXCLUDED)
    together = (on[:, kept].T @ on[:, kept]).toarray()
    found = _has_mutual_neighbor(cells[kept] - together) | _has_mutual_neighbor(together)
    return pd.Series(1.0, data.genes[kept][found])
