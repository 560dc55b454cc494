"""Principal components of scaled expression, which is never made dense."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from localgenes.numerics.matrices import gene_sums, oriented, with_values
from localgenes.numerics.slices import row_block
from localgenes.numerics.threads import in_threads, serial_blas, spans

MAX_Z = 10
_CELLS_PER_BLOCK = 16_384


class Components(NamedTuple):
    """Cells' coordinates, each component's standard deviation, and its axis among the genes."""

    coordinates: np.ndarray
    deviations: np.ndarray
    axes: np.ndarray


@serial_blas
def principal_components(
    expression: sparse.csr_matrix,
    count: int,
    *,
    covariates: np.ndarray | None = None,
    threads: int | None = None,
) -> Components:
    """PCA as Seurat does it: genes are z-scored, capped at 10, and not centred again.

    `covariates` (cells by any) are regressed out first. Returns fewer than `count`
    components when the matrix is too small to have so many.
    """
    cells, genes = expression.shape
    ones = np.ones((cells, 1))
    basis = linalg.orth(ones if covariates is None else np.hstack([ones, covariates]))
    parts = spans(cells, _CELLS_PER_BLOCK)
    fit = np.sum(
        list(in_threads(lambda rows: basis[rows].T @ row_block(expression, rows), parts, threads)),
        axis=0,
    )
    squares = gene_sums(expression, threads=threads).squares
    residual = squares - (fit**2).sum(axis=0)
    scale = np.sqrt(
        np.divide(cells - 1, residual, out=np.zeros(genes), where=residual > 1e-12 * squares)
    )
    fit *= scale

    # The z-scores are a sparse matrix less `basis @ fit`.
    def sparse_part(rows: slice) -> tuple[sparse.csr_matrix, np.ndarray]:
        block = row_block(expression, rows)
        cap = np.full(block.nnz, float(MAX_Z))
        for direction, coefficients in zip(basis[rows].T, fit, strict=True):
            cap += direction.repeat(np.diff(block.indptr)) * coefficients[block.indices]
        return with_values(block, np.minimum(block.data * scale[block.indices], cap)), basis[rows]

    blocks = list(in_threads(sparse_part, parts, threads))
    threads = threads if len(blocks) > 1 else 1

    def covariance_times(vector: np.ndarray) -> np.ndarray:
        def contribution(block: tuple[sparse.csr_matrix, np.ndarray]) -> np.ndarray:
            values, directions = block
            scores = values @ vector - directions @ (fit @ vector)
            return scores @ values - (scores @ directions) @ fit

        return np.sum(list(in_threads(contribution, blocks, threads)), axis=0) / (cells - 1)

    covariance = LinearOperator((genes, genes), covariance_times, dtype=np.float64)
    count = min(count, cells - 1, genes - 1)
    variances, axes = eigsh(covariance, count, which="LA", tol=1e-9, rng=0)
    variances, axes = variances[::-1], oriented(axes[:, ::-1])
    coordinates = np.vstack(list(in_threads(lambda block: block[0] @ axes, blocks, threads)))
    coordinates -= basis @ (fit @ axes)
    return Components(coordinates, np.sqrt(np.maximum(variances, 0)), axes)
