"""ALRA (Linderman et al. 2022): low-rank denoising that keeps biological zeros.

Only the factors are held. The genes that are needed are rebuilt a block at a time.
"""

import logging

import numpy as np
from scipy import linalg, sparse

from localgenes.numerics.knee import knee_index
from localgenes.numerics.matrices import gene_sums
from localgenes.numerics.products import gram_times, times_dense
from localgenes.numerics.slices import some_genes
from localgenes.numerics.threads import in_threads, spans

log = logging.getLogger(__name__)
_SINGULAR_VALUES, _NOISE_GAPS, _OVERSAMPLING = 100, 21, 10
_STEPS_FOR_RANK, _STEPS_FOR_FACTORS = 3, 6
_ZERO_QUANTILE = 0.001


def choose_rank(singular_values: np.ndarray) -> int:
    """The last gap between singular values that is 6 SD above the gaps at their noisy end."""
    gaps = -np.diff(singular_values)
    noise = gaps[-min(_NOISE_GAPS, max(len(gaps) // 4, 2)) :]
    wide = np.flatnonzero(gaps > noise.mean() + 6 * noise.std(ddof=1))
    return max(2, int(wide[-1] if len(wide) else knee_index(singular_values)) + 1)


def low_rank_factors(
    expression: sparse.csr_matrix, seed: int, threads: int | None, rank: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Cells by rank and genes by rank, whose product is the uncentred randomized SVD."""

    def refined(basis: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
        for _ in range(steps):
            basis = linalg.qr(gram_times(expression, basis, threads), mode="economic")[0]
        scores = times_dense(expression, basis, threads)
        blocks = (scores[rows].astype(np.float64) for rows in spans(len(scores), 4096))
        squares, rotation = linalg.eigh(
            sum(in_threads(lambda block: block.T @ block, blocks, threads))
        )
        return np.sqrt(np.maximum(squares[::-1], 0)), basis @ rotation[:, ::-1]

    width = min(_SINGULAR_VALUES + _OVERSAMPLING, *expression.shape)
    start = np.random.default_rng(seed).standard_normal((expression.shape[1], width))
    singular_values, basis = refined(start, _STEPS_FOR_RANK)
    rank = rank or choose_rank(singular_values[:_SINGULAR_VALUES])
    log.info(f"ALRA keeps rank {rank}")
    gene_factors = refined(basis[:, : rank + _OVERSAMPLING], _STEPS_FOR_FACTORS)[1][:, :rank]
    return times_dense(expression, gene_factors, threads), gene_factors.astype(np.float32)


class Denoised:
    """ALRA's output for some genes."""

    def __init__(
        self,
        expression: sparse.csr_matrix,
        genes: np.ndarray,
        *,
        seed: int = 0,
        threads: int | None = None,
        rank: int | None = None,
    ) -> None:
        self._cells, gene_factors = low_rank_factors(expression, seed, threads, rank)
        self._genes, self._observed = gene_factors[genes], some_genes(expression, genes, threads)
        parts = in_threads(self._kept_part, spans(len(genes), 32), threads)
        self._floor, mean, deviation = np.hstack(list(parts))
        sums = gene_sums(self._observed, threads=threads)
        with np.errstate(divide="ignore", invalid="ignore"):
            observed_mean, observed_variance = sums.mean_and_variance(sums.detected)
            scale = np.sqrt(observed_variance) / deviation
        defined = np.isfinite(scale)
        self._scale = np.where(defined, scale, 1).astype(np.float32)
        self._shift = np.where(defined, observed_mean - mean * self._scale, 0).astype(np.float32)

    def _kept_part(self, genes: slice) -> np.ndarray:
        """Per gene: the level at or below which values become zero, and the others' mean and SD."""
        values = self._genes[genes] @ self._cells.T
        floor = np.abs(np.quantile(values, _ZERO_QUANTILE, axis=1)).astype(np.float32)
        kept = values > floor[:, None]
        count = np.count_nonzero(kept, axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = (values * kept).sum(axis=1) / count
            variance = (((values - mean[:, None].astype(np.float32)) * kept) ** 2).sum(axis=1) / (
                count - 1
            )
        return np.stack([floor, mean, np.sqrt(variance)]).astype(np.float32)

    def block(self, cells: slice) -> np.ndarray:
        """The denoised values of some cells, dense."""
        values = self._cells[cells] @ self._genes.T
        kept = values > self._floor
        values *= self._scale
        values += self._shift
        return np.where(kept & (values > 0), values, self._observed[cells].toarray())
