"""The independent directions in which genes vary together."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from localgenes.numerics.matrices import gene_sums, with_values
from localgenes.numerics.products import gram_times

_BALANCING_ROUNDS = 3
_EDGE_MARGIN = 1.05  # components right at the edge come and go with the seed
_MOST_FACTORS, _SPARE_VECTORS, _POWER_STEPS = 100, 28, 12


class Correlations:
    """The correlations between a matrix's genes, as a product that never forms them.

    Cells and genes are both scaled to unit variance (biwhitening; Landa, Zhang and Kluger 2022).
    Noise then has the spectrum that theory gives it, and no odd cell makes a factor by itself.
    `presence` has a unit column for each gene. The product of two is the most that they can
    correlate, which is under 1 if different samples lack them.
    """

    def __init__(
        self, values: sparse.csr_matrix, threads: int | None, presence: np.ndarray | None = None
    ) -> None:
        self.cells, self.genes = values.shape
        self.presence = np.ones((1, self.genes)) if presence is None else presence
        self._threads = threads
        mean = gene_sums(values).values / self.cells
        # (value - mean)^2 is this sparse matrix plus mean^2.
        squares = with_values(values, values.data * (values.data - 2 * mean[values.indices]))
        by_cell = np.ones(self.cells)

        def gene_weights() -> np.ndarray:
            return self.cells / np.maximum(by_cell @ squares + by_cell.sum() * mean**2, 1e-12)

        for _ in range(_BALANCING_ROUNDS):
            by_gene = gene_weights()
            by_cell = self.genes / np.maximum(squares @ by_gene + mean**2 @ by_gene, 1e-12)
        rows, columns = np.sqrt(by_cell), np.sqrt(gene_weights())
        scaled = values.data * rows.repeat(np.diff(values.indptr)) * columns[values.indices]
        self._scaled = with_values(values, scaled.astype(np.float32))
        self._mean = mean * columns
        self._cross = rows @ self._scaled - by_cell.sum() / 2 * self._mean

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """The matrix of correlations times `vectors`, which are genes by any."""
        centring = np.outer(self._cross, self._mean @ vectors)
        centring += np.outer(self._mean, self._cross @ vectors)
        return (gram_times(self._scaled, vectors, self._threads) - centring) / self.cells


class Spectrum(NamedTuple):
    """Eigenvalues, largest first, and their vectors as columns."""

    values: np.ndarray
    vectors: np.ndarray


def signal_spectrum(correlations: Correlations) -> Spectrum:
    """The eigenpairs that are larger than any of noise (the Marchenko-Pastur edge)."""
    genes = correlations.genes
    width = min(_MOST_FACTORS + _SPARE_VECTORS, genes)
    basis = np.random.default_rng(0).standard_normal((genes, width))
    for _ in range(_POWER_STEPS):
        basis = linalg.qr(correlations.times(basis), mode="economic")[0]
    values, rotation = linalg.eigh(basis.T @ correlations.times(basis))
    values, vectors = values[::-1][:_MOST_FACTORS], basis @ rotation[:, ::-1]
    # The noise has only the variance that the larger eigenvalues leave.
    before = np.cumsum(values) - values
    noise = (genes - before) / (genes - np.arange(len(values)))
    above = values > _EDGE_MARGIN * noise * (1 + np.sqrt(genes / correlations.cells)) ** 2
    count = int(np.cumprod(above).sum())
    return Spectrum(values[:count], vectors[:, :count])


def varimax(vectors: np.ndarray) -> np.ndarray:
    """The rotation that leaves each column with a few large entries (Kaiser 1958)."""
    rotation, criterion = np.eye(vectors.shape[1]), 0.0
    for _ in range(500):
        rotated = vectors @ rotation
        squares = rotated**2
        left, values, right = np.linalg.svd(
            vectors.T @ (rotated * (squares - squares.mean(axis=0)))
        )
        rotation = left @ right
        if values.sum() <= criterion * (1 + 1e-7):
            break
        criterion = values.sum()
    return rotation


def factor_loadings(spectrum: Spectrum) -> np.ndarray:
    """Genes by factors: what a gene gains with one standard deviation of each, the others held.

    The vectors are rotated without their eigenvalues. Factors may then correlate, as a state does
    with its lineage, and a strong one cannot swallow a weak one.
    """
    rotation = varimax(spectrum.vectors)
    return spectrum.vectors @ rotation * np.sqrt(spectrum.values @ rotation**2)
