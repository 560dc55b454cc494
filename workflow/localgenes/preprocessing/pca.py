"""Principal components of scaled expression, which is never made dense."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from localgenes.matrices import gene_sums, with_values
from localgenes.parallel import in_threads, serial_blas, spans

_MAX_Z = 10
_CELLS_PER_BLOCK = 16_384


class Components(NamedTuple):
    """Cells' coordinates, and each component's standard deviation."""

    coordinates: np.ndarray
    deviations: np.ndarray


@serial_blas
def principal_components(
    expression: sparse.csr_matrix, count: int, *, threads: int | None = None
) -> Components:
    """PCA as Seurat does it: genes are z-scored, capped at 10, and not centred again.

    Returns fewer than `count` components when the matrix is too small to have so many.
    """
    cells, genes = expression.shape
    mean, variance = gene_sums(expression).mean_and_variance(cells)
    scale = np.divide(1, np.sqrt(variance), out=np.zeros(genes), where=variance > 0)
    offset = mean * scale

    def shifted_z(rows: slice) -> sparse.csr_matrix:
        block = expression[rows]
        z = np.minimum(block.data * scale[block.indices], _MAX_Z + offset[block.indices])
        return with_values(block, z)

    blocks = list(in_threads(shifted_z, spans(cells, _CELLS_PER_BLOCK), threads))
    threads = threads if len(blocks) > 1 else 1

    def covariance_times(vector: np.ndarray) -> np.ndarray:
        def contribution(block: sparse.csr_matrix) -> np.ndarray:
            scores = block @ vector - offset @ vector
            return scores @ block - offset * scores.sum()

        return np.sum(list(in_threads(contribution, blocks, threads)), axis=0) / (cells - 1)

    covariance = LinearOperator((genes, genes), covariance_times, dtype=np.float64)
    count = min(count, cells - 1, genes - 1)
    variances, axes = eigsh(covariance, count, which="LA", tol=1e-9, rng=0)
    variances, axes = variances[::-1], axes[:, ::-1]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])
    coordinates = np.vstack([block @ axes for block in blocks]) - offset @ axes
    return Components(coordinates, np.sqrt(np.maximum(variances, 0)))
